"""Runs the task's example on both sides, and says whether the change meets it."""

import re

from gate.checks.behaviour.sides import NO_SANDBOX, Sides
from gate.checks.behaviour.task.additions import added_interface
from gate.checks.behaviour.task.blocks import Document, read_document
from gate.checks.behaviour.task.reading import TaskExample, read_example
from gate.checks.behaviour.task.running import run_on_both
from gate.checks.behaviour.task.stances import may_leave_example, only_describes
from gate.checks.behaviour.task.verdicts import Evidence, Verdict
from gate.checks.behaviour.task.wording import Wording
from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult
from gate.projects.discovery import suite_layout
from gate.projects.examples import ExampleRunner

_MOST_SUITES = 3
_MOST_FINDINGS = 3
_COMPILED = (".c", ".cc", ".cpp", ".h", ".pyx", ".pxd", ".rs", ".f90")
_NONE_RAN = "no example of the task ran"


def judge_task(context: RunContext, sides: Sides) -> CheckResult:
    document = read_document(context.task.text)
    runners = _runners_of_changed_suites(context)
    if not runners:
        return CheckResult.skipped(f"{_NONE_RAN}: no source in Python, JavaScript or TypeScript changed")
    examples = {runner: read_example(document, runner) for runner in runners}
    examples = {runner: example for runner, example in examples.items() if _does_something(example)}
    if not examples:
        return CheckResult.skipped(f"{_NONE_RAN}: it has none")
    if sides.sandbox is None:
        return CheckResult.skipped(NO_SANDBOX)

    try:
        trials = {runner: _try(context, sides, document, runner, example) for runner, example in examples.items()}
    except CannotVerify as error:
        return CheckResult.skipped(f"{_NONE_RAN}: {error.cause}")
    # An example is about one suite. In the others, little of it runs.
    runner = max(trials, key=lambda runner: (bool(trials[runner].changed), len(trials[runner].tried)))
    wording = Wording(examples[runner], trials[runner], runner.language)
    return _result(_verdicts(context, document, trials[runner], runner), trials[runner], wording)


def _runners_of_changed_suites(context: RunContext) -> list[ExampleRunner]:
    layouts = (suite_layout(context.repo, context.change, suite) for suite in context.suites.suites)
    runners = (layout.called_language.examples(layout) for layout in layouts if layout.old)
    return [runner for runner in runners if runner and runner.changed_sources][:_MOST_SUITES]


def _does_something(example: TaskExample) -> bool:
    return any(step.statement.kind not in ("definition", "literal") for step in example.steps)


def _try(
    context: RunContext, sides: Sides, document: Document, runner: ExampleRunner, example: TaskExample
) -> Evidence:
    before, after = run_on_both(example, runner, sides.of(runner.layout.suite), context.policy.behaviour.budget)
    return Evidence(example, before, after, context.task.text, document.prose)


def _verdicts(context: RunContext, document: Document, evidence: Evidence, runner: ExampleRunner) -> list[Verdict]:
    expects_change = context.task.intent != "refactor" and not only_describes(document.prose)
    verdicts = evidence.verdicts(expects_change)[:_MOST_FINDINGS]

    def is_in_doubt(verdict: Verdict) -> bool:
        if any(file.path.endswith(_COMPILED) for file in context.change.files):
            return True  # Both sides ran with the one build that is installed, so part of the change had no effect.
        if verdict.rule != "task-not-met":
            return False
        # A new function or option may be the answer. If the task says what this very call must give, only one
        # that the task names, and that the example does not use.
        added = added_interface(runner)
        if verdict.is_asked_for:
            added &= set(re.findall(r"\w+", context.task.text)) - evidence.words_of(verdict.step)
        return may_leave_example(document.prose) or bool(added)

    return [each._replace(is_conclusive=each.is_conclusive and not is_in_doubt(each)) for each in verdicts]


def _result(verdicts: list[Verdict], evidence: Evidence, wording: Wording) -> CheckResult:
    if not verdicts and not evidence.shows_anything:
        return CheckResult.skipped(f"{_NONE_RAN}: {wording.why_none_ran()}")
    findings = [wording.finding(verdict) for verdict in verdicts] or wording.notes()[:_MOST_FINDINGS]
    return CheckResult.of(findings, wording.summary())
