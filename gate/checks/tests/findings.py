"""What a suite's report and exit status amount to. Both must say "passed", and at least one test must have."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gate.checks.commands import CANNOT_EXECUTE
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.python.detect import DECLARE_TESTS, Runner
from gate.projects.python.events import load_error
from gate.projects.results import SuiteResult, TestResult
from gate.projects.triage import Cause
from gate.projects.trials import Trial

_MOST_FAILURES = 200
# How well-known runners say that they ran nothing, while exiting with status 0.
_NOTHING_RAN = re.compile(
    r"^(?:Ran 0 tests|\W*no tests ran|\W*\d+ (?:skipped|deselected) in |No tests found|\W+ tests 0$)", re.M
)
_CAUSES: dict[Cause | None, tuple[str, str]] = {
    None: ("test-failed", ""),
    "new": ("test-failed", " (a new failure: it passes on the base)"),
    "new test": ("test-failed", " (a new failure: the base does not run it)"),
    "already failing": ("test-already-failing", " (already failing on the base)"),
    "flaky": ("test-flaky", " (flaky, or dependent on other tests: it passed when run again)"),
}


def judge_suite(trial: Trial, causes: dict[str, Cause], timeout: float) -> Iterator[Finding]:
    runner, suite, status, output = trial.runner, trial.result, trial.status, trial.excerpt
    read_the_log = f"See {trial.log} in the evidence."
    failures = list(_failures(runner, suite, causes)) if suite else []
    yield from failures
    during = f", during {suite.last_begun}" if suite and suite.last_begun else ""
    if status is None:
        message = f"The suite ran past its limit of {timeout:g} s{during}."
        yield Finding.of("timeout", message, "Find what hangs, or raise `tests.timeout`.")
    elif status in CANNOT_EXECUTE and not (suite and suite.started):
        message = f"`{runner.display}` could not be started.\n{output}"
        yield Finding.of("no-runner", message, "Install it in the project's environment.")
    elif suite is None:
        if status:
            yield _suite_failed(trial)
        elif _NOTHING_RAN.search(output) or _all_skipped(output):
            yield Finding.of("no-tests", f"`{runner.display}` ran no test.\n{output}", "Correct the command.")
    elif not suite.started and runner.kind == "native" and status:
        yield _suite_failed(trial)
    elif not suite.started and runner.kind != "native":
        yield _never_started(runner, status, output, trial.folder)
    elif not suite.finished:
        message = f"The test process ended early with status {status}{during}.\n{output}"
        yield Finding.of("suite-incomplete", message, f"Look for a crash or a call to exit. {read_the_log}")
    elif not failures and not suite.with_outcome("passed") and not suite.collected - suite.tests.keys():
        why = f"No test passed: {suite.tally()}." if suite.tests else "No test was collected."
        yield Finding.of("no-tests", why if status in (0, 5) else f"{why}\n{output}", DECLARE_TESTS)
    elif missing := suite.never_ran():
        message = f"{count(len(missing), 'collected test')} never ran: {some_of(missing, 3)}"
        yield Finding.of("suite-incomplete", message, f"Look for what stops the run. {read_the_log}")
    elif status and not failures:
        yield _suite_failed(trial)


def _failures(runner: Runner, suite: SuiteResult, causes: dict[str, Cause]) -> Iterator[Finding]:
    # One broken module fails every file that imports it.
    distinct = {(error.path, error.line, error.message): error for error in suite.collection_errors.values()}
    yield from map(_collection_error, distinct.values())
    failed = suite.with_outcome("failed")
    for test in failed[:_MOST_FAILURES]:
        alone = f" This test alone: `{runner.one_test} {shlex.quote(test.id)}`" if runner.one_test else ""
        rule, remark = _CAUSES[causes.get(test.id)]
        message, next_step = f"{test.id}{remark}\n{test.message}", f"Fix the code, then run the gate again.{alone}"
        yield Finding.of(rule, message, next_step, path=test.path, line=test.line, content=test.id)
    if rest := [test.id for test in failed[_MOST_FAILURES:]]:
        message = f"{count(len(rest), 'more test')} failed."
        yield Finding.of("test-failed", message, "See junit.xml in the evidence.", content="\n".join(sorted(rest)))


def _collection_error(error: TestResult) -> Finding:
    next_step = "Fix the error, then run the gate again."
    if "No module named" in error.message:
        next_step = "Install that module in the project's environment, commit its file, or correct the import."
    message = f"{error.id or 'The suite'} could not be loaded.\n{error.message}"
    return Finding.of("collection-error", message, next_step, path=error.path, line=error.line, content=error.id)


def _never_started(runner: Runner, status: int, output: str, folder: Path) -> Finding:
    if "while loading conftest" in output or "conftest.py" in output:
        return _collection_error(load_error("conftest.py", "", output, folder))
    return Finding.of(
        "no-runner",
        f"`{runner.display}` ended with status {status} before it began to collect tests.\n{output}",
        "Fix what it reports. If it reports nothing, look for a file that is named like pytest.",
    )


def _suite_failed(trial: Trial) -> Finding:
    message = f"`{trial.runner.display}` exited with status {trial.status}.\n{trial.excerpt}"
    return Finding.of("suite-failed", message, f"Fix what it reports. See {trial.log} in the evidence.")


def _all_skipped(output: str) -> bool:
    return bool(re.search(r"^Ran (\d+) tests? in .*\s+OK \(skipped=\1\)", output, re.M))
