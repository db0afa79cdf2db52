"""Which suites a tree has."""

import posixpath
import re
from dataclasses import replace

from gate.core.policy import SuitePolicy, TestsPolicy
from gate.projects.toolchains.discovery import native_suites
from gate.system.git import Repository

TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
NOT_THE_SUITE = re.compile(r"(?:^|/)(?:\.[^/]*|docs?|examples?|vendor|third_party|node_modules|site-packages)/")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")


def plan_suites(repo: Repository, tree: str, policy: TestsPolicy) -> list[SuitePolicy]:
    """Those that the policy lists; else those of each language that has tests; else one, which will find none."""
    top = policy.top_suite()
    if policy.suites or top != SuitePolicy():
        return [suite for listed in policy.suites or [top] for suite in _in_folder(repo, tree, listed)]
    native = native_suites(repo, tree)
    python = _python_suites(repo, tree)
    return [*(suite for suite in python if not native or _has_python_tests(repo, tree, suite)), *native]


def _in_folder(repo: Repository, tree: str, listed: SuitePolicy) -> list[SuitePolicy]:
    native = [] if listed.command or listed.python else native_suites(repo, tree, listed.folder)
    if not native:
        return [listed]
    if _has_python_tests(repo, tree, listed):
        return [listed] if listed.args else [listed, *native]  # Arguments are for one runner.
    return [replace(suite, args=listed.args) for suite in native]


def _has_python_tests(repo: Repository, tree: str, suite: SuitePolicy) -> bool:
    """Beside another language, a script that happens to be named like a test is no suite."""
    files = [path for path in repo.entries(tree) if path.endswith(".py") and path.startswith(suite.prefix)]
    if not files:
        return False
    signs = r"^[[:space:]]*(async )?def (test|load_tests)|^\[(tool[.:])?pytest"
    places = ("*test*.py", "*pytest.ini", "*pyproject.toml", "*setup.cfg", "*tox.ini")
    paths = (path for path in repo.grep(tree, ["-E", "-e", signs], *places) if path.startswith(suite.prefix))
    inner = (path.removeprefix(suite.prefix) for path in paths)
    return any((TEST_FILE.search(p) or not p.endswith(".py")) and not NOT_THE_SUITE.search(p) for p in inner)


def _python_suites(repo: Repository, tree: str) -> list[SuitePolicy]:
    """One for each Python project below a top that is not one; else one."""
    top = SuitePolicy()
    files = repo.entries(tree)
    if any(name in files for name in (*_PROJECT_FILES, "conftest.py")):
        return [top]
    homes = set()
    for path in (path for path in files if TEST_FILE.search(path) and not NOT_THE_SUITE.search(path)):
        parts = path.split("/")
        folders = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        homes.add(next((f for f in folders if any(posixpath.join(f, name) in files for name in _PROJECT_FILES)), "."))
    return [top] if "." in homes or not homes else [SuitePolicy(folder=home) for home in sorted(homes)]
