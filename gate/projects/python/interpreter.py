"""Finds the project's Python, which is seldom the gate's own."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import SuitePolicy
from gate.core.text import decode

# Prints facts, one for each name asked about, then sys.path. Works on any Python 3, and imports none of the project.
_QUESTION = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import os
def origin(name):
    for finder in sys.meta_path:
        try:
            spec = finder.find_spec(name, None)
        except Exception:
            continue
        if spec and spec.has_location:
            return spec.origin
    return ""
facts = [sys.executable, sys.prefix, "%d.%d.%d" % sys.version_info[:3], *map(origin, sys.argv[1:]), *sys.path]
os.write(1, os.fsencode("\\0verify-gate\\0" + "\\0".join(facts)))
"""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: str
    version: str
    has_pytest: bool
    search_path: tuple[str, ...]
    found_by: str

    @property
    def is_virtual(self) -> bool:
        return os.path.exists(f"{self.prefix}/pyvenv.cfg")

    def locate(self, modules: Sequence[str], folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        """The file that importing each top-level module would load, for those that it finds."""
        facts = _ask(self.executable, modules, folder, env)
        return {name: os.path.realpath(file) for name, file in zip(modules, facts[3:], strict=False) if file}


def find_in_environments(
    checkouts: Sequence[Path], policy: SuitePolicy, env: Mapping[str, str], installed_in: str | None
) -> Interpreter | None:
    """`checkouts` are this working tree and the main one, whose environment a linked worktree may share."""
    root = checkouts[0]
    checkouts = list(dict.fromkeys([*(checkout / policy.folder for checkout in checkouts), *checkouts]))
    if policy.python:
        named = os.path.expanduser(policy.python)
        places = [str(checkout / named) for checkout in checkouts] if "/" in named else [named]
        for place in places:
            if found := shutil.which(place, path=env["PATH"]):
                return _describe(found, "tests.python", root, env)
        raise CannotVerify(f"`tests.python` names {named}, which is missing.", "Create it.", "no-runner")
    for folder, source in _environments(checkouts, policy, env, installed_in):
        python = folder / "bin" / "python"
        if os.path.lexists(python):
            return _describe(str(python), source, root, env)
    return None


def find_on_path(root: Path, env: Mapping[str, str]) -> Interpreter | None:
    """The first that has pytest, else the first that works."""
    first = None
    for candidate in _on_path(env["PATH"]):
        try:
            interpreter = _describe(candidate, "PATH", root, env)
        except CannotVerify:
            continue  # Such as Python 2, or a pyenv shim with no version chosen.
        if interpreter.has_pytest:
            return interpreter
        first = first or interpreter
    return first


def _environments(
    checkouts: Sequence[Path], policy: SuitePolicy, env: Mapping[str, str], installed_in: str | None
) -> Iterator[tuple[Path, str]]:
    root = checkouts[0]
    program = Path((policy.command or ".").split()[0])
    if program.parent.name == "bin" and (root / program.parent.parent / "pyvenv.cfg").exists():
        yield root / program.parent.parent, "tests.command"
    if active := env.get("VIRTUAL_ENV"):
        yield Path(active), "the active virtualenv"
    for checkout in checkouts:
        yield checkout / ".venv", ".venv"
        yield checkout / "venv", "venv"
    if uv_folder := env.get("UV_PROJECT_ENVIRONMENT"):
        yield root / uv_folder, "uv"
    if (root / "poetry.lock").exists() and (poetry := shutil.which("poetry", path=env["PATH"])):
        asked = subprocess.run([poetry, "env", "info", "--path"], cwd=root, env=env, capture_output=True, check=False)
        if asked.returncode == 0 and asked.stdout.strip():
            yield Path(os.fsdecode(asked.stdout.strip())), "poetry"
    if installed_in:
        yield Path(installed_in), "the virtualenv active at `verify-gate install`"


def _on_path(path: str) -> Iterator[str]:
    for folder in dict.fromkeys(map(os.path.realpath, filter(os.path.isabs, path.split(os.pathsep)))):
        if found := shutil.which("python3", path=folder) or shutil.which("python", path=folder):
            yield found


def _describe(python: str, source: str, folder: Path, env: Mapping[str, str]) -> Interpreter:
    executable, prefix, version, pytest, *search_path = _ask(python, ["pytest"], folder, env)
    return Interpreter(executable, os.path.realpath(prefix), version, bool(pytest), tuple(search_path), source)


def _ask(python: str, modules: Sequence[str], folder: Path, env: Mapping[str, str]) -> list[str]:
    command = [python, "-c", _QUESTION, *modules]
    try:
        done = subprocess.run(command, cwd=folder, env=env, input=b"", capture_output=True, timeout=60, check=False)
        _, marker, answer = os.fsdecode(done.stdout).rpartition("\0verify-gate\0")
        if marker and not done.returncode:
            return answer.split("\0")
        problem = decode(done.stderr).strip()[-500:]
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = getattr(error, "strerror", None) or "no answer"
    raise CannotVerify(
        f"The interpreter {python} does not work: {problem}",
        "Rebuild that environment, or name another with `tests.python`.",
        "no-runner",
    )
