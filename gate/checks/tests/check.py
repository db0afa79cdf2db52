"""The whole suite, on exactly the subject."""

from fnmatch import fnmatchcase

from gate.checks.context import Context
from gate.core.digest import digest
from gate.core.findings import CheckResult


def cache_key(context: Context) -> str | None:
    if why_no_tests(context):
        return None
    return digest(context.change.tree, context.bench.suites_fingerprint)


def run(context: Context) -> CheckResult:
    if reason := why_no_tests(context):
        return CheckResult.skipped(reason)
    from gate.checks.tests.suites import check_suites

    return check_suites(context)


def why_no_tests(context: Context) -> str | None:
    policy = context.policy.tests
    if not policy.enabled:
        return "the policy declares no tests"
    branch = (context.change.ref or "").removeprefix("refs/heads/")
    if branch and any(fnmatchcase(branch, pattern) for pattern in policy.skip_branches):
        return f"the policy declares no tests on {branch}"
    return None
