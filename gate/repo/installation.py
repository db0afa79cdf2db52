"""How the gate gets called before a push: by its own hook, or through the project's hook manager."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.text import decode
from gate.repo.git_hook import POST_COMMIT, Hook
from gate.repo.hook_managers.finding import find_manager
from gate.repo.hook_managers.manager import Manager, script_text
from gate.system.git import Repository

_AGAIN = "Run `verify-gate install` again."


def record_interpreter(repo: Repository) -> None:
    """Tracked hooks can name no path of this machine, so they read it from the clone's own git settings."""
    repo.run("config", "--local", "verify-gate.python", sys.executable)


def install(repo: Repository) -> Iterator[str]:
    """Yields what it did."""
    manager = _manager(repo)
    if manager is None:
        yield from Hook(repo).install()
        return
    if not manager.has_gate():
        manager.with_gate(manager.text())  # If this refuses, a hook that is installed stays.
    if Hook(repo).installed_file():  # It may have displaced the manager's hook, which this puts back.
        list(Hook(repo, POST_COMMIT).uninstall())
        list(Hook(repo).uninstall())
        manager = _manager(repo) or manager
    Hook(repo).drop_displaced_copy()
    record_interpreter(repo)
    files = f"{_name(repo, manager.config)} and {_name(repo, manager.script)}"
    if manager.add():
        yield f"Installed the pre-push hook through {manager.name}: {files}"
        yield "Commit both. Teammates then get the gate, and a checkout of a branch that lacks them is not gated."
    else:
        yield f"The pre-push hook is installed through {manager.name}: {files}"
    yield from manager.caveats()
    if not manager.is_active:
        yield f"{manager.name} has no pre-push hook in this clone yet, so the gate's own stands in until it has."
        yield from Hook(repo).install()


def has_post_commit(repo: Repository) -> bool:
    return Hook(repo, POST_COMMIT).installed_file() is not None


def install_post_commit(repo: Repository) -> Iterator[str]:
    """Yields what it did. Runs at each commit are one person's choice, so no tracked file is edited for them."""
    hook, manager = Hook(repo, POST_COMMIT), _manager(repo)
    if manager is None and not hook.is_tracked():
        yield from hook.install()
        yield "Each commit on a branch now starts a run in the background. `verify-gate wait` gives its verdict."
        return
    reason = f"{manager.name} would replace it" if manager else f"{_name(repo, hook.file)} is tracked"
    place = f"{manager.name}'s post-commit hook" if manager else "that file"
    yield f"The post-commit hook is not installed, since {reason}. Add this command to {place}:"
    yield "  verify-gate hook post-commit || true"


def uninstall(repo: Repository) -> Iterator[str]:
    if has_post_commit(repo):
        yield from Hook(repo, POST_COMMIT).uninstall()
    manager = _manager(repo)
    Hook(repo).drop_displaced_copy()
    changed = [_name(repo, file) for file in manager.remove()] if manager else []
    if changed:
        yield f"Removed the gate from {' and '.join(changed)}. Once that is committed, it is gone for teammates too."
    if not changed or Hook(repo).installed_file():
        yield from Hook(repo).uninstall()


def examine(repo: Repository) -> Iterator[tuple[str, str]]:
    """Yields each fact with "ok" or "note". Raises `CannotVerify` where the gate is installed and would not run."""
    hook, manager = Hook(repo), _manager(repo)
    if hook.is_switched_off():
        raise CannotVerify("Git's hooks are switched off by core.hooksPath.", "Unset it, then `verify-gate install`.")
    if file := hook.installed_file():
        if fault := hook.fault():
            raise CannotVerify(f"{file} does not work: {fault}", _AGAIN)
        yield f"{file} starts the gate", "ok"
        if manager and not manager.has_gate():
            yield f"{manager.name} will replace that hook: run `verify-gate install` again", "note"
    elif manager and manager.has_gate():
        _require_working(repo, manager)
        yield f"{_name(repo, manager.config)} starts the gate, through {manager.name}", "ok"
        for caveat in manager.caveats():
            yield caveat, "note"
    else:
        yield f"{hook.name} is not installed: run `verify-gate install`", "note"


def _require_working(repo: Repository, manager: Manager) -> None:
    if not manager.is_active:
        raise CannotVerify(f"{manager.name} has no pre-push hook in this clone, so pushes are not gated.", _AGAIN)
    if not manager.script.is_file() or manager.script.read_bytes() != script_text().encode():
        raise CannotVerify(f"{_name(repo, manager.script)} is missing, or is not as this gate writes it.", _AGAIN)
    # The manager's own hook would run the team's other commands too.
    command = ["sh", str(manager.script), "verify-gate:doctor", "."]
    done = subprocess.run(command, cwd=repo.root, input=b"", capture_output=True)
    if done.returncode:
        fault = decode(done.stderr).partition("\n")[0]
        raise CannotVerify(f"{_name(repo, manager.script)} does not work: {fault}", _AGAIN)


def _manager(repo: Repository) -> Manager | None:
    hook = Hook(repo)
    if repo.is_bare or hook.is_switched_off():
        return None
    return find_manager(repo.root, hook.folder)


def _name(repo: Repository, file: Path) -> str:
    return file.relative_to(repo.root).as_posix()
