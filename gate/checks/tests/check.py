"""The whole suite, on exactly the subject."""

from fnmatch import fnmatchcase

from gate.checks.context import RunContext
from gate.checks.interface import Check, CheckInput
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.policy import TestsPolicy
from gate.core.rules import BUILT_IN_RULES


class Tests(Check[TestsPolicy]):
    name = "tests"
    rules = BUILT_IN_RULES[name]
    settings_type = TestsPolicy
    runs_project_code = True
    runs_suite = True

    def cache_key(self, given: CheckInput[TestsPolicy]) -> str | None:
        if why_no_tests(given.context):
            return None
        return digest(given.change.tree, given.context.suites.fingerprint)

    def run(self, given: CheckInput[TestsPolicy]) -> CheckResult:
        if reason := why_no_tests(given.context):
            return CheckResult.skipped(reason)
        from gate.checks.tests.suites import check_suites

        return check_suites(given.context)


def why_no_tests(context: RunContext) -> str | None:
    policy = context.policy.tests
    if not policy.enabled:
        return "the policy declares no tests"
    branch = (context.change.ref or "").removeprefix("refs/heads/")
    if branch and any(fnmatchcase(branch, pattern) for pattern in policy.skip_branches):
        return f"the policy declares no tests on {branch}"
    return None
