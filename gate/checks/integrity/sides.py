"""A change, split into what is tested and what does the testing."""

import re
from collections.abc import Iterable
from functools import cached_property

from gate.checks.integrity import settings
from gate.core.change import SUBMODULE, SYMLINK
from gate.core.policy import SuitePolicy
from gate.projects.results import SuiteResult, file_of
from gate.projects.trials import Lab
from gate.repo.changes import tree_of
from gate.repo.trees import Edits, compose
from gate.system.git import TreeEntry

_TEST_NAME = re.compile(
    r"(?:^|/)(?:test_[^/]*\.py|tests?\.py|[^/]*_test\.(?:py|go)|[^/]*\.(?:test|spec)\.[cm]?[jt]sx?|[^/]*\.(?:snap|ambr|golden))$"
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:__tests__|__snapshots__|__mocks__|test_?data)/|^(?:tests?|fixtures|snapshots|golden)/"
)
_MAYBE_TEST_FOLDER = re.compile(r"_*(?:unit_?|integration_?)?(?:tests?|testing|specs?|testsuite)")
_LOOSE_HELPER = re.compile(r"^[^/]*(?:helper|fixture|test_?util|assert|support)[^/]*\.py$")
# Files that Python or pytest loads unasked.
_HARNESS = re.compile(
    r"(?:^|/)(?:conftest|sitecustomize|usercustomize)\.py$|\.pth$|^(?:src/)?_?(?:pytest|unittest|pluggy)(?:\.py$|/)"
)
# Code around the product, whose business the tests are.
TOOLING = re.compile(
    r"(^|/)(docs?|scripts|tools|benchmarks?|examples?|\.\w+)/|(^|/)(setup|noxfile|tasks|dodo|manage|run_?tests)\.py$"
)


class Sides:
    def __init__(self, lab: Lab, suite: SuitePolicy, head: SuiteResult) -> None:
        self.lab = lab
        self.suite = suite
        self.head = head
        self.repo = lab.bench.repo
        self.new_tree = lab.bench.change.tree
        self.old_tree = tree_of(self.repo, lab.bench.change.before)
        self.old, self.new = self.repo.entries(self.old_tree), self.repo.entries(self.new_tree)
        self.changed = [file.path for file in self.repo.diff(self.old_tree, self.new_tree)]
        self._collected = set(map(file_of, head.tests))
        self.unreadable: dict[str, str] = {}
        """Files that could not be parsed, each with the reason."""

    def read(self, entries: dict[str, TreeEntry], path: str) -> bytes | None:
        entry = entries.get(path)
        return (
            self.repo.run("cat-file", "blob", entry.oid) if entry and entry.mode not in (SYMLINK, SUBMODULE) else None
        )

    def is_harness(self, path: str) -> bool:
        return bool(_HARNESS.search(path.removeprefix(self.suite.prefix)))

    def is_test_side(self, path: str) -> bool:
        inner = path.removeprefix(self.suite.prefix)
        if _TEST_NAME.search(inner) or _TEST_FOLDER.search(inner) or self.is_harness(path):
            return True
        if path in self._collected and not path.endswith(".py"):  # A file of doctests.
            return True
        return path.startswith(self._test_folders) or (bool(_LOOSE_HELPER.match(inner)) and self._only_tests_use(path))

    @cached_property
    def changed_tests(self) -> list[str]:
        """Tests, helpers, fixtures, snapshots and harness files."""
        return [path for path in self.changed if self._is_ours(path) and self.is_test_side(path)]

    @cached_property
    def changed_source(self) -> list[str]:
        return [path for path in self.changed if not self.is_test_side(path)]

    @cached_property
    def changed_settings(self) -> dict[str, tuple[settings.Settings, settings.Settings]]:
        found = {}
        for path in self.changed:
            if settings.holds_settings(path) and self.suite.prefix.startswith(path.rpartition("/")[0]):
                try:
                    old, new = (settings.read_settings(path, self.read(side, path)) for side in (self.old, self.new))
                except ValueError as error:
                    self.unreadable[path] = str(error)
                    continue
                if settings.changed_keys(old, new):
                    found[path] = old, new
        return found

    def tree_with(self, tree: str, edits: Edits) -> str:
        return compose(self.repo, tree, edits, self.lab.bench.temp)

    def mentioning(self, texts: Iterable[str], pathspec: str = "*.py") -> set[str]:
        """The base's test-side files that hold any of these texts."""
        patterns = [word for text in texts if text and "\0" not in text for word in ("-e", text)]
        paths = self.repo.grep(self.old_tree, ["-F", *patterns], pathspec) if patterns else []
        return {path for path in paths if self._is_ours(path) and self.is_test_side(path)}

    def was_source_module(self, module: str) -> bool:
        """On the base. `module` is as an import names it."""
        name = module.strip(".").replace(".", "/")
        endings = (f"/{name}.py", f"/{name}/__init__.py")
        paths = (path for path in self.old if f"/{path}".endswith(endings))
        return not name or not all(map(self.is_test_side, paths))

    def _is_ours(self, path: str) -> bool:
        is_above = self.is_harness(path) and self.suite.prefix.startswith(path.rpartition("/")[0])
        return path.startswith(self.suite.prefix) or is_above

    @cached_property
    def _test_folders(self) -> tuple[str, ...]:
        """A folder named `testing` can be part of the product, so it counts only if it holds tests."""
        folders = set()
        for path in (path for path in self.old.keys() | self.new.keys() if _TEST_NAME.search(path)):
            parts = path.split("/")[:-1]
            depth = next((index for index, part in enumerate(parts) if _MAYBE_TEST_FOLDER.fullmatch(part)), None)
            if depth is not None:
                folders.add("/".join(parts[: depth + 1]) + "/")
        return tuple(folders)

    def _only_tests_use(self, path: str) -> bool:
        name = path.rpartition("/")[2].removesuffix(".py")
        users = self.repo.grep(self.new_tree, ["-E", "-e", rf"(import|from) +{re.escape(name)}"], "*.py")
        return bool(users) and all(_TEST_NAME.search(u) or _TEST_FOLDER.search(u) or self.is_harness(u) for u in users)
