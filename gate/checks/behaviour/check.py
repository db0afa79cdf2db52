"""What the change does to the task's example, and to inputs near those of the tests."""

from gate.checks.interface import Check, CheckInput
from gate.checks.tests.comparing import comparison_key, why_nothing_to_compare
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.policy import BehaviourPolicy
from gate.core.rules import BUILT_IN_RULES


class Behaviour(Check[BehaviourPolicy]):
    name = "behaviour"
    rules = BUILT_IN_RULES[name]
    settings_type = BehaviourPolicy
    after = ("tests", "integrity")
    runs_project_code = True
    runs_suite = True

    def prepare(self, given: CheckInput[BehaviourPolicy]) -> None:
        """The suite runs only once, so it must know beforehand which calls to record."""
        context = given.context
        if given.settings.enabled and given.settings.nearby:
            context.suites.functions_to_record = lambda suite: context.behaviour.functions_to_record(suite)

    def cache_key(self, given: CheckInput[BehaviourPolicy]) -> str | None:
        key = comparison_key(given.context) if given.settings.enabled else None
        if key is None:
            return None
        from shutil import which

        task = given.context.task
        intent = None if task.intent == "feature" else task.intent  # A feature asks for nothing further.
        return digest(key, task.text, intent, task.is_trusted, which("bwrap"))

    def run(self, given: CheckInput[BehaviourPolicy]) -> CheckResult:
        if not given.settings.enabled:
            return CheckResult.skipped("the policy turns it off")
        if reason := why_nothing_to_compare(given.context):
            return CheckResult.skipped(reason)
        from gate.checks.behaviour.proof import prove_fix
        from gate.checks.behaviour.task.judging import judge_task

        context = given.context
        parts = [judge_task(context, context.behaviour.sides)] if context.task.text.strip() else []
        parts += [*context.behaviour.nearby_inputs(), prove_fix(context)]
        # `integrity` knows the plainest special cases by their shape, and one finding for each is enough.
        said = {(finding.rule, finding.path) for result in given.earlier.values() for finding in result.findings}
        return CheckResult(
            findings=tuple(each for part in parts for each in part.findings if (each.rule, each.path) not in said),
            summary="; ".join(dict.fromkeys(part.summary for part in parts if part.summary)) or "no task was given",
            ran=any(part.ran for part in parts),
            is_provisional=any(part.is_provisional for part in parts),
        )
