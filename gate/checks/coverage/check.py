"""Whether the suite executes the changed lines."""

from gate.checks.context import Context
from gate.checks.integrity import check as integrity
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult


def cache_key(context: Context) -> str | None:
    return integrity.cache_key(context) if context.policy.coverage.enabled else None


def run(context: Context) -> CheckResult:
    if not context.policy.coverage.enabled:
        return CheckResult.skipped("the policy turns it off")
    if result := unless_suites_pass(context):
        return result
    from gate.checks.coverage.measure import measure

    trials = [context.lab.full_run(suite) for suite in context.bench.suites]
    return measure(context.changed_lines, trials, context.policy.coverage)


def unless_suites_pass(context: Context) -> CheckResult | None:
    """The reason to measure nothing, if there is one."""
    if reason := integrity.why_skipped(context):
        return CheckResult.skipped(reason)
    is_already_reported = bool(context.lab.attempted)
    if context.lab.suites_pass():
        return None
    if is_already_reported:
        return CheckResult(summary="the suite did not pass", ran=False, is_provisional=True)
    raise CannotVerify("The suite does not pass, so nothing was measured.", "See what `tests` reports.")
