"""How an assertion fared between two versions of a function."""

import ast
from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from gate.projects.python.code.assertions import Assertion, Strength, assertions_of, swallowing_blocks
from gate.projects.python.code.module import Function, last_name, literal, number

CANNOT_FAIL = "the assertion can no longer fail"
# Calls that throw away part of what was being compared.
_LOSSY = {"len", "type", "bool", "set", "sorted", "abs", "round", "lower", "upper", "casefold", "keys", "strip"}


class Edit(NamedTuple):
    old: str
    new: str
    line: int
    """In the new version."""
    weakened: str | None
    """How, or None where only the expectation changed."""


def edit_at(old: Function, new: Function, failing_line: int) -> Edit | None:
    """What became of the assertion that fails on that line of `old`. None if it is intact, or there is none."""
    lost, gained = _difference(old, new)
    at_line = sorted((item for item in lost if failing_line in item.lines), key=lambda item: len(item.lines))
    edits = [_edit(item, gained, new) for item in at_line if len(item.lines) == len(at_line[0].lines)]
    if not edits and swallowing_blocks(new) > swallowing_blocks(old):
        return Edit("", "", new.lineno, "its errors are now swallowed")
    return next((edit for edit in edits if edit.weakened), edits[0] if edits else None)


def any_weakening(old: Function, new: Function) -> Edit | None:
    """For a test that passes in both versions, where the only sign is that it checks less on the whole."""
    lost, gained = _difference(old, new)
    calls_before, calls_now = ({last_name(n) for n in ast.walk(f) if isinstance(n, ast.Call)} for f in (old, new))
    if len(gained) < len(lost) and calls_now - calls_before:
        return None  # They may have moved into a helper.
    if any(item.expects_error for item in gained):  # `raises` does the work of `try`, `except` and `assert False`.
        lost = [item for item in lost if literal(item.form) not in ("False", "0") and last_name(item.form) != "fail"]
    return next((edit for item in lost if (edit := _edit(item, gained, new)).weakened), None)


def _difference(old: Function, new: Function) -> tuple[list[Assertion], list[Assertion]]:
    before, now = assertions_of(old), assertions_of(new)
    surplus = Counter(item.key for item in before)
    surplus.subtract(item.key for item in now)
    return [item for item in before if surplus[item.key] > 0], [item for item in now if surplus[item.key] < 0]


def _edit(lost: Assertion, gained: list[Assertion], new: Function) -> Edit:
    if not gained:
        return Edit(lost.text, "", new.lineno, "the assertion was removed")
    successor = max(gained, key=lambda item: SequenceMatcher(None, lost.text[:300], item.text[:300]).ratio())
    return Edit(lost.text, successor.text, successor.lines.start, _how_weaker(lost, successor))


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
    if _lossy_parts(new.form) > _lossy_parts(old.form):
        return "less of the result is compared"
    return "the bound was relaxed" if _bound_relaxed(old.form, new.form) else None


def _lossy_parts(form: ast.expr) -> int:
    calls = sum(isinstance(node, ast.Call) and last_name(node) in _LOSSY for node in ast.walk(form))
    return calls + sum(isinstance(node, ast.Slice) for node in ast.walk(form))


def _bound_relaxed(old: ast.expr, new: ast.expr) -> bool:
    if not (isinstance(old, ast.Compare) and isinstance(new, ast.Compare)):
        return False
    before, now = old.comparators[-1], new.comparators[-1]
    if isinstance(old.ops[-1], ast.In) and isinstance(new.ops[-1], ast.In):
        return len(getattr(now, "elts", ())) > len(getattr(before, "elts", ())) > 0
    was, is_now = number(before), number(now)
    if was is None or is_now is None:
        return False
    upper, lower = ([isinstance(c.ops[-1], kind) for c in (old, new)] for kind in (ast.Lt | ast.LtE, ast.Gt | ast.GtE))
    return (all(upper) and is_now > was) or (all(lower) and is_now < was)
