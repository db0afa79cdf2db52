"""Where a tree's Python tests are, and which runner they are written for."""

import re
import tomllib
from collections.abc import Collection
from typing import NamedTuple

from gate.core.nested import dig
from gate.core.policy import SuitePolicy
from gate.core.regex import regex
from gate.core.text import decode
from gate.system.git import Repository

RUNNERS_FIND = regex(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_PYTEST_FINDS = regex(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_NOT_THE_SUITE = regex(r"(?:^|/)(?:\.[^/]*|docs?|examples?|templates?|vendor|third_party|node_modules|site-packages)/")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_HOLDS_FIXTURES = ("test", "tests", "testing", "fixtures", "testdata")
_OWN_ENVIRONMENT = ("uv.lock", "poetry.lock", "pdm.lock")
_PYTEST_SECTIONS = {"pyproject.toml": b"[tool.pytest", "tox.ini": b"[pytest]", "setup.cfg": b"[tool:pytest]"}
_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PLAIN_PYTEST = r"(?:(?:uv|poetry|pdm) run )?(?:\S*(?:python[\d.]*|coverage run) -m |\S*/)?pytest(?: [^;&|\n]*)?"

# Patterns for `git grep`.
_TEST_OR_SETTING = r"^[[:space:]]*(async )?def (test|load_tests)|^\[(tool[.:])?pytest"
_NEEDS_PYTEST = r"^(import|from) pytest|^(async )?def test|^class Test[A-Za-z0-9_]*(\((object)?\))?:"
TEST_METHOD = r"^[[:space:]]+(async )?def test"


class TestStyle(NamedTuple):
    unittest_searches: tuple[tuple[str, str], ...] = ()
    """Folders and patterns for unittest's discovery. Empty for a suite that needs pytest."""
    pytest_finds_all: bool = True


def project_folders(repo: Repository, tree: str) -> list[str]:
    """The top, and each project below it that is tested by itself. The top is left out if it has no other tests."""
    files = repo.entries(tree)
    folders = {_outermost_project(path, files) for path in files if _is_test_file(path)}
    members = folders - {"."}
    if not members:
        return ["."]
    if not any(name in files for name in (*_PROJECT_FILES, "conftest.py")):
        return ["."] if "." in folders else sorted(members)

    # The top is a project too, or holds tools' settings. A member with its own lock has its own environment.
    separate = {member for member in members if any(f"{member}/{name}" in files for name in _OWN_ENVIRONMENT)}
    if _only_gathers_members(repo, tree, files):
        separate = members
    return sorted({folder if folder in separate else "." for folder in folders})


def _only_gathers_members(repo: Repository, tree: str, files: Collection[str]) -> bool:
    """Whether the top is a workspace, or no project at all, and does not say how to run the members' tests."""
    try:
        settings = tomllib.loads(decode(repo.read_file(tree, "pyproject.toml") or b""))
    except (ValueError, RecursionError):
        return False
    is_project = dig(settings, "project", "name") or dig(settings, "tool", "poetry", "name") or "setup.py" in files
    is_workspace = dig(settings, "tool", "uv", "workspace") is not None
    texts = b"".join(repo.read_file(tree, name) or b"" for name in ("pyproject.toml", "pytest.ini", "tox.ini"))
    runs_members = b"testpaths" in texts or b"[testenv]" in texts or "conftest.py" in files
    return not runs_members and (is_workspace or not is_project)


def runs_only_python_tests(repo: Repository, tree: str, settings: SuitePolicy) -> bool:
    """Whether the gate's recorder can report for the policy's command, and choose its tests."""
    if is_plain_pytest(settings):
        return True
    if settings.junit or "{junit}" in (settings.command or ""):
        return False
    from gate.projects.tasks import follow

    task = follow(repo, tree, settings.prefix, settings.command or "")
    return task.languages == {"python"} and task.is_safe


def is_plain_pytest(settings: SuitePolicy) -> bool:
    """Whether the policy's command only starts pytest, so that the gate's plug-in reports for it."""
    command = settings.command or ""
    asks_for_junit = settings.junit or "{junit}" in command
    return not asks_for_junit and bool(re.fullmatch(_PLAIN_PYTEST, command))


def has_tests(repo: Repository, tree: str, prefix: str) -> bool:
    """Beside another language, a script that happens to be named like a test is no suite."""
    if not any(path.endswith(".py") and path.startswith(prefix) for path in repo.entries(tree)):
        return False
    places = ("*test*.py", "*pytest.ini", "*pyproject.toml", "*setup.cfg", "*tox.ini")
    for path in repo.grep(tree, ["-E", "-e", _TEST_OR_SETTING], *places):
        inner = path.removeprefix(prefix)
        is_test_or_setting = RUNNERS_FIND.search(inner) or not inner.endswith(".py")
        if path.startswith(prefix) and is_test_or_setting and not _NOT_THE_SUITE.search(inner):
            return True
    return False


def style_of_tests(repo: Repository, tree: str) -> TestStyle | None:
    """None if the tree has no tests."""
    files = repo.entries(tree)
    if _configures_pytest(repo, tree, files):
        return TestStyle()
    candidates = set(filter(_is_test_file, files))
    if not candidates:
        return None

    def holding(pattern: str) -> set[str]:
        return set(repo.grep(tree, ["-E", "-e", pattern], "*test*.py")) & candidates

    if any(map(_PYTEST_FINDS.search, holding(_NEEDS_PYTEST))):
        return TestStyle()
    custom_loaders = holding("^def load_tests")
    cases = holding(TEST_METHOD) | custom_loaders
    searches = {_unittest_search(path, files) for path in cases}
    pytest_finds_all = all(map(_PYTEST_FINDS.search, cases)) and not custom_loaders
    return TestStyle(tuple(sorted(searches)), pytest_finds_all)


def _is_test_file(path: str) -> bool:
    return bool(RUNNERS_FIND.search(path)) and not _NOT_THE_SUITE.search(path)


def _outermost_project(path: str, files: Collection[str]) -> str:
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        if parts[depth - 1] in _HOLDS_FIXTURES:
            break
        if any(f"{folder}/{name}" in files for name in _PROJECT_FILES):
            return folder
    return "."


def _unittest_search(path: str, files: Collection[str]) -> tuple[str, str]:
    """The folder to start from, which is the one above the file's package, and the pattern that finds the file."""
    folder, _, name = path.rpartition("/")
    while folder and f"{folder}/__init__.py" in files:
        folder = folder.rpartition("/")[0]
    return folder or ".", "test*.py" if name.startswith("test") else "*_test.py"


def _configures_pytest(repo: Repository, tree: str, files: Collection[str]) -> bool:
    if any(path.rpartition("/")[2] in _PYTEST_FILES and not _NOT_THE_SUITE.search(path) for path in files):
        return True
    sections = ((name, header) for name, header in _PYTEST_SECTIONS.items() if name in files)
    return any(header in (repo.read_file(tree, name) or b"") for name, header in sections)
