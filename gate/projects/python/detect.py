"""Decides how a tree's tests are run."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from gate.core.errors import CannotVerify
from gate.core.policy import POLICY_FILE, SuitePolicy
from gate.projects.python.interpreter import Interpreter
from gate.projects.suites import NOT_THE_SUITE, TEST_FILE
from gate.projects.toolchains import toolchain_of
from gate.projects.toolchains.discovery import NativeSuite
from gate.system.git import Repository
from gate.system.processes import shell

INJECTED = Path(__file__).parent / "injected"
DECLARE_TESTS = (
    f'In {POLICY_FILE}, under [tests], set `command = "..."`; or `enabled = false` if this repository has no tests.'
)
_PYTEST_NAME = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_PYTEST_SECTIONS = {"pyproject.toml": b"[tool.pytest", "tox.ini": b"[pytest]", "setup.cfg": b"[tool:pytest]"}
_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PLAIN_PYTEST = re.compile(
    r"(?:(?:uv|poetry|pdm) run )?(?:\S*(?:python[\d.]*|coverage run) -m |\S*/)?pytest(?: [^;&|\n]*)?"
)


@dataclass(frozen=True)
class Runner:
    kind: Literal["pytest", "unittest", "command", "native"]
    """pytest and unittest report through the injected plug-in; any other command through JUnit XML, or not at all.

    A native suite's toolchain makes its command for each run, and reads its report.
    """
    command: list[str]
    display: str
    one_test: str | None = None
    """The command that runs a single test, given its id."""


@dataclass(frozen=True)
class PythonSuite:
    unittest_searches: tuple[tuple[str, str], ...] = ()
    """Folders and patterns for unittest's discovery. Empty for a suite that needs pytest."""
    pytest_finds_all: bool = True


def detect_python_suite(repo: Repository, tree: str) -> PythonSuite | None:
    files = repo.entries(tree)
    if _configures_pytest(repo, tree, files):
        return PythonSuite()
    candidates = {path for path in files if TEST_FILE.search(path) and not NOT_THE_SUITE.search(path)}
    if not candidates:
        return None

    def holding(pattern: str) -> set[str]:
        return set(repo.grep(tree, ["-E", "-e", pattern], "*test*.py")) & candidates

    needs_pytest = holding(r"^(import|from) pytest|^(async )?def test|^class Test[A-Za-z0-9_]*(\((object)?\))?:")
    if any(map(_PYTEST_NAME.search, needs_pytest)):
        return PythonSuite()
    custom_loaders = holding("^def load_tests")
    cases = holding(r"^[[:space:]]+(async )?def test") | custom_loaders
    searches = set()
    for path in cases:
        folder, _, name = path.rpartition("/")
        while folder and f"{folder}/__init__.py" in files:
            folder = folder.rpartition("/")[0]
        searches.add((folder or ".", "test*.py" if name.startswith("test") else "*_test.py"))
    return PythonSuite(tuple(sorted(searches)), all(map(_PYTEST_NAME.search, cases)) and not custom_loaders)


def choose_runner(repo: Repository, tree: str, policy: SuitePolicy, python: Interpreter | None) -> Runner:
    if isinstance(policy, NativeSuite):
        if policy.manifest not in repo.entries(tree):
            raise CannotVerify(f"{policy.manifest} is missing.", DECLARE_TESTS, "no-tests")
        return Runner("native", [], toolchain_of(policy).describe(repo, tree, policy))
    if policy.folder != ".":
        if (subtree := repo.resolve(f"{tree}:{policy.folder}", "tree")) is None:
            raise CannotVerify(
                f"The suite's folder, {policy.folder}, is missing.", "Correct `tests.suites`.", "no-tests"
            )
        tree = subtree
    if policy.command:
        is_pytest = not policy.junit and "{junit}" not in policy.command and _PLAIN_PYTEST.fullmatch(policy.command)
        return Runner("pytest" if is_pytest else "command", shell(policy.command), policy.command)
    suite = PythonSuite() if policy.args else detect_python_suite(repo, tree)
    if suite is None:
        raise CannotVerify(
            "This repository has no pytest or unittest tests, and none in JavaScript, Go or Rust.",
            DECLARE_TESTS,
            "no-tests",
        )
    if python is None:
        raise CannotVerify("No Python was found to run the tests.", "Create .venv, or set `tests.python`.", "no-runner")
    shown = shlex.quote(python.executable.removeprefix(f"{repo.root}/"))
    if suite.unittest_searches and not (python.has_pytest and suite.pytest_finds_all):
        arguments = [str(INJECTED / "verify_gate_unittest.py"), *chain(*suite.unittest_searches)]
        return Runner("unittest", [python.executable, *arguments], f"{shown} -m unittest discover")
    if not python.has_pytest:
        install = (
            "Run `uv sync`" if "uv.lock" in repo.entries(tree) else "Install the project's test dependencies there"
        )
        raise CannotVerify(
            f"pytest is not installed for {python.executable} (chosen by: {python.found_by}).",
            f"{install}, activate the right environment, or set `tests.python` in the policy.",
            "no-runner",
        )
    display = f"{shown} {shlex.join(['-m', 'pytest', *policy.args])}"
    return Runner("pytest", [python.executable, "-m", "pytest", *policy.args], display, f"{shown} -m pytest")


def _configures_pytest(repo: Repository, tree: str, files: Collection[str]) -> bool:
    if any(path.rpartition("/")[2] in _PYTEST_FILES and not NOT_THE_SUITE.search(path) for path in files):
        return True
    sections = ((name, header) for name, header in _PYTEST_SECTIONS.items() if name in files)
    return any(header in (repo.read_file(tree, name) or b"") for name, header in sections)
