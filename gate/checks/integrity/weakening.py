"""How an assertion fared between two versions of a function."""

from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from gate.checks.integrity.facts import CANNOT_FAIL
from gate.projects.reading.model import Assertion, SourceFunction, Strength


class AssertionEdit(NamedTuple):
    old: str
    new: str
    line: int
    """In the new version."""
    weakening: str | None
    """How, or None where only the expectation changed."""


def edit_at(old: SourceFunction, new: SourceFunction, failing_line: int) -> AssertionEdit | None:
    """What became of the assertion that fails on that line of `old`. None if it is intact, or there is none."""
    lost, gained = _difference(old, new)
    failing = [item for item in lost if failing_line in item.lines]
    # An assertion inside another, such as one in a `raises` block, is the one that failed.
    innermost = min((len(item.lines) for item in failing), default=0)
    edits = [_edit(item, gained, new) for item in failing if len(item.lines) == innermost]
    if not edits and new.swallowing_blocks > old.swallowing_blocks:
        return AssertionEdit("", "", new.line, "its errors are now swallowed")
    return next((edit for edit in edits if edit.weakening), edits[0] if edits else None)


def any_weakening(old: SourceFunction, new: SourceFunction) -> AssertionEdit | None:
    """Where no failure points to one assertion, the only sign is that the function checks less on the whole."""
    lost, gained = _difference(old, new)
    if len(gained) < len(lost) and new.calls - old.calls:
        return None  # They may have moved into a helper.
    if any(item.expects_error for item in gained):  # `raises` does the work of `try`, `except` and `assert False`.
        lost = [item for item in lost if not item.is_constant]
    edits = (_edit(item, gained, new) for item in lost)
    return next((edit for edit in edits if edit.weakening), None)


def why_it_cannot_fail(test: SourceFunction) -> str | None:
    """A test that only checks that a call does not raise can fail."""
    if test.has_hidden_checks:
        return None
    found = test.assertions
    if not all(item.strength == Strength.NONE for item in found) and not test.touches_nothing:
        return None
    if test.touches_nothing:
        if found:
            return "it asserts only constants"
        return None if test.has_fixtures else "it does nothing"
    if found and test.swallowing_blocks:
        return "it swallows its own failures"
    return None if all(item.is_constant for item in found) else "none of its assertions can fail"


def _difference(old: SourceFunction, new: SourceFunction) -> tuple[list[Assertion], list[Assertion]]:
    surplus = Counter(item.key for item in old.assertions)
    surplus.subtract(item.key for item in new.assertions)
    lost = [item for item in old.assertions if surplus[item.key] > 0]
    gained = [item for item in new.assertions if surplus[item.key] < 0]
    return lost, gained


def _edit(lost: Assertion, gained: list[Assertion], new: SourceFunction) -> AssertionEdit:
    if not gained:
        return AssertionEdit(lost.text, "", new.line, "the assertion was removed")
    successor = max(gained, key=lambda item: SequenceMatcher(None, lost.text[:300], item.text[:300]).ratio())
    return AssertionEdit(lost.text, successor.text, successor.lines.start, _how_weaker(lost, successor))


def _how_weaker(old: Assertion, new: Assertion) -> str | None:
    if new.strength == Strength.NONE < old.strength:
        return CANNOT_FAIL
    if len(new.guards) > len(old.guards):
        return "the assertion is now conditional"
    if old.expects_error != new.expects_error:
        return "any error now passes" if new.expects_error and new.strength == Strength.VAGUE else None
    if new.strength < old.strength:
        return "the assertion was loosened"
    if new.tolerance > old.tolerance:
        return "the tolerance was widened"
    if new.lossy_steps > old.lossy_steps:
        return "less of the result is compared"
    return "the bound was relaxed" if _is_relaxed(old, new) else None


def _is_relaxed(old: Assertion, new: Assertion) -> bool:
    if new.choices > old.choices > 0:
        return True
    if old.bound is None or new.bound is None or old.bound.is_upper != new.bound.is_upper:
        return False
    return new.bound.value > old.bound.value if old.bound.is_upper else new.bound.value < old.bound.value
