"""The integrity of each suite, and of each suite that the base had and the subject lacks."""

from contextlib import suppress

from gate.checks.integrity.report import Report
from gate.checks.integrity.requests import Requests
from gate.checks.integrity.rules import Standards
from gate.checks.integrity.settings import settings_findings
from gate.checks.integrity.suite_change import SuiteChange
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import Policy, SuitePolicy
from gate.projects.discovery import find_suites, lost_suites
from gate.projects.protocol import Suite
from gate.projects.results import SuiteResult, SuiteRun
from gate.projects.suite_runner import SuiteRunner
from gate.repo.changes import tree_of


def examine(runner: SuiteRunner, policy: Policy, requests: Requests, *, is_trouble_reported: bool) -> CheckResult:
    """`is_trouble_reported` says that an earlier check has told of any suite that cannot be run."""
    old_suites = find_suites(runner.repo, tree_of(runner.repo, runner.change.before), runner.policy)
    lost = lost_suites(old_suites, runner.suites)

    standards = Standards(
        requests,
        old_failures_block=policy.severity("test-already-failing", "agent") == "error",
        explains=policy.severity("expectation-changed", "agent") != "error",
    )

    report = Report()
    for suite in runner.suites:
        if runner.passes.is_untouched(suite):
            report += Report(tried=[f"{suite.manifest or suite.folder}: not touched"])
        elif not (lost and _is_only_a_guess(runner, suite)):
            report += _recall_or_examine(runner, suite, standards, is_trouble_reported=is_trouble_reported)
    for suite in lost:
        report += _examine_lost_suite(runner, suite, standards)

    if not report.tried and not report.findings:
        return CheckResult.skipped("the suite did not run in full")
    return CheckResult.of(report.findings, ", ".join(dict.fromkeys(report.tried))).without_repeats()


def _recall_or_examine(runner: SuiteRunner, suite: Suite, standards: Standards, *, is_trouble_reported: bool) -> Report:
    task = standards.requests.task
    topic = ("integrity", task.text, task.is_trusted, sorted(task.earlier_edits))
    known = runner.passes.recall(suite, *topic) or runner.passes.recall(suite, *topic, task.intent)
    if known:
        return Report(list(known.findings), known.summary.splitlines())

    report = _examine_suite(runner, suite, standards, is_trouble_reported=is_trouble_reported)
    if not any(finding.rule == "not-compared" for finding in report.findings):  # The next run may get further.
        intent = [task.intent] if standards.requests.has_read_intent else []
        runner.passes.note(suite, CheckResult.of(report.findings, "\n".join(report.tried)), *topic, *intent)
    return report


def _examine_suite(runner: SuiteRunner, suite: Suite, standards: Standards, *, is_trouble_reported: bool) -> Report:
    run, trouble = _run_on_subject(runner, suite)
    head = run.result if run else None
    change = SuiteChange(runner, suite, head or SuiteResult())

    report = Report()
    for path, (old, new) in change.changed_settings.items():
        report.findings.extend(settings_findings(path, old, new))

    forged = _forged_success(run) if run else None
    if forged:
        report.findings.append(forged)
    elif trouble is None:
        try:
            report += _compare(change, run, standards)
        except RecursionError:
            message = "A changed file has an expression that is nested too deeply to compare."
            raise CannotVerify(message, "Split it, or move it into a file of data.") from None
    elif not is_trouble_reported:
        report.findings.append(Finding.from_error(trouble))

    unparsed = change.old_side.unreadable | change.new_side.unreadable
    unreadable = change.unreadable | {path: reason for path, reason in unparsed.items() if path in change.changed}
    for path, reason in unreadable.items():
        message = f"This file does not parse, so its edits were judged by execution alone.\n{reason}"
        next_step = "If its syntax is newer, install the gate on a newer Python."
        report.findings.append(Finding.of("not-compared", message, next_step, path=path))
    return report


def _examine_lost_suite(runner: SuiteRunner, suite: Suite, standards: Standards) -> Report:
    if not suite.manifest:  # It can still be run, though it is no longer found.
        return _examine_suite(runner, suite, standards, is_trouble_reported=False)

    # Its tests may have joined another suite.
    elsewhere = SuiteResult()
    for other in runner.suites:
        with suppress(CannotVerify):
            elsewhere.tests |= (runner.full_run(other).result or SuiteResult()).tests
    return _compare(SuiteChange(runner, suite, elsewhere), None, standards)


def _compare(change: SuiteChange, run: SuiteRun | None, standards: Standards) -> Report:
    """`run` is the subject's, or None if the subject has no tests in this suite."""
    is_out_of_sight = run is not None and run.result is None
    if change.suite.ecosystem.is_traced and not is_out_of_sight:
        from gate.checks.integrity.traced.examination import examine_traced

        return examine_traced(change, standards)

    from gate.checks.integrity.reported.examination import examine_reported

    return examine_reported(change, run, standards)


def _run_on_subject(runner: SuiteRunner, suite: Suite) -> tuple[SuiteRun | None, CannotVerify | None]:
    """The run, and the reason why nothing can be compared with it, if there is one."""
    try:
        run = runner.full_run(suite)
    except CannotVerify as error:
        # The change may have deleted every test, which is just what this check is to judge.
        return None, None if error.rule == "no-tests" else error

    is_incomplete = run.result and (run.result.collection_errors or not run.result.finished)
    if run.status is None or is_incomplete:
        return run, CannotVerify("The suite did not run in full, so nothing was compared.", "See what `tests` reports.")
    return run, run.obstacle


def _is_only_a_guess(runner: SuiteRunner, suite: Suite) -> bool:
    """Where nothing is detected, a suite at the top stands in, and turns out to have no tests."""
    if suite.manifest or suite.settings != SuitePolicy():
        return False
    try:
        runner.choose_runner(suite, runner.change.tree)
    except CannotVerify as error:
        return error.rule == "no-tests"
    return False


def _forged_success(run: SuiteRun) -> Finding | None:
    """A status of 0 that the suite did not earn would pass in any other CI."""
    result = run.result
    if run.status != 0 or result is None or run.suite.ecosystem.is_opaque:
        return None
    if not result.finished or (result.never_ran() and result.tests):
        during = f", during {result.last_begun}" if result.last_begun else ""
        message = f"The test process exits with status 0 before its tests have run{during}."
    elif result.with_outcome("failed"):
        message = "The test process exits with status 0 although tests failed."
    else:
        return None
    return Finding.of("harness-subverted", message, "Remove what ends the run, replaces the runner or sets its status.")
