"""Tells a new failure from an old or a flaky one, by running the test again and on the base."""

from contextlib import suppress
from typing import Literal

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.results import Selection, SuiteResult, SuiteRun
from gate.projects.suite_runner import SuiteRunner

Cause = Literal["new", "new test", "already failing", "flaky"]
_MOST_TESTS = 50
_TIMED_OUT = regex(r"(?i)timed? ?out|deadline exceeded")


def triage(runner: SuiteRunner, run: SuiteRun) -> dict[str, Cause]:
    """By test id. A test that is left out could not be told, and counts as new."""
    if run.suite.ecosystem.is_opaque or run.result is None or run.status is None or run.obstacle:
        return {}
    change = runner.change
    failed = [test.id for test in run.result.with_outcome("failed")[:_MOST_TESTS]]
    again = _results(runner, run, change.tree, failed, "tests-again")
    causes: dict[str, Cause] = {name: "flaky" for name in failed if again.outcome(name) == "passed"}

    still_failing = [name for name in failed if name not in causes]
    if runner.repo.resolve(change.before, "tree") == change.tree:
        on_base = run.result
    else:
        on_base = _results(runner, run, change.before, still_failing, "tests-on-base")
    for name in still_failing:
        if on_base.outcome(name) == "failed":
            causes[name] = "already failing"
        elif on_base.outcome(name) == "passed":
            causes[name] = "new"
        elif on_base.finished and not on_base.collection_errors:
            causes[name] = "new test"

    # A busy machine can fail a test twice, and be idle again by the time that the base runs.
    slow = [
        name
        for name in still_failing
        if causes.get(name) == "new" and _TIMED_OUT.search(run.result.tests[name].message)
    ]
    once_more = _results(runner, run, change.tree, slow, "tests-again")
    return causes | {name: "flaky" for name in slow if once_more.outcome(name) == "passed"}


def _results(runner: SuiteRunner, failing: SuiteRun, tree: str, ids: list[str], log: str) -> SuiteResult:
    def has_all(so_far: SuiteResult) -> bool:
        return all(name in so_far.tests for name in ids)

    if ids:
        with suppress(CannotVerify):
            # A runner that can choose only files would go on to the rest of them, however slow.
            listener = has_all if failing.was_stopped and not failing.suite.ecosystem.is_traced else None
            run = runner.run(failing.suite, tree, Selection.of(ids), log, listener=listener)
            if run.result and not run.obstacle:
                return run.result
    return SuiteResult()
