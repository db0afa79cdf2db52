"""Whether the tests notice a fault in the changed lines."""

from gate.checks.interface import Check, CheckInput
from gate.checks.tests.comparing import comparison_key, unless_suites_pass
from gate.core.findings import CheckResult
from gate.core.policy import MutationPolicy
from gate.core.rules import BUILT_IN_RULES


class Mutation(Check[MutationPolicy]):
    name = "mutation"
    rules = BUILT_IN_RULES[name]
    settings_type = MutationPolicy
    after = ("tests", "integrity", "coverage")
    runs_project_code = True
    runs_suite = True

    def prepare(self, given: CheckInput[MutationPolicy]) -> None:
        """A mutant is tried only on the tests that reach its line, so the suite's run must tell them apart."""
        context = given.context
        if self._is_wanted(given):
            context.suites.watch(lambda: context.changed_lines.statements(), per_test=True)

    def cache_key(self, given: CheckInput[MutationPolicy]) -> str | None:
        return comparison_key(given.context) if self._is_wanted(given) else None

    def run(self, given: CheckInput[MutationPolicy]) -> CheckResult:
        if not self._is_wanted(given):
            return CheckResult.skipped("opt in with `mutation.enabled`")
        if result := unless_suites_pass(given):
            return result
        from gate.checks.mutation.survivors import mutate

        return mutate(given.context.suites, given.context.changed_lines, given.settings)

    def _is_wanted(self, given: CheckInput[MutationPolicy]) -> bool:
        return given.settings.enabled or self.name in given.context.chosen.only
