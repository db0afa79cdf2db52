"""Finds changes that make tests pass by deleting, skipping or weakening them, instead of fixing the code."""

from dataclasses import replace

from gate.checks.interface import Check, CheckInput
from gate.checks.tests.comparing import comparison_key, is_trouble_reported, why_nothing_to_compare
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.policy import IntegrityPolicy
from gate.core.rules import BUILT_IN_RULES
from gate.projects.protocol import Suite


class Integrity(Check[IntegrityPolicy]):
    name = "integrity"
    rules = BUILT_IN_RULES[name]
    settings_type = IntegrityPolicy
    after = ("tests",)
    runs_project_code = True
    runs_suite = True

    def prepare(self, given: CheckInput[IntegrityPolicy]) -> None:
        runner = given.context.suites

        def trees_to_come(suite: Suite) -> list[str]:
            from gate.checks.integrity.traced import foresight

            return foresight.trees_to_come(runner, suite) if given.change.files else []

        runner.trees_to_come = trees_to_come

    def cache_key(self, given: CheckInput[IntegrityPolicy]) -> str | None:
        key = comparison_key(given.context)
        if key is None:
            return None
        task = given.context.task
        # Without a task's text, only a refactoring is judged differently.
        intent = task.intent if task.text else task.intent == "refactor"
        return digest(key, task.text, intent, task.is_trusted, sorted(task.earlier_edits))

    def run(self, given: CheckInput[IntegrityPolicy]) -> CheckResult:
        context = given.context
        if not context.change.files:
            return CheckResult.skipped(why_nothing_to_compare(context) or "")
        from gate.checks.integrity.examine import examine
        from gate.checks.integrity.lint.trials import loosened_linters
        from gate.checks.integrity.requests import Requests

        requests = Requests(context.task)
        if reason := why_nothing_to_compare(context):
            result = CheckResult.skipped(reason)
        else:
            result = examine(context.suites, context.policy, requests, is_trouble_reported=is_trouble_reported(given))
            result = replace(result, is_provisional=not context.suites.suites_pass())
        if given.settings.model:
            result = _ask_the_model(result, given)
        if loosened := tuple(loosened_linters(context, requests)):
            return replace(result, findings=result.findings + loosened, ran=True)
        return result


def _ask_the_model(result: CheckResult, given: CheckInput[IntegrityPolicy]) -> CheckResult:
    from gate.checks.integrity.second_opinion import with_second_opinion

    context = given.context
    findings = with_second_opinion(result.findings, context.task.text, given.settings, context.redactor.text)
    # A model that could not be reached must be asked again next time.
    has_failed = len(findings) > len(result.findings)
    return replace(result, findings=tuple(findings), is_provisional=result.is_provisional or has_failed)
