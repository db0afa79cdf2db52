"""Whether the tests notice a fault in the changed lines."""

from gate.checks.context import Context
from gate.checks.coverage.check import unless_suites_pass
from gate.checks.integrity import check as integrity
from gate.core.findings import CheckResult


def cache_key(context: Context) -> str | None:
    return integrity.cache_key(context) if context.wants_mutation else None


def run(context: Context) -> CheckResult:
    if not context.wants_mutation:
        return CheckResult.skipped("opt in with `mutation.enabled`")
    if result := unless_suites_pass(context):
        return result
    from gate.checks.mutation.survivors import mutate

    return mutate(context.lab, context.changed_lines, context.policy.mutation)
