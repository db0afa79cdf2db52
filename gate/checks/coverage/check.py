"""Whether the suite executes the changed lines."""

from gate.checks.interface import Check, CheckInput
from gate.checks.tests.comparing import comparison_key, unless_suites_pass
from gate.core.findings import CheckResult
from gate.core.policy import CoveragePolicy
from gate.core.rules import BUILT_IN_RULES


class Coverage(Check[CoveragePolicy]):
    name = "coverage"
    rules = BUILT_IN_RULES[name]
    settings_type = CoveragePolicy
    after = ("tests", "integrity")
    runs_project_code = True
    runs_suite = True

    def prepare(self, given: CheckInput[CoveragePolicy]) -> None:
        """The suite runs only once, so it must know beforehand what to measure."""
        context = given.context
        if given.settings.enabled:
            context.suites.watch(lambda: context.changed_lines.statements(), per_test=False)

    def cache_key(self, given: CheckInput[CoveragePolicy]) -> str | None:
        return comparison_key(given.context) if given.settings.enabled else None

    def run(self, given: CheckInput[CoveragePolicy]) -> CheckResult:
        if not given.settings.enabled:
            return CheckResult.skipped("the policy turns it off")
        if result := unless_suites_pass(given):
            return result
        from gate.checks.coverage.measure import measure

        runner = given.context.suites
        touched = [suite for suite in runner.suites if not runner.passes.is_untouched(suite)]
        runs = list(map(runner.fresh_run if given.settings.report else runner.full_run, touched))
        return measure(given.context.changed_lines, runs, given.settings, is_whole=touched == runner.suites)
