"""Finds the project's Python, which is seldom the gate's own."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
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


Candidate = tuple[Path, str]
"""A folder that may be an environment, and how it was found."""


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
    checkouts: Sequence[Path], policy: SuitePolicy, env: Mapping[str, str], known: Sequence[Candidate]
) -> Iterator[Interpreter]:
    """The likeliest first. `checkouts` are this working tree and the main one, whose environment it may share.

    `known` are further environments, which come before those of tox, nox and hatch.
    """
    root = checkouts[0]
    checkouts = list(dict.fromkeys([*(checkout / policy.folder for checkout in checkouts), *checkouts]))
    if policy.python:
        yield _named(policy.python, checkouts, root, env)
        return
    seen = set()
    for folder, source in chain(_environments(checkouts, policy, env), known, _wrappers_environments(checkouts, env)):
        python = folder / "bin" / "python"
        if os.path.lexists(python) and folder.resolve() not in seen:
            seen.add(folder.resolve())
            yield describe(str(python), source, root, env)


def _named(name: str, checkouts: Sequence[Path], root: Path, env: Mapping[str, str]) -> Interpreter:
    name = os.path.expanduser(name)
    places = [str(checkout / name) for checkout in checkouts] if "/" in name else [name]
    for place in places:
        if found := shutil.which(place, path=env["PATH"]):
            return describe(found, "tests.python", root, env)
    raise CannotVerify(f"`tests.python` names {name}, which is missing.", "Create it.", "no-runner")


def find_on_path(root: Path, env: Mapping[str, str]) -> Interpreter | None:
    """The first that has pytest, else the first that works."""
    first = None
    for candidate in _on_path(env["PATH"]):
        try:
            interpreter = describe(candidate, "PATH", root, env)
        except CannotVerify:
            continue  # Such as Python 2, or a pyenv shim with no version chosen.
        if interpreter.has_pytest:
            return interpreter
        first = first or interpreter
    return first


def _environments(checkouts: Sequence[Path], policy: SuitePolicy, env: Mapping[str, str]) -> Iterator[Candidate]:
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
    if (root / "poetry.lock").exists():
        yield from _asked(["poetry", "env", "info", "--path"], root, env)
    if (root / "Pipfile").exists():
        yield from _asked(["pipenv", "--venv"], root, env)
    if (root / ".pdm-python").exists():
        yield Path(decode((root / ".pdm-python").read_bytes()).strip()).parent.parent, "pdm"
    if env.get("CONDA_PREFIX") and env.get("CONDA_DEFAULT_ENV") != "base":
        yield Path(env["CONDA_PREFIX"]), "the active conda environment"


def _wrappers_environments(checkouts: Sequence[Path], env: Mapping[str, str]) -> Iterator[Candidate]:
    for checkout in checkouts:
        for pattern in (".tox/py*", ".tox/[0-9]*", ".tox/*test*", ".nox/*test*", ".nox/unit*"):
            for folder in sorted(checkout.glob(pattern), reverse=True):
                yield folder, folder.relative_to(checkout).as_posix()
    root = checkouts[0]
    settings = root / "pyproject.toml"
    if (root / "hatch.toml").exists() or (settings.is_file() and b"[tool.hatch.envs" in settings.read_bytes()):
        for name in ("default", "test", "hatch-test"):
            yield from _asked(["hatch", "env", "find", name], root, env)


def _asked(command: list[str], folder: Path, env: Mapping[str, str]) -> Iterator[Candidate]:
    """The folders that a package manager prints, if it is installed."""
    if program := shutil.which(command[0], path=env["PATH"]):
        answer = subprocess.run([program, *command[1:]], cwd=folder, env=env, input=b"", capture_output=True)
        if answer.returncode == 0:
            yield from ((Path(line), command[0]) for line in os.fsdecode(answer.stdout).splitlines() if line)


def _on_path(path: str) -> Iterator[str]:
    for folder in dict.fromkeys(map(os.path.realpath, filter(os.path.isabs, path.split(os.pathsep)))):
        if found := shutil.which("python3", path=folder) or shutil.which("python", path=folder):
            yield found


def describe(python: str, source: str, folder: Path, env: Mapping[str, str]) -> Interpreter:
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
