"""The whole suite, on exactly the subject."""

from fnmatch import fnmatchcase

from gate.checks.context import RunContext
from gate.checks.interface import Check, CheckInput
from gate.core.change import Change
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
        if why_no_tests(given.context) or given.context.quick:
            return None
        change = given.change
        inputs: list[object] = [change.tree, given.context.suites.fingerprint]
        if _has_target_moved(change):
            inputs += [change.base, change.start]
        if given.settings.known_failures:
            inputs.append(change.before)  # They are excused only as they fail there.
        return digest(*inputs)

    def run(self, given: CheckInput[TestsPolicy]) -> CheckResult:
        if reason := why_no_tests(given.context):
            return CheckResult.skipped(reason)
        from gate.checks.tests.suites import check_suites

        if given.context.quick:
            from gate.checks.tests.quick import run_affected

            return check_suites(given.context, run_affected)
        result = check_suites(given.context)
        if not _has_target_moved(given.change):
            return result
        from gate.checks.tests.merged import with_the_merge

        return with_the_merge(given.context, result)


def _has_target_moved(change: Change) -> bool:
    """A tag is never merged."""
    is_branch = change.ref is None or change.ref.startswith("refs/heads/")
    return is_branch and change.base not in (None, change.start) and not change.is_base_private


def why_no_tests(context: RunContext) -> str | None:
    policy = context.policy.tests
    if not policy.enabled:
        return "the policy declares no tests"
    branch = (context.change.ref or "").removeprefix("refs/heads/")
    if branch and any(fnmatchcase(branch, pattern) for pattern in policy.skip_branches):
        return f"the policy declares no tests on {branch}"
    return None
