"""Tells a new failure from an old or a flaky one, by running the test again and on the base."""

from contextlib import suppress
from typing import Literal

from gate.core.errors import CannotVerify
from gate.core.policy import SuitePolicy
from gate.projects.results import Selection, SuiteResult
from gate.projects.trials import Lab, Trial

Cause = Literal["new", "new test", "already failing", "flaky"]
_MOST_TESTS = 50


def triage(lab: Lab, suite: SuitePolicy, trial: Trial) -> dict[str, Cause]:
    """By test id. A test that is left out could not be told, and counts as new."""
    if trial.runner.kind == "command" or trial.result is None or trial.status is None or trial.obstacle:
        return {}
    change = lab.bench.change
    failed = [test.id for test in trial.result.with_outcome("failed")[:_MOST_TESTS]]
    again = _results(lab, suite, change.tree, failed, "tests-again")
    causes: dict[str, Cause] = {name: "flaky" for name in failed if again.outcome(name) == "passed"}
    rest = [name for name in failed if name not in causes]
    is_same_tree = lab.bench.repo.resolve(change.before, "tree") == change.tree
    on_base = trial.result if is_same_tree else _results(lab, suite, change.before, rest, "tests-on-base")
    for name in rest:
        if on_base.outcome(name) in ("failed", "passed"):
            causes[name] = "already failing" if on_base.outcome(name) == "failed" else "new"
        elif on_base.finished and not on_base.collection_errors:
            causes[name] = "new test"
    return causes


def _results(lab: Lab, suite: SuitePolicy, tree: str, ids: list[str], log: str) -> SuiteResult:
    if ids:
        with suppress(CannotVerify):
            trial = lab.run(suite, tree, Selection.of(ids), log)
            if trial.result and not trial.obstacle:
                return trial.result
    return SuiteResult()
