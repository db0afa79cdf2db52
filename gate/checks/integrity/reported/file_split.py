"""The text of a change's files, and the trees that pair one version's tests with the other's code."""

import re
from functools import cached_property

from gate.checks.integrity.sides import Side
from gate.checks.integrity.suite_change import SuiteChange
from gate.projects.layout import Entries
from gate.projects.reading.trees import decode, encode
from gate.projects.syntax import Syntax
from gate.system.git import TreeEntry

Edits = dict[str, TreeEntry | bytes | None]


class FileSplit:
    def __init__(self, change: SuiteChange) -> None:
        self.change = change
        self.layout = change.layout
        self.changed = list(filter(self.layout.owns, change.changed))
        self.suite_syntax = change.suite.ecosystem.syntax()

    def text(self, entries: Entries, path: str) -> str:
        return (self.change.old_side if entries is self.change.old else self.change.new_side).text(path)

    def syntax(self, path: str) -> Syntax:
        return self.layout.ecosystem_of(path).syntax()

    def words(self, path: str, text: str) -> set[str]:
        return self.syntax(path).words(path, text)

    @cached_property
    def source(self) -> list[str]:
        """Changed code that is tested, in this suite's folder or in one that it may import."""
        return [path for path in self.change.changed_source if self.layout.is_code(path)]

    @cached_property
    def old_side(self) -> Edits:
        """The edits that give the new tree the base's tests and harness."""
        change = self.change
        edits = self._test_side(tests=change.old, code=change.new)
        for path in self.changed:
            if manifest := self._manifest_with_old_harness(path):
                edits[path] = encode(manifest)
        own_manifest = change.suite.manifest
        if own_manifest and own_manifest not in change.new:
            edits[own_manifest] = change.old.get(own_manifest)
        return edits

    @cached_property
    def changed_harness(self) -> list[str]:
        return [path for path in self.old_side if self.layout.is_harness(path) or self.layout.manifest_owner(path)]

    @cached_property
    def removed_names(self) -> set[str]:
        """What the base's source defined, and the new source no longer even mentions."""
        return self._defined_only_by(self.change.old_side, self.change.new_side)

    @cached_property
    def added_names(self) -> set[str]:
        return self._defined_only_by(self.change.new_side, self.change.old_side)

    def old_tests_on_new_code(self) -> str:
        return self.change.tree_with(self.change.new_tree, self.old_side)

    def remaining_old_tests_on_new_code(self) -> str:
        """Without the tests of removed functions, where one of those would keep all from building."""
        edits = dict(self.old_side)
        for path, edit in self.old_side.items():
            syntax = self.syntax(path)
            if edit and syntax.compiles_tests_together:
                text = decode(edit) if isinstance(edit, bytes) else self.text(self.change.old, path)
                edits[path] = encode(syntax.without_tests_using(path, text, self.removed_names))
        return self.change.tree_with(self.change.new_tree, edits)

    def new_tests_on_old_code(self) -> str:
        edits = self._test_side(tests=self.change.new, code=self.change.old)
        return self.change.tree_with(self.change.old_tree, edits)

    def gained(self, path: str, pattern: re.Pattern[str] | None) -> bool:
        """Whether the change adds code of that shape to the file."""
        if pattern is None:
            return False
        syntax = self.syntax(path)
        before = pattern.findall(syntax.code_only(path, self.text(self.change.old, path)))
        now = pattern.findall(syntax.code_only(path, self.text(self.change.new, path)))
        return len(now) > len(before)

    def replaces_runner(self, path: str) -> bool:
        old, new = self.text(self.change.old, path), self.text(self.change.new, path)
        return any(language.syntax().replaces_runner(path, old, new) for language in self.layout.languages)

    def _defined_only_by(self, side: Side, other: Side) -> set[str]:
        defined, mentioned = set(), set()
        for path in self.source:
            defined |= side.product_names(path)
            mentioned |= self.words(path, other.product_text(path))
        return defined - mentioned

    def _test_side(self, tests: Entries, code: Entries) -> Edits:
        """The edits that give the tree `code` the tests of the tree `tests`."""
        edits: Edits = {}
        for path in self.changed:
            if self.layout.is_test_side(path) and not self.layout.manifest_owner(path):
                edits[path] = tests.get(path)
            elif self.layout.is_code(path) and path in code:
                syntax = self.syntax(path)
                ours, theirs = self.text(code, path), self.text(tests, path)
                if syntax.inline_tests(ours) != syntax.inline_tests(theirs):
                    edits[path] = encode(syntax.with_tests_of(ours, theirs))
        return edits

    def _manifest_with_old_harness(self, path: str) -> str | None:
        """A manifest names the dependencies, which belong to the code, and the tests to run, which do not."""
        owner = self.layout.manifest_owner(path)
        if owner is None:
            return None
        old, new = self.text(self.change.old, path), self.text(self.change.new, path)
        if not old or not new:
            return None
        mixed = owner.with_old_harness(path, old, new, self.change.new.__contains__)
        return None if mixed == new else mixed
