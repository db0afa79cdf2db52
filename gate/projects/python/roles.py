"""Which Python files do the testing."""

import posixpath
import re

from gate.core.regex import regex
from gate.projects.layout import Layout
from gate.projects.protocol import Role
from gate.projects.python.detect import RUNNERS_FIND, TEST_METHOD
from gate.projects.python.wrappers import django_folder, find_wrappers
from gate.projects.tasks import follow

# Files that Python or pytest loads unasked.
_HARNESS = regex(
    r"(?:^|/)(?:conftest|sitecustomize|usercustomize)\.py$|\.pth$|^(?:src/)?_?(?:pytest|unittest|pluggy)(?:\.py$|/)"
)
_LOOSE_HELPER = regex(r"[^/]*(?:helper|fixture|test_?util|assert|support)[^/]*\.py")


def role_of(path: str, layout: Layout) -> Role | None:
    inner = layout.inner(path)
    if _HARNESS.search(inner):
        return "harness"
    if layout.is_named_like_a_test(inner):
        return "test"
    if RUNNERS_FIND.search(inner) and _holds_test_cases(path, layout):
        return "test"
    if _LOOSE_HELPER.fullmatch(inner) and _only_tests_import(path, layout):
        return "test"
    return None


def wrapper_files(layout: Layout) -> set[str]:
    """The Makefile, tox.ini, manage.py or script through which the tests are run, before or after the change."""
    old, new = _wrapper_files(layout, layout.old_tree), _wrapper_files(layout, layout.new_tree)
    # A change must not pass a module of the product off as harness by naming it in a recipe.
    new -= {path for path in new if path.endswith(".py") and path in layout.old}
    # These also hold the product's own settings, so they are compared key by key.
    return {path for path in old | new if not path.endswith(("pyproject.toml", "setup.cfg"))}


def _wrapper_files(layout: Layout, tree: str) -> set[str]:
    repo, suite = layout.repo, layout.suite
    if suite.settings.command:
        return set(follow(repo, tree, suite.prefix, suite.settings.command).files)
    files = {path for wrapper in find_wrappers(repo, tree, suite.prefix) for path in wrapper.files}
    if django := django_folder(repo, tree, suite.prefix):
        files.add(posixpath.normpath(f"{suite.prefix}{django}/manage.py"))
    return files


def _holds_test_cases(path: str, layout: Layout) -> bool:
    """unittest runs `testcart.py`, but `testclient.py` may be part of the product. Only the content tells.

    The base's content decides, or a change could hide a file of the product by adding a test case to it.
    """
    search = ["-E", "--all-match", "-e", TEST_METHOD, "-e", r"^class .*\(.*TestCase"]
    return bool(layout.repo.grep(layout.old_tree, search, f":(literal){path}"))


def _only_tests_import(path: str, layout: Layout) -> bool:
    name = path.rpartition("/")[2].removesuffix(".py")
    users = layout.repo.grep(layout.new_tree, ["-E", "-e", rf"(import|from) +{re.escape(name)}"], "*.py")
    return bool(users) and all(
        layout.is_named_like_a_test(user) or _HARNESS.search(layout.inner(user)) for user in users
    )
