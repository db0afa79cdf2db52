"""A git hook of the gate's. Whatever hook was there keeps running after it."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.core.errors import UsageError
from gate.core.text import decode
from gate.system.files import remove_tree, write_atomically
from gate.system.git import Repository
from gate.system.templates import template

_SIGNATURE = b"# Installed by verify-gate."
POST_COMMIT = "post-commit"
_EARLIER_PATH = "verify-gate.earlierHooksPath"


class Hook:
    def __init__(self, repo: Repository, name: str | None = None) -> None:
        """Without a name, the hook that judges a push."""
        self._repo = repo
        is_bare = repo.text("rev-parse", "--is-bare-repository") == "true"
        self.name = name or ("pre-receive" if is_bare else "pre-push")
        self._is_gate = self.name != POST_COMMIT
        self._opt_in = "verify-gate.installed" if self._is_gate else "verify-gate.postCommit"
        """The setting by which a repository asks for a hook in a shared folder."""
        self.folder = repo.git_path("hooks").resolve()
        self._own_folder = repo.common_dir / "verify-gate-hooks"

    @property
    def file(self) -> Path:
        return self.folder / self.name

    @property
    def _earlier(self) -> Path:
        # Hooks act on their own name and find things relative to their folder, so both name and depth are kept.
        return self.folder.with_name(f"{self.folder.name}.chained") / self.name

    @property
    def _in_checkout(self) -> bool:
        return self.folder.is_relative_to(self._repo.root) and not self.folder.is_relative_to(self._repo.common_dir)

    @property
    def _is_shared(self) -> bool:
        return not any(self.folder.is_relative_to(place) for place in (self._repo.root, self._repo.common_dir))

    def is_switched_off(self) -> bool:
        return (self.folder.exists() and not self.folder.is_dir()) or self._setting("core.hooksPath") == ""

    def is_tracked(self) -> bool:
        return self._in_checkout and bool(self._repo.run("ls-files", "--", str(self.file)))

    def installed_file(self) -> Path | None:
        """pre-commit, when installed later, renames our hook and goes on calling it."""
        found = next((file for file in (self.file, self.folder / f"{self.name}.legacy") if _is_ours(file)), None)
        return found if not self._is_shared or self._setting(self._opt_in) else None

    def install(self) -> Iterator[str]:
        """Yields what it did."""
        if self.is_switched_off():
            raise UsageError(
                f"Git's hooks are switched off: core.hooksPath is `{self._setting('core.hooksPath')}`.",
                "Unset it where `git config --show-origin core.hooksPath` says it is set, then install again.",
            )
        if self.is_tracked():
            yield self._redirect_hooks()
        target = self.installed_file() or self.file
        if self._is_link_to_sibling(self._earlier):  # Made for another chained hook. Ours would call itself.
            self._earlier.unlink()
        if os.path.lexists(target) and not _is_ours(target):
            yield from self._chain_earlier_hook()
        values = {"HOOK": self.name, "PYTHON": sys.executable, "SHARED": "yes" if self._is_shared else "no"}
        script = template("git/hook.sh" if self._is_gate else "git/post-commit.sh")
        for name, value in values.items():
            script = script.replace(f"@{name}@", shlex.quote(value))
        write_atomically(target, os.fsencode(script), mode=0o777)
        yield f"Installed the {self.name} hook: {target}"
        if self._is_shared:
            self._repo.run("config", "--local", self._opt_in, "true")
            yield "Other repositories may share that folder; the hook gates only those where you install it."
        elif self._in_checkout:
            self._set_excluded(True)
            yield "That folder is part of the checkout, so run `verify-gate install` in each linked worktree too."

    def uninstall(self) -> Iterator[str]:
        file = self.installed_file()
        if file is None:
            yield f"No {self.name} hook of verify-gate's is installed."
        elif self._is_shared:
            self._repo.run("config", "--local", "--unset", self._opt_in)
            effect = "is no longer gated" if self._is_gate else "no longer starts a run at each commit"
            yield f"This repository {effect}. {file} stays, for others that may use it."
        elif self.folder == self._own_folder and self._is_gate:
            earlier = self._setting(_EARLIER_PATH)
            self._repo.run(
                "config", "--local", *(("core.hooksPath", earlier) if earlier else ("--unset", "core.hooksPath"))
            )
            self._repo.run("config", "--local", "--unset", _EARLIER_PATH)
            remove_tree(self._earlier.parent)
            remove_tree(self.folder)
            yield "Removed the hook, and put core.hooksPath back."
        else:
            file.unlink()
            yield f"Removed {file}"
            if os.path.lexists(self._earlier):
                self._earlier.rename(file)
                yield "Put back the hook that was there before."
            self._drop_links()
            if self._in_checkout:
                self._set_excluded(False)

    def drop_displaced_copy(self) -> None:
        """lefthook renames the hook that it replaces. It fails if that name is taken, and may later put it back."""
        displaced = self.folder / f"{self.name}.old"
        if _is_ours(displaced):
            displaced.unlink()

    def fault(self) -> str | None:
        """Starts the installed hook as git would, with nothing to push."""
        file = self.installed_file()
        try:
            done = subprocess.run(
                [str(file), "verify-gate:doctor", "."], cwd=self._repo.root, input=b"", capture_output=True
            )
        except OSError as error:
            return f"git cannot start it: {error.strerror}"
        if done.returncode == 0:
            return None
        return decode(done.stderr).partition("\n")[0] or "it fails"

    def _chain_earlier_hook(self) -> Iterator[str]:
        self._earlier.parent.mkdir(exist_ok=True)
        if os.path.lexists(self._earlier):
            kept = self._earlier.rename(self._earlier.with_name(f"{self.name}.{os.urandom(3).hex()}"))
            yield f"Something replaced the gate's hook. The hook chained before that no longer runs: {kept}"
        self.file.rename(self._earlier)
        for sibling in self.folder.iterdir():
            if not sibling.name.endswith(".sample") and not _is_ours(sibling):
                with suppress(FileExistsError):
                    self._earlier.with_name(sibling.name).symlink_to(Path("..", self.folder.name, sibling.name))
        when = "the gate has passed" if self._is_gate else "the gate's"
        yield f"The existing hook is chained: it runs after {when}, from {self._earlier}"

    def _is_link_to_sibling(self, entry: Path) -> bool:
        return entry.is_symlink() and entry.readlink() == Path("..", self.folder.name, entry.name)

    def _drop_links(self) -> None:
        if any(_is_ours(hook) for hook in self.folder.iterdir()):
            return  # The gate's other hook may have a chained one that needs them.
        with suppress(OSError):
            for entry in filter(self._is_link_to_sibling, self._earlier.parent.iterdir()):
                entry.unlink()
            self._earlier.parent.rmdir()

    def _redirect_hooks(self) -> str:
        """A tracked hook belongs to the team. Leave it alone, and call it and its neighbours from a folder of ours."""
        tracked = self.folder.relative_to(self._repo.root)
        for hook in self.folder.iterdir():
            path = shlex.quote(f"./{tracked / hook.name}")
            script = f'#!/bin/sh\n[ ! -x {path} ] || exec {path} "$@"\n'
            write_atomically(self._own_folder / hook.name, os.fsencode(script), mode=0o777)
        self._repo.run("config", "--local", _EARLIER_PATH, self._setting("core.hooksPath", "--local") or "")
        self._repo.run("config", "--local", "core.hooksPath", str(self._own_folder))
        self.folder = self._own_folder
        return f"{tracked / self.name} is tracked, so it is untouched: core.hooksPath now names a folder that calls it."

    def _set_excluded(self, excluded: bool) -> None:
        """The hook names this machine's Python, and must not be committed."""
        file = self._repo.git_path("info/exclude")
        ours = [os.fsencode(f"/{path.relative_to(self._repo.root)}") for path in (self.file, self._earlier.parent)]
        others = [line for line in (file.read_bytes() if file.exists() else b"").splitlines() if line not in ours]
        write_atomically(file, b"".join(line + b"\n" for line in [*others, *(ours if excluded else [])]))

    def _setting(self, name: str, *scope: str) -> str | None:
        return self._repo.ask("config", *scope, "--get", name)


def _is_ours(file: Path) -> bool:
    try:
        with file.open("rb") as script:
            return not file.is_symlink() and _SIGNATURE in script.read(200)
    except OSError:
        return False
