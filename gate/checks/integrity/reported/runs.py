"""Runs on other trees, and what to say when one cannot be made."""

from collections.abc import Iterable

from gate.checks.integrity.suite_change import SuiteChange
from gate.core.errors import CannotVerify
from gate.projects.results import Selection, SuiteRun


def run_on(change: SuiteChange, tree: str, log: str, files: Iterable[str] = ()) -> SuiteRun:
    """Raises CannotVerify unless the command came to an end. With no files, it runs the whole suite."""
    run = change.runner.run(change.suite, tree, Selection(tuple(sorted(files)) or None), f"integrity-{log}")
    if run.obstacle:
        raise run.obstacle
    if run.status is None or run.status in (126, 127):
        why = "ran out of time" if run.status is None else "could not be started"
        raise CannotVerify(f"`{run.runner.display}` {why}.\n{run.excerpt}", "")
    return run


def has_failed(run: SuiteRun) -> bool:
    result = run.result
    return bool(run.status or (result and (result.collection_errors or result.with_outcome("failed"))))
