"""Which of the base's tests a change could have silenced or altered. Only those are run again."""

import posixpath
from collections.abc import Iterable, Iterator

from gate.checks.integrity.traced.versions import Versions
from gate.projects.python.code.module import code_of
from gate.projects.python.code.support_code import only_adds
from gate.projects.results import Selection, SuiteResult, file_of, function_of

_EVERYTHING = ""
"""As a folder prefix, it covers every file."""


def old_tests_in_question(versions: Versions) -> Selection | None:
    """None if the change can have affected no old test."""
    change = versions.change
    # An edited helper, fixture or setting puts whole files in question. An edited test puts only itself.
    whole: set[str] = {_EVERYTHING} if versions.pytest_settings_changed else set()
    partly: set[str] = set()
    edited_names: set[str] = set()
    for path in change.changed_tests:
        if _alters_surroundings(versions, path):
            whole.update(_reach(versions, path))
            continue
        for name in _edited_tests(versions, path):
            edited_names.add(name.rpartition(".")[2])
            partly.add(path)
            if "." in name:  # Another file's class may inherit the method.
                partly |= _importers(versions, path)
    if _EVERYTHING in whole:
        return Selection()

    in_full = _files_in(whole, change.old)
    if not in_full and not partly:
        return None
    intact = _intact_tests(change.head, partly - in_full, edited_names)
    return Selection(tuple(sorted(in_full | partly)), without=tuple(sorted(intact)))


def _edited_tests(versions: Versions, path: str) -> Iterator[str]:
    """The `Class.name` of each old test in the file that was edited, removed, or no longer runs."""
    old, new = versions.old.module(path), versions.new.module(path)
    if old is None:
        return
    ran = set(map(_short_name, versions.change.head.tests))
    for name, test in old.tests.items():
        now = new.tests.get(name) if new else None
        if now is None or code_of(now) != code_of(test) or test.name not in ran:
            yield name


def _files_in(places: set[str], paths: Iterable[str]) -> set[str]:
    """A place is a file, or a folder with its closing slash."""
    folders = tuple(place for place in places if place.endswith("/"))
    return {path for path in paths if path in places or (path.startswith(folders) and path.endswith(".py"))}


def _intact_tests(head: SuiteResult, files: set[str], edited_names: set[str]) -> set[str]:
    """The tests of these files that are unedited and have just run, so that running them again shows nothing."""
    ran = (test.id for test in head.tests.values() if test.outcome in ("passed", "failed"))
    return {function_of(name) for name in ran if file_of(name) in files and _short_name(name) not in edited_names}


def _short_name(test_id: str) -> str:
    return function_of(test_id).rpartition("::")[2]


def _alters_surroundings(versions: Versions, path: str) -> bool:
    change = versions.change
    old, new = versions.old.module(path), versions.new.module(path)
    is_loaded_unasked = change.layout.is_harness(path) or path.endswith("/__init__.py")
    if path not in change.old and not is_loaded_unasked:
        return False
    if (
        new is None
        or (old is None and path in change.old)
        or (change.layout.is_harness(path) and "conftest" not in path)
    ):
        return True
    in_use = old.words | {name.rpartition(".")[2] for name, _ in old.statements} if old else set()
    return not only_adds(old, new, in_use)


def _reach(versions: Versions, path: str) -> Iterator[str]:
    """The test files, and folders of them, that depend on this file."""
    change = versions.change
    folder, name = posixpath.split(path)
    if name in ("conftest.py", "__init__.py") or change.layout.is_harness(path):
        yield f"{folder}/" if folder and name in ("conftest.py", "__init__.py") else _EVERYTHING
        return
    if name.endswith(".py") and (name.startswith("test") or name.endswith("_test.py") or _importers(versions, path)):
        users = {path, *_importers(versions, path)}
    elif path in set(map(file_of, change.head.tests)):
        users = {path}
    else:
        clues = ([name], [name.partition(".")[0]], *([part] for part in reversed(folder.split("/")[1:])))
        users = next(filter(None, map(change.mentioning, clues)), set())
        users |= {file for file in change.old if file.endswith(f"/{name.partition('.')[0]}.py")}  # A snapshot's test.
    if not users:
        yield _EVERYTHING
    for user in users:
        module = versions.old.module(user)
        is_test_file = user == path or (module and module.tests and not change.layout.is_harness(user))
        yield user if is_test_file else f"{posixpath.dirname(user)}/".removeprefix("/")


def _importers(versions: Versions, path: str) -> set[str]:
    name = posixpath.basename(path).removesuffix(".py")
    return versions.change.mentioning([f"{name} import", f"import {name}", f", {name}", f'{name}"']) - {path}
