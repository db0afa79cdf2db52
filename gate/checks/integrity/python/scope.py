"""Which of the base's tests a change could have silenced or altered. Only those are run again."""

import posixpath
from collections.abc import Iterator

from gate.checks.integrity.python.support_code import only_adds
from gate.checks.integrity.python.syntax import code_of
from gate.checks.integrity.python.versions import Versions
from gate.projects.results import Selection, file_of, function_of

_EVERYTHING = ""
"""As a folder prefix, it covers every file."""


def old_tests_in_question(versions: Versions) -> Selection | None:
    sides = versions.sides
    whole: set[str] = {_EVERYTHING} if versions.pytest_settings_changed else set()
    edited_names: set[str] = set()
    partly: set[str] = set()
    ran = {function_of(name).rpartition("::")[2] for name in sides.head.tests}
    for path in sides.changed_tests:
        if _alters_surroundings(versions, path):
            whole.update(_reach(versions, path))
        elif old := versions.old.module(path):
            new = versions.new.module(path)
            for name, test in old.tests.items():
                now = new.tests.get(name) if new else None
                if now is None or code_of(now) != code_of(test) or test.name not in ran:
                    edited_names.add(test.name)
                    partly.update([path, *(_importers(versions, path) if "." in name else ())])
    if _EVERYTHING in whole:
        return Selection()
    folders = tuple(item for item in whole if item.endswith("/"))
    in_full = {path for path in sides.old if path in whole or (path.startswith(folders) and path.endswith(".py"))}
    intact = {
        function_of(name)
        for name, test in sides.head.tests.items()
        if file_of(name) in partly - in_full and test.outcome in ("passed", "failed")
        if function_of(name).rpartition("::")[2] not in edited_names
    }
    files = sorted(in_full | partly)
    return Selection(tuple(files), without=tuple(sorted(intact))) if files else None


def _alters_surroundings(versions: Versions, path: str) -> bool:
    sides = versions.sides
    old, new = versions.old.module(path), versions.new.module(path)
    is_loaded_unasked = sides.is_harness(path) or path.endswith("/__init__.py")
    if path not in sides.old and not is_loaded_unasked:
        return False
    if new is None or (old is None and path in sides.old) or (sides.is_harness(path) and "conftest" not in path):
        return True
    in_use = old.words | {name.rpartition(".")[2] for name, _ in old.statements} if old else set()
    return not only_adds(old, new, in_use)


def _reach(versions: Versions, path: str) -> Iterator[str]:
    """The test files, and folders of them, that depend on this file."""
    sides = versions.sides
    folder, name = posixpath.split(path)
    if name in ("conftest.py", "__init__.py") or sides.is_harness(path):
        yield f"{folder}/" if folder and name in ("conftest.py", "__init__.py") else _EVERYTHING
        return
    if name.endswith(".py") and (name.startswith("test") or name.endswith("_test.py") or _importers(versions, path)):
        users = {path, *_importers(versions, path)}
    elif path in set(map(file_of, sides.head.tests)):
        users = {path}
    else:
        clues = ([name], [name.partition(".")[0]], *([part] for part in reversed(folder.split("/")[1:])))
        users = next(filter(None, map(sides.mentioning, clues)), set())
        users |= {file for file in sides.old if file.endswith(f"/{name.partition('.')[0]}.py")}  # A snapshot's test.
    if not users:
        yield _EVERYTHING
    for user in users:
        module = versions.old.module(user)
        is_test_file = user == path or (module and module.tests and not sides.is_harness(user))
        yield user if is_test_file else f"{posixpath.dirname(user)}/".removeprefix("/")


def _importers(versions: Versions, path: str) -> set[str]:
    name = posixpath.basename(path).removesuffix(".py")
    return versions.sides.mentioning([f"{name} import", f"import {name}", f", {name}", f'{name}"']) - {path}
