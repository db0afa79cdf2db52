"""The edits to fixtures, helpers and snapshots. A test may pass through one with no edit of its own."""

import posixpath
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from gate.checks.integrity.sides import Side
from gate.checks.integrity.suite_change import SuiteChange
from gate.projects.results import TestResult, file_of

_MOST_ROWS = 5000
_MOST_HUNKS = 500


class Hunk(NamedTuple):
    """Changed lines of a test-side file, outside any test."""

    path: str
    line: int
    heading: str
    """The last line above it that is not indented. In a file of snapshots, that names the test."""
    old: list[str]
    new: list[str]


def hunks_around_tests(change: SuiteChange) -> list[Hunk]:
    hunks = (hunk for path in change.changed_test_holders for hunk in _hunks_in(change, path))
    return list(islice(hunks, _MOST_HUNKS))


def likeliest(hunks: list[Hunk], name: str, test_text: str, failure: TestResult) -> list[Hunk]:
    """Those of one file that have the most to do with this test's failure."""
    scores = [_relevance(hunk, name, test_text, failure) for hunk in hunks]
    top_score = max(scores, default=0)
    best = [hunk for hunk, score in zip(hunks, scores, strict=True) if score == top_score]
    return [hunk for hunk in best if hunk.path == best[0].path]


def _hunks_in(change: SuiteChange, path: str) -> Iterator[Hunk]:
    old = list(_outside_tests(change, change.old_side, path).values())
    numbered = _outside_tests(change, change.new_side, path)
    new, lines = list(numbered.values()), list(numbered) or [1]
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            heading = next(filter(_is_heading, reversed(old[: old_start + 1])), "")
            line = lines[min(start, len(lines) - 1)]
            yield Hunk(path, line, heading, old[old_start:old_end], new[start:end])


def _outside_tests(change: SuiteChange, side: Side, path: str) -> dict[int, str]:
    """By their numbers."""
    text = side.text(path)
    if "\0" in text:
        return {}
    rows = dict(enumerate(text.splitlines()[:_MOST_ROWS], 1))
    if not change.layout.is_test_side(path):
        inline = set("\n".join(side.syntax(path).inline_tests(text)).splitlines())
        rows = {line: row for line, row in rows.items() if row in inline}
    in_tests = {line for test in side.file(path).tests.values() for line in test.lines}
    return {line: row for line, row in rows.items() if row.strip() and line not in in_tests}


def _is_heading(row: str) -> bool:
    return row[:1].isalpha() or row.startswith("# name")


def _relevance(hunk: Hunk, name: str, test_text: str, failure: TestResult) -> int:
    title, own_file = name.rpartition("::")[2], file_of(name)
    is_named_for_the_test = title in hunk.heading or title in posixpath.basename(hunk.path)
    is_named_by_the_test = hunk.path != own_file and _stem(hunk.path) in test_text
    rows = (row.strip() for row in (*hunk.old, *hunk.new))
    is_in_the_failure = any(len(row) > 3 and row in failure.message for row in rows)
    is_beside_the_test = _stem(hunk.path) == _stem(own_file)
    return 4 * is_named_for_the_test + 4 * is_named_by_the_test + 2 * is_in_the_failure + is_beside_the_test


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
