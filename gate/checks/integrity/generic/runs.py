"""Runs on other trees, and what to say when one cannot be made."""

from collections.abc import Iterable

from gate.checks.integrity.sides import Sides
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.results import Selection
from gate.projects.trials import Trial

RESTORE = "Restore the test and fix the code. If the test is wrong or out of date, a person can waive this."


def run_on(sides: Sides, tree: str, log: str, files: Iterable[str] = ()) -> Trial:
    """Raises CannotVerify unless the command came to an end. With no files, it runs the whole suite."""
    trial = sides.lab.run(sides.suite, tree, Selection(tuple(sorted(files)) or None), f"integrity-{log}")
    if trial.obstacle:
        raise trial.obstacle
    if trial.status is None or trial.status in (126, 127):
        why = "ran out of time" if trial.status is None else "could not be started"
        raise CannotVerify(f"`{trial.runner.display}` {why}.\n{trial.excerpt}", "")
    return trial


def has_failed(trial: Trial) -> bool:
    result = trial.result
    return bool(trial.status or (result and (result.collection_errors or result.with_outcome("failed"))))


def not_compared(why: str, path: str | None = None) -> Finding:
    message = f"The base's tests could not all be run, so not all were compared.\n{why}"
    return Finding.of("not-compared", message, "Review the edits to the tests by hand.", path=path)
