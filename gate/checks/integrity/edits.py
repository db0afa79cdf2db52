"""Finds the edit that made a test pass: in the test, in a helper, or in its fixtures and snapshots."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.facts import Edit
from gate.checks.integrity.hunks import Hunk, hunks_around_tests, likeliest
from gate.checks.integrity.stated_values import values_in
from gate.checks.integrity.weakening import AssertionEdit, any_weakening, edit_at
from gate.projects.reading.model import SourceFunction
from gate.projects.results import TestResult, file_of

_SHOWN_ROWS = 4


class Edits:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._old, self._new = comparison.old, comparison.new

    def of_passing(self, name: str) -> Edit | None:
        """Only a weakening, for a test that passes in both versions."""
        old, new = self._old.test(name), self._new.test(name)
        found = any_weakening(old, new) if old and new and old.code != new.code else None
        return _with_assertion(Edit(file_of(name)), file_of(name), found) if found else None

    def of_failing(self, name: str, successor: str, failure: TestResult | None) -> Edit:
        """With no failure, the old version does not load, and only the two texts can be compared."""
        old, new = self._old.test(name), self._new.test(successor)
        edit = Edit(file_of(successor), new.line if new else None)
        if old and new and old.code != new.code:
            edit = self._of_code(edit, old, new)
        elif failure:
            edit = self._of_surroundings(edit, name, failure)

        found = []
        if failure:
            found = list(self._on_the_way(name, successor, failure))
        elif old and new:
            found = list(_weakenings([(edit.path, old, new)]))
        weakened = [(path, item) for path, item in found if item.weakening]
        return _with_assertion(edit, *(weakened or found)[0]) if found else edit

    def _of_code(self, edit: Edit, old: SourceFunction, new: SourceFunction) -> Edit:
        before, now = values_in(old.literals), values_in(new.literals)
        expected_before, expected_now = values_in(old.expected), values_in(new.expected)
        # A message or a snapshot may hold the name of a class that was only renamed.
        renamed = set(values_in(self._comparison.renamed_words))
        is_replaced = bool(set(expected_now - expected_before) - renamed)
        return replace(
            edit,
            rows=_side_by_side(old.text.splitlines(), new.text.splitlines()),
            old_values=frozenset(before - now),
            new_values=frozenset(now - before),
            old_expected=frozenset(set(expected_before - expected_now) - renamed if is_replaced else ()),
            new_names=frozenset(new.words - old.words),
        )

    def _of_surroundings(self, edit: Edit, name: str, failure: TestResult) -> Edit:
        test = self._old.test(name)
        hunks = likeliest(self._hunks, name, test.text if test else "", failure)
        if not hunks:
            return edit
        old, new = [row for hunk in hunks for row in hunk.old], [row for hunk in hunks for row in hunk.new]
        before, now = values_in(old), values_in(new)
        is_there = hunks[0].path in self._new.entries
        return Edit(
            path=hunks[0].path,
            line=hunks[0].line if is_there else None,
            rows=_side_by_side(old, new),
            is_of_data=not self._comparison.change.layout.is_code(hunks[0].path),
            old_values=frozenset(before - now),
            new_values=frozenset(now - before),
            new_names=frozenset(now - before),
        )

    def _on_the_way(self, name: str, successor: str, failure: TestResult) -> Iterator[tuple[str, AssertionEdit]]:
        """What became of the assertions that the failure came through, the deepest first."""
        own, own_now = self._old.test(name), self._new.test(successor)
        frames = failure.frames or self._frames_from_message(name, failure)
        for path, line in reversed(frames):
            if own and own_now and path == file_of(name) and line in own.lines:
                found = edit_at(own, own_now, line)
                path = file_of(successor)
            else:
                found = self._in_helper(path, line)
            if found:
                yield path, found
        if failure.frames or not (own and own_now):
            return

        # The runner has not said which way the failure came.
        if not any(path == file_of(name) and line in own.lines for path, line in frames):
            yield from _weakenings([(file_of(successor), own, own_now)])
        yield from _weakenings(self._edited_helpers(own))

    def _frames_from_message(self, name: str, failure: TestResult) -> list[tuple[str, int]]:
        """A failure's message starts with its line of source. The line's number is that in a tree of mixed files."""
        path = failure.path or file_of(name)
        quoted = failure.message.partition("\n")[0].strip()
        rows = self._old.text(path).split("\n")
        lines = [number for number, row in enumerate(rows, 1) if quoted and row.strip() == quoted]
        own = self._old.test(name)
        if failure.line in lines:
            return [(path, failure.line)]
        return [(path, line) for line in lines if own and line in own.lines]

    def _in_helper(self, path: str, line: int) -> AssertionEdit | None:
        if path not in self._comparison.change.changed_tests:
            return None
        old_file, new_file = self._old.file(path), self._new.file(path)
        # A test can be another's helper, through inheritance.
        for olds, news in ((old_file.helpers, new_file.helpers), (old_file.tests, new_file.tests)):
            for name, old in olds.items():
                if line in old.lines and name in news:
                    return edit_at(old, news[name], line)
        return None

    def _edited_helpers(self, test: SourceFunction) -> Iterator[tuple[str, SourceFunction, SourceFunction]]:
        for path in self._test_code:
            now = self._new.file(path).helpers
            for name, old in self._old.file(path).helpers.items():
                if name in test.words and name in now and old.assertions:
                    yield path, old, now[name]

    @cached_property
    def _test_code(self) -> list[str]:
        change = self._comparison.change
        return [path for path in change.changed_test_holders if change.layout.is_code(path)]

    @cached_property
    def _hunks(self) -> list[Hunk]:
        return hunks_around_tests(self._comparison.change)


def _weakenings(versions: Iterable[tuple[str, SourceFunction, SourceFunction]]) -> Iterator[tuple[str, AssertionEdit]]:
    """Each function is given as its path, its old version and its new one."""
    for path, old, new in versions:
        if found := any_weakening(old, new):
            yield path, found


def _with_assertion(edit: Edit, path: str, found: AssertionEdit) -> Edit:
    rows = (f"old: {found.old}", f"new: {found.new or '(nothing)'}") if found.old else edit.rows
    if found.old == found.new:  # What changed is a value that it names, or the way to it.
        rows = edit.rows or rows
    return replace(edit, path=path, line=found.line, rows=rows, weakening=found.weakening, is_of_assertion=True)


def _side_by_side(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    before, now = Counter(row.strip() for row in old), Counter(row.strip() for row in new)
    if before != now:  # Otherwise only their order changed, and that is what to show.
        before, now = before - now, now - before
    removed = [f"old: {row}" for row in before if row]
    added = [f"new: {row}" for row in now if row]
    return *removed[:_SHOWN_ROWS], *added[:_SHOWN_ROWS]
