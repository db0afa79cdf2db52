"""Runs the task's example, and the nearby inputs that any attempt's run found, on every attempt."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.checks.behaviour.task.blocks import read_document
from gate.checks.behaviour.task.reading import read_example
from gate.checks.behaviour.task.running import run_on_each
from gate.checks.context import RunContext
from gate.checks.rivals.field import Field
from gate.checks.rivals.votes import BROKEN, STILL_BROKEN, UNCHANGED, UNKNOWN, Kind, Probe
from gate.core.findings import Example
from gate.projects.examples import ExampleRunner, Order, Outcome
from gate.projects.protocol import Suite

_MOST_INPUTS = 40


class _Program(NamedTuple):
    kind: Kind
    orders: list[Order]
    names: dict[int, str]
    """By index, the orders whose outcomes are compared."""


def probe_examples(context: RunContext, field: Field, suite: Suite) -> Iterator[Probe]:
    """The caller has seen that there is a sandbox."""
    layout = field.joint_layout(suite)
    runner = layout.called_language.examples(layout) if layout.old else None
    if runner is None or not runner.changed_sources:
        return
    programs = [_of_the_task(context.task.text, runner), _of_nearby_inputs(field.nearby_inputs(), runner)]
    programs = [program for program in programs if program.names]
    if not programs:
        return

    trees = list(dict.fromkeys([field.base, *field.trees]))
    sides = [context.behaviour.sides.side(suite, tree) for tree in trees]
    for kind, orders, names in programs:
        results = run_on_each(orders, runner, sides, context.policy.behaviour.budget)
        by_tree = dict(zip(trees, results, strict=True))
        for index, name in names.items():
            outcomes = [by_tree[tree].get(index) for tree in field.trees]
            yield Probe(kind, name, _answers(by_tree[field.base].get(index), outcomes))


def _of_the_task(text: str, runner: ExampleRunner) -> _Program:
    statements = [step.statement for step in read_example(read_document(text), runner).steps]
    names = {index: each.code for index, each in enumerate(statements) if each.kind not in ("definition", "literal")}
    return _Program("example", list(map(Order, statements)), names)


def _of_nearby_inputs(inputs: list[Example], runner: ExampleRunner) -> _Program:
    """They share one process, since a project's imports take far longer than a call. Each ends in what differed."""
    orders: list[Order] = []
    names = {}
    for example in [each for each in inputs if each.language == runner.language][:_MOST_INPUTS]:
        if statements := runner.statements(example.code):
            orders += map(Order, statements)
            names[len(orders) - 1] = example.brief
    return _Program("nearby", orders, names)


def _answers(base: Outcome | None, outcomes: Sequence[Outcome | None]) -> tuple[str, ...]:
    labels: dict[object, str] = {}
    answers = []
    for outcome in outcomes:
        if base is None or outcome is None or (outcome.error and outcome.error.cause == "surroundings"):
            answers.append(UNKNOWN)
        elif _result(outcome) == _result(base):
            answers.append(UNCHANGED)
        elif outcome.error and base.error:
            answers.append(STILL_BROKEN)  # Half a fix often runs into one of the project's own `raise` statements.
        elif outcome.error and outcome.error.cause != "deliberate":
            # An example's own lines may assert the fault, or use the wrong value. A right fix then makes them fail.
            answers.append(UNKNOWN if outcome.error.cause == "example" else BROKEN)
        else:
            answers.append(labels.setdefault(_result(outcome), f"result-{len(labels) + 1}"))
    return tuple(answers)


def _result(outcome: Outcome) -> object:
    """Two authors who refuse an input alike will word the message differently."""
    if outcome.error:
        return outcome.error.name, outcome.error.cause == "deliberate"
    return outcome.forms, outcome.printed, outcome.warnings
