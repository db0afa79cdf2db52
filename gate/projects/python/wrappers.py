"""How a Python project says that its tests are run: by make, just, pdm, poe, hatch, a script, tox, nox or Django."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.python import tox
from gate.projects.tasks import find_task, follow
from gate.system.git import Repository

_NOX_SESSION = regex(r"^def (tests?|unit(?:_?tests?)?|pytest)\(\s*session\b", re.M)
_TEST_SCRIPTS = (
    *("scripts/test.sh", "scripts/test", "script/test", "bin/test", "test.sh"),
    *("run_tests.sh", "run-tests.sh", "runtests.sh", "runtests.py", "run_tests.py"),
)
# Each is an environment and a script in it.
_HATCH_SCRIPTS = (("default", "test"), ("test", "test"), ("test", "run"), ("hatch-test", "run"))
_HATCH_FIELD = regex(r"\{(?:args|env:\w+)(?::([^{}]*))?\}")


class Wrapper(NamedTuple):
    command: str
    files: tuple[str, ...]
    """Those that define it, the main one first."""
    program: str = ""
    """The wrapper counts only where this is installed."""
    requirements: tuple[str, ...] = ()
    """What it would install for the tests, as lines of a requirements file."""
    extras: tuple[str, ...] = ()
    """The extras and dependency groups that it would install."""


@lru_cache(maxsize=64)
def find_wrappers(repo: Repository, tree: str, prefix: str) -> list[Wrapper]:
    """The most likely first. Each starts Python's tests, and installs nothing."""
    folder = _Folder(repo, tree, prefix)
    found = []
    if task := find_task(repo, tree, prefix, "python"):
        found.append(Wrapper(task.command, tuple(task.files), task.command.split()[0]))
    found += [*_scripts(folder), *_hatch(folder), *_test_script(folder), *_tox(folder), *_nox(folder)]
    return found


def django_folder(repo: Repository, tree: str, prefix: str) -> str | None:
    """Where manage.py is, from the suite's folder. It may lie one level down, as in `src`."""
    pattern = re.compile(rf"{re.escape(prefix)}(?:(?!(?:docs?|examples?|demo|tests?)\w*/)[\w-]+/)?manage\.py")
    scripts = sorted(filter(pattern.fullmatch, repo.entries(tree)), key=len)
    if not scripts or (len(scripts) > 1 and scripts[0] != f"{prefix}manage.py"):
        return None
    if b"django" not in (repo.read_file(tree, scripts[0]) or b""):
        return None
    return scripts[0].removeprefix(prefix).rpartition("/")[0] or "."


class _Folder:
    def __init__(self, repo: Repository, tree: str, prefix: str) -> None:
        self._repo, self._tree, self.prefix = repo, tree, prefix
        self.tools = self.toml("pyproject.toml").get("tool")

    def text(self, name: str) -> str:
        if self.prefix + name not in self._repo.entries(self._tree):
            return ""
        return decode(self._repo.read_file(self._tree, self.prefix + name) or b"")

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(name))
        except (ValueError, RecursionError):
            return {}  # The test runner reports a broken file.

    def files_if_usable(self, script: str, file: str) -> tuple[str, ...]:
        """`file` and the scripts that it starts. Empty if the gate should not run this."""
        task = follow(self._repo, self._tree, self.prefix, script)
        return (self.prefix + file, *task.files) if task.languages == {"python"} and task.is_safe else ()


def _scripts(folder: _Folder) -> Iterator[Wrapper]:
    """These tools run a script in the active environment."""
    for program, command, table in (("pdm", "pdm run test", "scripts"), ("poe", "poe test", "tasks")):
        scripts = dig(folder.tools, program, table)
        if isinstance(scripts, dict) and "test" in scripts:
            called = [value for name, value in scripts.items() if name == "test" or f"'{name}'" in str(scripts["test"])]
            if files := folder.files_if_usable(str(called), "pyproject.toml"):
                yield Wrapper(command, files, program)


def _test_script(folder: _Folder) -> Iterator[Wrapper]:
    for name in _TEST_SCRIPTS:
        text = folder.text(name)
        is_python = name.endswith(".py") or "python" in text.partition("\n")[0]
        command = f"{'python3' if is_python else 'bash'} {name}"
        files = folder.files_if_usable(command, name) if text else ()
        if files:
            yield Wrapper(command, files)


def _hatch(folder: _Folder) -> Iterator[Wrapper]:
    """hatch would build an environment from the network, so the gate runs the script itself."""
    own_file = folder.toml("hatch.toml").get("envs")
    environments = own_file or dig(folder.tools, "hatch", "envs")
    for name, script_name in _HATCH_SCRIPTS:
        own = dig(environments, name)
        if not isinstance(own, dict):
            continue
        settings = own if name == "hatch-test" else _table(environments, "default") | own
        scripts = _table(settings, "scripts")
        if name == "hatch-test":
            scripts = {"run": shlex.join(["pytest", *_strings(settings.get("extra-args"))])} | scripts
        exports = [f"export {key}={shlex.quote(str(value))}" for key, value in _table(settings, "env-vars").items()]
        script = "; ".join([*exports, *_hatch_steps(scripts, script_name)]).replace("{root}", ".")
        script = _HATCH_FIELD.sub(lambda found: found[1] or "", script)
        files = folder.files_if_usable(script, "hatch.toml" if own_file else "pyproject.toml")
        if files and "{" not in script:
            packages = (*_strings(settings.get("dependencies")), *_strings(settings.get("extra-dependencies")))
            extras = (*_strings(settings.get("features")), *_strings(settings.get("dependency-groups")))
            yield Wrapper(script.strip(), files, "", (*packages, *(["pytest"] if "pytest" in script else [])), extras)
            return


def _hatch_steps(scripts: dict[str, Any], name: str) -> Iterator[str]:
    """A step that begins with another script's name stands for that script."""
    others = {key: value for key, value in scripts.items() if key != name}
    for step in _strings(scripts.get(name)):
        first, _, arguments = step.partition(" ")
        if first in others:
            yield from (f"{inner} {arguments}" for inner in _hatch_steps(others, first))
        else:
            yield f"{arguments} || true" if first == "-" else step


def _tox(folder: _Folder) -> Iterator[Wrapper]:
    tables = {"pyproject.toml": dig(folder.tools, "tox"), "tox.toml": folder.toml("tox.toml")}
    file = next((name for name in ("tox.ini", "setup.cfg") if "[testenv]" in folder.text(name)), None)
    try:
        if file:
            environment = tox.from_ini(folder.text(file))
        else:
            file = next((name for name, table in tables.items() if table and isinstance(table, dict)), "tox.toml")
            environment = tox.from_toml(tables[file])
    except tox.Unreadable:
        return
    script = environment.script()
    if files := folder.files_if_usable(script, file):
        yield Wrapper(script, files, "", tuple(environment.requirements), tuple(environment.extras))


def _nox(folder: _Folder) -> Iterator[Wrapper]:
    text = folder.text("noxfile.py")
    session = _NOX_SESSION.search(text)
    if session:
        body = re.split(r"\n(?=[@\w])", text[session.start() :])[0]
        installed = " ".join(re.findall(r"session\.install\(([^)]*)\)", body))
        words = " ".join(re.findall(r"""["']([^"'\n]+)["']""", installed))
        packages = re.findall(r"(?:-[rce] )?\S+", words)
        command = f"nox --no-venv --no-install --session {session[1]}"
        yield Wrapper(command, (f"{folder.prefix}noxfile.py",), "nox", tuple(packages))


def _table(settings: object, name: str) -> dict[str, Any]:
    table = dig(settings, name)
    return table if isinstance(table, dict) else {}


def _strings(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]
