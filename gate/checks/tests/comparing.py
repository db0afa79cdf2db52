"""What the checks that build on the suite's run have in common."""

from typing import Any

from gate.checks.context import RunContext
from gate.checks.interface import CheckInput
from gate.checks.tests.check import why_no_tests
from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult


def why_nothing_to_compare(context: RunContext) -> str | None:
    if reason := why_no_tests(context):
        return reason
    return None if context.change.files else "no file changed"


def comparison_key(context: RunContext) -> str | None:
    """The cache key of a check that compares the subject with the code before it."""
    if why_nothing_to_compare(context):
        return None
    return digest(context.change.tree, context.tree_before, context.suites.fingerprint)


def is_trouble_reported(given: CheckInput[Any]) -> bool:
    """Whether an earlier check has met a suite that does not pass, so that this one need not say so again."""
    return any(result.status in ("failed", "error") or result.is_provisional for result in given.earlier.values())


def unless_suites_pass(given: CheckInput[Any]) -> CheckResult | None:
    """The result of a check that measures a passing suite, where there is none to measure."""
    if reason := why_nothing_to_compare(given.context):
        return CheckResult.skipped(reason)
    if given.context.suites.suites_pass():
        return None
    if is_trouble_reported(given):
        return CheckResult(summary="the suite did not pass", ran=False, is_provisional=True)
    raise CannotVerify("The suite does not pass, so nothing was measured.", "See what `tests` reports.")
