"""Finds changes that make tests pass by deleting, skipping or weakening them, instead of fixing the code."""

from dataclasses import replace

from gate.checks.interface import Check, CheckInput
from gate.checks.tests.comparing import comparison_key, is_trouble_reported, why_nothing_to_compare
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.rules import BUILT_IN_RULES


class Integrity(Check[None]):
    name = "integrity"
    rules = BUILT_IN_RULES[name]
    after = ("tests",)
    runs_project_code = True
    runs_suite = True

    def cache_key(self, given: CheckInput[None]) -> str | None:
        key = comparison_key(given.context)
        task = given.context.task
        return key and digest(key, task.text, task.intent, task.is_trusted, sorted(task.earlier_edits))

    def run(self, given: CheckInput[None]) -> CheckResult:
        context = given.context
        if reason := why_nothing_to_compare(context):
            return CheckResult.skipped(reason)
        from gate.checks.integrity.examine import examine

        result = examine(context.suites, context.policy, context.task, is_trouble_reported=is_trouble_reported(given))
        return replace(result, is_provisional=not context.suites.suites_pass())
