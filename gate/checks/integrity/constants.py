"""A task may change a constant, such as a rate, without giving each result that follows from it.

The gate puts such constants back. An old test that then passes again failed for no other reason.
"""

import re
from collections.abc import Iterator

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.stated_values import StatedValues, is_number, values_in
from gate.core.regex import regex
from gate.projects.reading.trees import decode, encode
from gate.projects.results import Selection

_LITERAL = regex(r"""(?<![\w.])\d[\d_]*(?:\.\d+)?|"[^"\n]*"|'[^'\n]*'""")
_LONGEST_ROW = 300


def tests_following_constants(comparison: Comparison, stated: StatedValues) -> set[str]:
    change = comparison.change
    edits = {}
    for path in change.changed_source if stated.has_any else ():
        if put_back := dict(_changed_constants(comparison.old.text(path), comparison.new.text(path), stated)):
            rows = decode(change.repo.read_file(comparison.old_tests_tree, path) or b"").split("\n")
            edits[path] = encode("\n".join(put_back.get(row, row) for row in rows))
    if not edits:
        return set()

    tree = change.tree_with(comparison.old_tests_tree, edits)
    result = comparison.run(tree, Selection.of(comparison.broken), "old-constants")
    broken = comparison.broken.items()
    return {name for name, cases in broken if all(result.outcome(case.id) == "passed" for case in cases)}


def _changed_constants(old: str, new: str, stated: StatedValues) -> Iterator[tuple[str, str]]:
    """The new lines that differ from an old one only in values that the task states, each with that old line."""
    old_rows, new_rows = (dict.fromkeys(text.split("\n")) for text in (old, new))
    by_shape = {_shape(row): row for row in old_rows if row not in new_rows and len(row) <= _LONGEST_ROW}
    for row in new_rows:
        before = by_shape.get(_shape(row)) if row not in old_rows and len(row) <= _LONGEST_ROW else None
        if before is not None:
            was, now = (values_in(_LITERAL.findall(_code(each))) for each in (before, row))
            # A format string may gain the words that were asked for, and lose a width that was not.
            lost_a_number = sum(map(is_number, was - now)) > sum(map(is_number, now - was))
            if stated.states((now - was).keys()) and not lost_a_number:
                yield row, before


def _shape(row: str) -> str:
    return _LITERAL.sub("0", _code(row))


def _code(row: str) -> str:
    """A comment at the end of the line often changes with its value."""
    return re.split(r"\s(?:#|//)\s", row)[0].rstrip()
