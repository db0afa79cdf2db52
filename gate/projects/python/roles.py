"""Which Python files do the testing."""

import re

from gate.projects.layout import Layout
from gate.projects.protocol import Role
from gate.projects.python.detect import RUNNERS_FIND, TEST_METHOD

# Files that Python or pytest loads unasked.
_HARNESS = re.compile(
    r"(?:^|/)(?:conftest|sitecustomize|usercustomize)\.py$|\.pth$|^(?:src/)?_?(?:pytest|unittest|pluggy)(?:\.py$|/)"
)
_LOOSE_HELPER = re.compile(r"[^/]*(?:helper|fixture|test_?util|assert|support)[^/]*\.py")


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
