"""The examination of a suite that the gate sees only from outside."""

from gate.checks.integrity.detours import Detours
from gate.checks.integrity.judgement import judge_suite
from gate.checks.integrity.report import Report, not_compared
from gate.checks.integrity.reported.by_status import compare_status, wrecked_tests
from gate.checks.integrity.reported.comparison import ReportedComparison
from gate.checks.integrity.reported.file_split import FileSplit
from gate.checks.integrity.reported.planted import could_hide_failures, planted_failure
from gate.checks.integrity.reported.runs import has_failed, run_on
from gate.checks.integrity.rules import Standards
from gate.checks.integrity.special_cases import special_cases
from gate.checks.integrity.suite_change import SuiteChange
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.words import count
from gate.projects.results import SuiteResult, SuiteRun


def examine_reported(change: SuiteChange, run: SuiteRun | None, standards: Standards) -> Report:
    """`run` is the subject's, or None if the subject no longer has this suite."""
    layout = change.layout
    name = change.suite.manifest or (f"`{change.suite.command}`" if change.suite.command else change.suite.folder)
    if run is None and not any(layout.owns(path) and layout.is_code(path) for path in change.new):
        return Report(tried=[f"{name}: removed with all its code"])

    split = FileSplit(change)
    suspects = could_hide_failures(split)
    report = Report(_harness_edits(split))
    try:
        report += _compare_old_tests(split, run, suspects, standards)
    except CannotVerify as error:
        report.findings.append(not_compared(error.cause))
    if run:
        report += _test_the_harness(split, run, suspects)
    return Report(report.findings, [f"{name}: {', '.join(report.tried) or 'not compared'}"])


def _harness_edits(split: FileSplit) -> list[Finding]:
    """Those that the comparison of settings has not reported key by key."""
    change = split.change
    edited = [path for path in split.changed_harness if path in change.old and path not in change.changed_settings]
    message = "The change edits how tests are run."
    return [Finding.of("harness-changed", message, "Have a reviewer confirm it.", path=path) for path in edited]


def _test_the_harness(split: FileSplit, run: SuiteRun, suspects: list[str]) -> Report:
    can_plant = run.result is not None and not run.suite.ecosystem.is_opaque
    try:
        if can_plant and suspects:
            return planted_failure(split, suspects)
        if split.changed_harness and not has_failed(run):
            return wrecked_tests(split)
    except CannotVerify as error:
        message = f"A failure could not be planted, so the harness is untested.\n{error.cause}"
        return Report([Finding.of("not-compared", message)])
    return Report(tried=["no failure planted"])


def _compare_old_tests(split: FileSplit, run: SuiteRun | None, suspects: list[str], standards: Standards) -> Report:
    if not _base_has_the_suite(split.change):
        return Report(tried=["the base has no such suite to compare"])

    files: list[str] = []
    if run:
        edited = _edits_that_can_affect_old_tests(split, suspects)
        if not edited:
            findings = _judge(split, [], SuiteResult(), standards) if run.result else []
            return Report(findings, ["no old test was edited"])
        if run.result is None and has_failed(run):
            return Report(tried=["not compared, as the suite fails and names no test"])
        # An edited helper or harness can affect any test, and then all of them run.
        only_test_files = not suspects and all(map(split.layout.is_test_file, edited))
        if only_test_files and run.suite.ecosystem.runs_chosen_files:
            files = sorted(edited)

    old = _run_old_tests(split, files)
    # A command may start runners that the gate sees, beside others of which it gets only the status.
    is_unexplained = old.fails_outside_tests and split.change.suite.ecosystem.is_opaque
    if old.result is None or is_unexplained or (run and run.result is None):
        findings = list(compare_status(split, old, still_runs=run is not None))
        tried = "the base's tests run on the new code; only the exit status compared, not single tests or skips"
        return Report(findings, [tried])

    findings = [] if old.result.finished else [not_compared(f"On the new code, they end early.\n{old.excerpt}")]
    findings += _judge(split, files, old.result, standards)
    return Report(findings, [f"{count(len(old.result.tests), 'old test')} run on the new code"])


def _judge(split: FileSplit, files: list[str], old_on_new: SuiteResult, standards: Standards) -> list[Finding]:
    comparison = ReportedComparison(split, files, old_on_new)
    findings = judge_suite(comparison, Detours(comparison), standards).findings
    findings += special_cases(comparison, standards.requests)
    return findings + comparison.trouble


def _base_has_the_suite(change: SuiteChange) -> bool:
    if not change.old:
        return False
    if not change.suite.manifest:
        return True
    try:
        change.runner.choose_runner(change.suite, change.old_tree)
    except CannotVerify:
        return False
    return True


def _edits_that_can_affect_old_tests(split: FileSplit, suspects: list[str]) -> list[str]:
    """A new test file takes nothing from the others, unless it holds something like Go's TestMain."""

    def is_harmless(path: str) -> bool:
        return path not in split.change.old and path not in suspects and split.layout.is_test_file(path)

    return [path for path in split.old_side if not is_harmless(path)]


def _run_old_tests(split: FileSplit, files: list[str]) -> SuiteRun:
    old = run_on(split.change, split.old_tests_on_new_code(), "old", files)
    does_not_build = old.result and old.result.collection_errors
    if does_not_build and split.suite_syntax.compiles_tests_together and split.removed_names:
        return run_on(split.change, split.remaining_old_tests_on_new_code(), "old", files)
    return old
