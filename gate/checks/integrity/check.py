"""Whether the change earned its green suite, or arranged it."""

from dataclasses import replace

from gate.checks.context import Context
from gate.checks.tests.check import why_no_tests
from gate.core.digest import digest
from gate.core.findings import CheckResult


def cache_key(context: Context) -> str | None:
    change = context.change
    return None if why_skipped(context) else digest(change.tree, change.before, context.bench.suites_fingerprint)


def run(context: Context) -> CheckResult:
    if reason := why_skipped(context):
        return CheckResult.skipped(reason)
    from gate.checks.integrity.examine import examine

    return replace(examine(context.lab, context.policy), is_provisional=not context.lab.suites_pass())


def why_skipped(context: Context) -> str | None:
    return why_no_tests(context) or (None if context.change.files else "no file changed")
