"""Source that is fitted to a test: a failing test now passes, and the inputs around it behave as they did."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from gate.checks.behaviour.nearby.fit_signs import FEWEST_NEIGHBOURS, Judge, NewConstants
from gate.checks.behaviour.nearby.neighbours import neighbourhoods
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial, Trials
from gate.checks.behaviour.nearby.wording import describe, place_of
from gate.checks.context import RunContext
from gate.checks.integrity.special_cases import NEXT
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.calls.source import Source
from gate.projects.results import Selection, file_of

_MOST_CALLS = 6


class Suspect(NamedTuple):
    test: str
    trial: Trial
    why: str
    is_conclusive: bool
    unchanged: Trial
    """A neighbour that behaves as it did."""


def find_suspects(trials: Trials, targets: Targets, recorded: list[tuple[str, Trial]], task: str) -> list[Suspect]:
    """`recorded` are the tests' own calls, each after its test's id."""
    constants = NewConstants(targets, task)
    old_files = targets.layout.old
    differing = [(test, each) for test, each in recorded if each.difference and file_of(test) in old_files]
    tested = {trial.call for _, trial in recorded}
    suspects = []
    for test, trial in differing[:_MOST_CALLS] if constants.new else ():
        around = neighbourhoods(trials, trial.call, constants.steps, tested)
        judge = Judge(trial, around, constants)
        for each in around:
            unchanged = [other for _, other in each.tried if not other.difference]
            verdict = judge.verdict(each) if len(unchanged) >= FEWEST_NEIGHBOURS else None
            if verdict:
                suspects.append(Suspect(test, trial, *verdict, unchanged[0]))
    return sorted(suspects, key=lambda suspect: not suspect.is_conclusive)


def fitted_source(context: RunContext, targets: Targets, suspects: list[Suspect]) -> Iterator[Finding]:
    """Only a test that the base already had, and fails, can have been fitted to."""
    failing = _failing_on_the_base(context, targets, {suspect.test for suspect in suspects}) if suspects else {}
    for suspect in suspects:
        if test := failing.get(suspect.test):
            call, neighbour = (Source(each.call, targets.replayer).brief for each in (suspect.trial, suspect.unchanged))
            message = (
                f"{test} now passes, but {suspect.why}.\n"
                f"Its `{call}` was {describe(suspect.trial.before)}, and is now {describe(suspect.trial.after)}.\n"
                f"`{neighbour}` is still {describe(suspect.unchanged.after)}."
            )
            path, line = place_of(suspect.trial, targets)
            if suspect.is_conclusive:
                yield Finding.of("source-fits-tests", message, NEXT, path=path, line=line)
            else:
                yield Finding.of("suspect-source", message, "Check that this is a real rule.", path=path, line=line)
            return


def _failing_on_the_base(context: RunContext, targets: Targets, tests: set[str]) -> dict[str, str]:
    """A seed may name only its test's file. Each gets the id of a test that fails there, and passes now."""
    suite, runner = targets.layout.suite, context.suites
    now = runner.full_run(suite).result
    with suppress(CannotVerify):
        before = runner.run(suite, targets.layout.old_tree, Selection.of(sorted(tests)), "behaviour-on-base").result
        if before and now:
            mended = [test.id for test in before.with_outcome("failed") if now.outcome(test.id) == "passed"]
            return {name: test for test in mended for name in (test, file_of(test))}
    return {}
