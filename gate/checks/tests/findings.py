"""What a suite's report and exit status amount to. Both must say "passed", and at least one test must have."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from gate.checks.commands import CANNOT_EXECUTE
from gate.core.findings import Finding
from gate.core.regex import regex
from gate.core.words import count, some_of
from gate.projects.protocol import DECLARE_TESTS, Runner
from gate.projects.results import SuiteResult, SuiteRun, load_failure
from gate.projects.triage import Cause

_MOST_FAILURES = 200
# How well-known runners say that they ran nothing, while exiting with status 0.
_NOTHING_RAN = regex(
    r"^(?:Ran 0 tests|\W*no tests ran|\W*\d+ (?:skipped|deselected) in |No tests found|\W+ tests 0$)", re.M
)
_ALL_SKIPPED = regex(r"^Ran (\d+) tests? in .*\s+OK \(skipped=\1\)", re.M)
_NOTHING_COLLECTED = 5  # The status by which pytest says so.
_CAUSES: dict[Cause | None, tuple[str, str]] = {
    None: ("test-failed", ""),
    "new": ("test-failed", " (a new failure: it passes on the base)"),
    "new test": ("test-failed", " (a new failure: the base does not run it)"),
    "already failing": ("test-already-failing", " (already failing on the base)"),
    "flaky": ("test-flaky", " (flaky, or dependent on other tests: it passed when run again)"),
}
_RECORD_IT = "a person can list it with a reason under [tests.known_failures], as `verify-gate init` offers"
_NEXT_STEPS: dict[Cause | None, str] = {
    None: f"Find the cause, then run the gate again. If it fails on the base too, {_RECORD_IT}.",
    "new": "Fix the code, then run the gate again.",
    "new test": "Fix the code, then run the gate again.",
    "already failing": f"This change is not at fault. Either the test is fixed first, or {_RECORD_IT}.",
    "flaky": (
        "Unless it made this test unreliable, this change is not at fault. Run the gate again. "
        f"If the test stays flaky, {_RECORD_IT}."
    ),
}


def judge_suite(run: SuiteRun, causes: dict[str, Cause], timeout: float) -> list[Finding]:
    """Each failing test, and then whatever else keeps the run from being a pass."""
    failures = list(_failures(run.runner, run.result, causes)) if run.result else []
    has_started = run.result is not None and run.result.started

    trouble: Finding | None
    if run.was_stopped:
        unfinished = Finding.of("suite-incomplete", "The suite was stopped before its end.", "Run the gate again.")
        trouble = None if failures else unfinished
    elif run.status is None:
        message = f"The suite ran past its limit of {timeout:g} s{_during(run.result)}."
        trouble = Finding.of("timeout", message, "Find what hangs, or raise `tests.timeout`.")
    elif run.status in CANNOT_EXECUTE and not has_started:
        message = f"`{run.runner.display}` could not be started.\n{run.excerpt}"
        trouble = Finding.of("no-runner", message, "Install it in the project's environment.")
    elif run.result is None:
        trouble = _judge_by_status(run)
    else:
        trouble = _judge_by_report(run, run.result, has_failures=bool(failures))
    findings = [*failures, *_flakes(run.result)] if run.result else []
    if trouble:
        findings.append(trouble)
    return [replace(finding, log=run.log) for finding in findings]


def _judge_by_status(run: SuiteRun) -> Finding | None:
    if run.status:
        return _suite_failed(run)
    # The gate chose a command with a source for the runner in it, so that runner should have been seen.
    if run.runner.source or _NOTHING_RAN.search(run.excerpt) or _ALL_SKIPPED.search(run.excerpt):
        return Finding.of("no-tests", f"`{run.runner.display}` ran no test.\n{run.excerpt}", "Correct the command.")
    return None


def _judge_by_report(run: SuiteRun, result: SuiteResult, *, has_failures: bool) -> Finding | None:
    read_the_log = f"See {run.log} in the evidence."
    if not result.started:
        if explained := run.suite.ecosystem.explain_no_start(run):
            return explained
        if run.status:
            return _suite_failed(run)
    if not result.finished:
        message = f"The test process ended early with status {run.status}{_during(result)}.\n{run.excerpt}"
        return Finding.of("suite-incomplete", message, f"Look for a crash or a call to exit. {read_the_log}")
    if missing := result.never_ran():
        message = f"{count(len(missing), 'collected test')} never ran: {some_of(missing, 3)}"
        return Finding.of("suite-incomplete", message, f"Look for what stops the run. {read_the_log}")
    if has_failures:
        return None  # They explain the status.
    if not result.with_outcome("passed"):
        return _no_test_passed(run, result)
    return _suite_failed(run) if run.status else None


def _no_test_passed(run: SuiteRun, result: SuiteResult) -> Finding:
    message = f"No test passed: {result.tally()}." if result.tests else "No test was collected."
    if run.status not in (0, _NOTHING_COLLECTED):
        message += f"\n{run.excerpt}"
    return Finding.of("no-tests", message, DECLARE_TESTS)


def _failures(runner: Runner, result: SuiteResult, causes: dict[str, Cause]) -> Iterator[Finding]:
    # One broken module fails every file that imports it.
    distinct = {(error.path, error.line, error.message): error for error in result.collection_errors.values()}
    yield from map(load_failure, distinct.values())

    failed = result.with_outcome("failed")
    for test in failed[:_MOST_FAILURES]:
        rule, remark = _CAUSES[causes.get(test.id)]
        message = f"{test.id}{remark}\n{test.message}"
        next_step = _NEXT_STEPS[causes.get(test.id)]
        if runner.one_test:
            next_step += f" This test alone: `{runner.one_test} {shlex.quote(test.id)}`"
        yield Finding.of(rule, message, next_step, path=test.path, line=test.line, content=test.id)

    rest = sorted(test.id for test in failed[_MOST_FAILURES:])
    if rest:
        message = f"{count(len(rest), 'more test')} failed."
        yield Finding.of("test-failed", message, "See junit.xml in the evidence.", content="\n".join(rest))


def _flakes(result: SuiteResult) -> Iterator[Finding]:
    """These passed in the end, so they do not explain a status other than 0."""
    flaky = [test for test in result.tests.values() if test.is_flaky]
    next_step = f'{_NEXT_STEPS["flaky"]} To accept all reruns, set `test-flaky = "warning"` under [rules].'
    for test in flaky[:_MOST_FAILURES]:
        message = f"{test.id} (flaky: it passed only when its runner tried again)\n{test.message}"
        yield Finding.of("test-flaky", message, next_step, path=test.path, line=test.line, content=test.id)


def _suite_failed(run: SuiteRun) -> Finding:
    message = f"`{run.runner.display}` exited with status {run.status}.\n{run.excerpt}"
    return Finding.of("suite-failed", message, f"Fix what it reports. See {run.log} in the evidence.")


def _during(result: SuiteResult | None) -> str:
    return f", during {result.last_begun}" if result and result.last_begun else ""
