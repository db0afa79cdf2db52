"""A change as one suite sees it: split into what is tested and what does the testing."""

from collections.abc import Iterable
from functools import cached_property

from gate.checks.integrity.sides import Side
from gate.projects import settings
from gate.projects.discovery import suite_layout
from gate.projects.protocol import Suite
from gate.projects.results import SuiteResult, file_of
from gate.projects.suite_runner import SuiteRunner
from gate.repo.trees import Edits, compose


class SuiteChange:
    def __init__(self, runner: SuiteRunner, suite: Suite, head: SuiteResult) -> None:
        """`head` is what the suite did on the subject."""
        self.runner = runner
        self.suite = suite
        self.head = head
        self.repo = runner.repo
        self.before = runner.change.before
        self.layout = suite_layout(self.repo, runner.change, suite, set(map(file_of, head.tests)))
        self.old_tree, self.new_tree = self.layout.old_tree, self.layout.new_tree
        self.old, self.new = self.layout.old, self.layout.new
        self.changed = [file.path for file in self.repo.diff(self.old_tree, self.new_tree)]
        self.old_side, self.new_side = Side(self.layout, self.old), Side(self.layout, self.new)
        self.unreadable: dict[str, str] = {}
        """Files that could not be parsed, each with the reason."""

    @cached_property
    def changed_tests(self) -> list[str]:
        """Tests, helpers, fixtures, snapshots and harness files."""
        return [path for path in self.changed if self._tests_this_suite(path)]

    @cached_property
    def changed_source(self) -> list[str]:
        return [path for path in self.changed if not self.layout.is_test_side(path)]

    @cached_property
    def changed_product_code(self) -> list[str]:
        """The changed source, less data, documents and the scripts around the product."""
        return [path for path in self.changed_source if self.layout.is_code(path) and not self.layout.is_tooling(path)]

    @cached_property
    def changed_test_holders(self) -> list[str]:
        """With the files of the product whose inline tests changed."""
        inline = [path for path in self.changed_source if self.layout.owns(path) and self._has_edited_tests(path)]
        return self.changed_tests + inline

    @cached_property
    def has_source_edits(self) -> bool:
        if any(map(self.layout.manifest_owner, self.changed)):
            return True  # It names the dependencies, which belong to the code.
        old, new = self.old_side, self.new_side
        return any(
            path not in self.changed_test_holders or old.product_text(path) != new.product_text(path)
            for path in self.changed_source
        )

    @cached_property
    def changed_settings(self) -> dict[str, tuple[settings.Settings, settings.Settings]]:
        found = {}
        for path in self.changed:
            if not settings.holds_settings(path) or not self._is_at_or_above_the_suite(path):
                continue
            try:
                old = settings.read_settings(path, self.layout.read(self.old, path))
                new = settings.read_settings(path, self.layout.read(self.new, path))
            except ValueError as error:
                self.unreadable[path] = str(error)
                continue
            if settings.changed_keys(old, new):
                found[path] = old, new
        return found

    def tree_with(self, tree: str, edits: Edits) -> str:
        return compose(self.repo, tree, edits, self.runner.commands.output.temp)

    def mentioning(self, texts: Iterable[str]) -> set[str]:
        """The base's test-side code that holds any of these texts."""
        patterns = [word for text in texts if text and "\0" not in text for word in ("-e", text)]
        if not patterns:
            return set()
        code = [f"*{suffix}" for suffix in self.suite.ecosystem.suffixes]
        return set(filter(self._tests_this_suite, self.repo.grep(self.old_tree, ["-F", *patterns], *code)))

    def _has_edited_tests(self, path: str) -> bool:
        syntax = self.old_side.syntax(path)
        if not syntax.has_inline_tests:
            return False
        return syntax.inline_tests(self.old_side.text(path)) != syntax.inline_tests(self.new_side.text(path))

    def _tests_this_suite(self, path: str) -> bool:
        if path.startswith(self.suite.prefix):
            return self.layout.is_test_side(path)
        # A runner also loads the harness files of the folders above.
        return self._is_at_or_above_the_suite(path) and self.layout.is_harness(path)

    def _is_at_or_above_the_suite(self, path: str) -> bool:
        return self.suite.prefix.startswith(path.rpartition("/")[0])
