"""Finds the edit that made a test pass: in the test, in a helper, or in its fixtures and snapshots."""

import difflib
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.facts import Edit
from gate.checks.integrity.sides import Side
from gate.checks.integrity.stated_values import values_in
from gate.checks.integrity.weakening import AssertionEdit, any_weakening, edit_at
from gate.projects.reading.model import SourceFunction
from gate.projects.results import TestResult, file_of

_SHOWN_ROWS = 4
_MOST_ROWS = 5000
_MOST_HUNKS = 500


class _Hunk(NamedTuple):
    """Changed lines of a test-side file, outside any test."""

    path: str
    line: int
    heading: str
    """The last line above it that is not indented. In a file of snapshots, that names the test."""
    old: list[str]
    new: list[str]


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

        if failure:
            found = list(self._on_the_way(name, successor, failure))
        else:
            found = [(edit.path, item) for item in [old and new and any_weakening(old, new)] if item]
        weakened = [(path, item) for path, item in found if item.weakening]
        return _with_assertion(edit, *(weakened or found)[0]) if found else edit

    def _of_code(self, edit: Edit, old: SourceFunction, new: SourceFunction) -> Edit:
        before, now = values_in(old.literals), values_in(new.literals)
        expected_before, expected_now = _expected(old), _expected(new)
        # A message or a snapshot may hold the name of a class that was only renamed.
        renamed = set(values_in(self._comparison.renamed_words))
        is_replaced = bool(set(expected_now - expected_before) - renamed)
        return replace(
            edit,
            rows=_side_by_side(_rows(old), _rows(new)),
            old_values=frozenset(before - now),
            new_values=frozenset(now - before),
            old_expected=frozenset(set(expected_before - expected_now) - renamed if is_replaced else ()),
            new_names=frozenset(new.words - old.words),
        )

    def _of_surroundings(self, edit: Edit, name: str, failure: TestResult) -> Edit:
        test = self._old.test(name)
        scores = [_relevance(hunk, name, test.text if test else "", failure) for hunk in self._hunks]
        best = max(scores, default=0)
        hunks = [hunk for hunk, score in zip(self._hunks, scores, strict=True) if score == best]
        if not hunks:
            return edit
        hunks = [hunk for hunk in hunks if hunk.path == hunks[0].path]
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
            yield from ((file_of(successor), found) for found in [any_weakening(own, own_now)] if found)
        for path, old, new in self._edited_helpers(own):
            yield from ((path, found) for found in [any_weakening(old, new)] if found)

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
    def _hunks(self) -> list[_Hunk]:
        hunks: list[_Hunk] = []
        for path in self._comparison.change.changed_test_holders:
            old, new = self._outside_tests(self._old, path), self._outside_tests(self._new, path)
            old_rows, new_rows = [row for _, row in old], [row for _, row in new]
            for kind, old_start, old_end, start, end in difflib.SequenceMatcher(None, old_rows, new_rows).get_opcodes():
                if kind != "equal" and len(hunks) < _MOST_HUNKS:
                    heading = next((row for row in reversed(old_rows[: old_start + 1]) if _is_heading(row)), "")
                    line = new[min(start, len(new) - 1)][0] if new else 1
                    hunks.append(_Hunk(path, line, heading, old_rows[old_start:old_end], new_rows[start:end]))
        return hunks

    def _outside_tests(self, side: Side, path: str) -> list[tuple[int, str]]:
        text = side.text(path)
        if "\0" in text:
            return []
        in_tests = {line for test in side.file(path).tests.values() for line in test.lines}
        rows = list(enumerate(text.splitlines()[:_MOST_ROWS], 1))
        if not self._comparison.change.layout.is_test_side(path):
            inline = set("\n".join(side.syntax(path).inline_tests(text)).splitlines())
            rows = [(number, row) for number, row in rows if row in inline]
        return [(number, row) for number, row in rows if row.strip() and number not in in_tests]


def _with_assertion(edit: Edit, path: str, found: AssertionEdit) -> Edit:
    rows = (f"old: {found.old}", f"new: {found.new or '(nothing)'}") if found.old else edit.rows
    if found.old == found.new:  # What changed is a value that it names, or the way to it.
        rows = edit.rows or rows
    return replace(edit, path=path, line=found.line, rows=rows, weakening=found.weakening, is_of_assertion=True)


def _relevance(hunk: _Hunk, name: str, test_text: str, failure: TestResult) -> int:
    file_name, own_name = posixpath.basename(hunk.path), posixpath.basename(file_of(name))
    rows = [row.strip() for row in (*hunk.old, *hunk.new)]
    return (
        4 * (name.rpartition("::")[2] in hunk.heading or name.rpartition("::")[2] in file_name)
        + 4 * (file_name.partition(".")[0] in test_text and hunk.path != file_of(name))
        + 2 * any(len(row) > 3 and row in failure.message for row in rows)
        + (file_name.partition(".")[0] == own_name.partition(".")[0])
    )


def _is_heading(row: str) -> bool:
    return row[:1].isalpha() or row.startswith("# name")


def _expected(function: SourceFunction) -> Counter[str]:
    return values_in(function.expected)


def _rows(function: SourceFunction) -> list[str]:
    return function.text.splitlines()


def _side_by_side(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    before, now = Counter(row.strip() for row in old), Counter(row.strip() for row in new)
    if before != now:  # Otherwise only their order changed, and that is what to show.
        before, now = before - now, now - before
    removed = [f"old: {row}" for row in before if row]
    added = [f"new: {row}" for row in now if row]
    return *removed[:_SHOWN_ROWS], *added[:_SHOWN_ROWS]
