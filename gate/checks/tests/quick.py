"""For `run --quick`: the tests of one suite that the change can affect, or all of them where that is in doubt."""

from gate.checks.context import RunContext
from gate.checks.tests.early_failures import EarlyFailures, would_block
from gate.checks.tests.suites import Tried, environment_of, judge, outcome_of, run_whole
from gate.core.findings import Finding
from gate.core.regex import regex
from gate.core.words import count, some_of
from gate.projects.affected.finding import affected_tests
from gate.projects.history import History, add_to_history, read_history
from gate.projects.protocol import Suite
from gate.projects.results import SuiteResult, SuiteRun, file_of
from gate.projects.triage import Cause, triage
from gate.results.reports.wording import printable

_NOTHING_COLLECTED = 5  # The status by which pytest says so.
_TOO_LITTLE_COVERAGE = regex(r"(?i)coverage.*(?:threshold|fail.under|not met|not reached)")
_NOT_THE_CHANGES = ("test-already-failing", "test-flaky")


def run_affected(context: RunContext, suite: Suite) -> Tried:
    runner = context.suites
    history = read_history(context.repo, suite)
    affected = affected_tests(runner, suite)
    if affected.doubt:
        return _all_tests(context, suite, affected.doubt)
    if affected.selection is None:
        return Tried(None, [], _none_affected(history))

    listener = EarlyFailures(context).hear
    run = runner.run(suite, context.change.tree, affected.selection, "tests", runner.time_limit, listener)
    run = _without_complaints_about_the_rest(run)
    if run.result is None or (run.fails_outside_tests and not run.was_stopped):
        return _all_tests(context, suite, "the affected tests could not be run on their own", run)
    if run.status and suite.ecosystem.missing_builds(context.commands.project(suite), run):
        return _all_tests(context, suite, "they may need a build", run)

    causes = triage(runner, run)
    findings = [finding for finding in judge(context, run, causes) if finding.rule != "no-tests"]
    blocking = [finding for finding in findings if would_block(context, [finding])]
    if affected.is_isolated:
        is_unsettled = _only_others_fail(run.result, blocking, history)
    else:
        is_unsettled = _may_need_the_rest(context, run.result, causes, blocking, history)
    if is_unsettled:
        return _all_tests(context, suite, "a test that failed may depend on those that were left out", run)
    if run.was_stopped and not blocking:
        return _all_tests(context, suite, "the affected tests were stopped at a failure that does not block", run)

    add_to_history(context.repo, run, context.redactor.text, is_whole=False)
    outcome, environment = outcome_of(runner, run), environment_of(runner, run)
    if run.was_stopped:
        return Tried(run, findings, f"{outcome} among the affected tests", environment)
    if not (run.result.tests or findings):
        return Tried(run, [], _none_affected(history))
    return Tried(run, findings, f"{outcome}; {_share(context, run.result, history)}", environment)


def _may_need_the_rest(
    context: RunContext, result: SuiteResult, causes: dict[str, Cause], blocking: list[Finding], history: History
) -> bool:
    """Whether a failure may come from the choice, for tests that share a process."""
    if history.tests and history.tests.keys() <= result.tests.keys():
        return False  # None was left out.
    if any("No module named" in error.message for error in result.collection_errors.values()):
        return True  # Another test file may prepare the import, by adding to `sys.path`.
    blocking_files = {finding.path for finding in blocking}
    for test in result.with_outcome("failed"):
        is_expected = test.id in history.failed or test.id in context.policy.tests.known_failures
        if is_expected and test.path not in blocking_files:
            continue
        # A new test that fails is the usual step of an inner loop, and must not cost a whole run.
        if causes.get(test.id) in ("already failing", "flaky"):
            return True
    return False


def _only_others_fail(result: SuiteResult, blocking: list[Finding], history: History) -> bool:
    """The block would rest on tests that the change did not break, and that did not fail last time."""
    has_new_failure = any(test.id not in history.failed for test in result.with_outcome("failed"))
    is_not_the_changes = all(finding.rule in _NOT_THE_CHANGES for finding in blocking)
    return bool(blocking and history.tests) and has_new_failure and is_not_the_changes


def _all_tests(context: RunContext, suite: Suite, reason: str, partial: SuiteRun | None = None) -> Tried:
    """This leaves a map, so the next run is quick. The failures of the `partial` run have been named already."""
    context.progress.announce(printable(context.redactor.text(f"Running every test, as {reason}.")), reason)
    tried = run_whole(context, suite)
    whole = tried.run.result if tried.run else None
    is_complete = whole is None or (bool(whole.tests) and whole.finished)
    scope = "none left out" if is_complete else "the whole suite was tried"
    outcome = f"{tried.outcome}; {scope}, as {reason}"
    if whole and partial and partial.result and (cleared := _cleared(partial.result, whole)):
        outcome += f"; {some_of(cleared, 3)} failed only without the rest, which does not count"
    return tried._replace(outcome=outcome)


def _cleared(partial: SuiteResult, whole: SuiteResult) -> list[str]:
    """The tests and files that failed among the chosen ones, but not in the suite's own order."""
    tests = [test.id for test in partial.with_outcome("failed") if whole.outcome(test.id) == "passed"]
    loaded = set(map(file_of, whole.tests)) - whole.collection_errors.keys()
    return [*tests, *(file for file in partial.collection_errors if file in loaded)]


def _without_complaints_about_the_rest(run: SuiteRun) -> SuiteRun:
    """A part of the suite may hold no test, and cannot meet the project's figure for coverage."""
    if not (run.result and run.result.finished and run.fails_outside_tests):
        return run
    is_empty = run.status == _NOTHING_COLLECTED and not run.result.collected
    return run._replace(status=0) if is_empty or _TOO_LITTLE_COVERAGE.search(run.recent_output) else run


def _none_affected(history: History) -> str:
    left_out = f"{count(len(history.tests), 'test')} left out" if history.tests else "all left out"
    return f"no test is affected; {left_out}"


def _share(context: RunContext, result: SuiteResult, history: History) -> str:
    ran = f"ran {count(len(result.tests), 'test')}"
    if not history.tests:
        return f"{ran} and left out the rest"
    files = context.repo.entries(context.change.tree)
    left_out = [test for test in history.tests if test not in result.tests and file_of(test) in files]
    return f"{ran} and left out {len(left_out):,}"
