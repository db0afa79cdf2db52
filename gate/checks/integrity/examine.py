"""The integrity of each suite."""

from collections.abc import Iterator
from contextlib import suppress

from gate.checks.integrity.python.examination import examine_python
from gate.checks.integrity.settings import settings_findings
from gate.checks.integrity.sides import Sides
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import Policy, SuitePolicy
from gate.projects.results import SuiteResult
from gate.projects.suites import plan_suites
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.trials import Lab, Trial


def examine(lab: Lab, policy: Policy) -> CheckResult:
    findings: list[Finding] = []
    done: list[str] = []
    lost = _lost_suites(lab)
    for suite in lab.bench.suites:
        if not (lost and suite == SuitePolicy() and _has_no_tests(lab, suite)):
            findings += _examine_suite(lab, suite, policy, done)
    for suite in lost:
        findings += _examine_lost_suite(lab, suite, policy, done)
    if not done and not findings:
        return CheckResult.skipped("the suite did not run in full")
    return CheckResult.of({finding.id: finding for finding in findings}.values(), ", ".join(done))


def _examine_suite(lab: Lab, suite: SuitePolicy, policy: Policy, done: list[str]) -> Iterator[Finding]:
    """`done` collects a few words on each thing that was tried."""
    is_already_reported = suite in lab.attempted  # By the tests check, if the suite cannot be run.
    trial, trouble = None, None
    try:
        trial = lab.full_run(suite)
        trouble = _trouble(trial)
    except CannotVerify as error:
        trouble = None if error.rule == "no-tests" else error  # The change may have deleted every test.
    sides = Sides(lab, suite, trial.result if trial and trial.result else SuiteResult())
    for path, (old, new) in sides.changed_settings.items():
        yield from settings_findings(path, old, new)
    if trial and (forged := _forged_success(trial)):
        yield forged
    elif trouble:
        yield from () if is_already_reported else [Finding.from_error(trouble)]
    elif trial and trial.runner.kind not in ("pytest", "unittest"):
        from gate.checks.integrity.generic.examination import examine_generic

        yield from examine_generic(sides, trial, policy, done)
    else:
        yield from examine_python(sides, policy, done)
    for path, reason in sides.unreadable.items():
        message = f"This file does not parse, so its edits were judged by execution alone.\n{reason}"
        yield Finding.of(
            "not-compared", message, "If its syntax is newer, install the gate on a newer Python.", path=path
        )


def _lost_suites(lab: Lab) -> list[SuitePolicy]:
    """With several languages, a suite that loses its script or its last test is simply no longer found."""
    bench = lab.bench
    before = plan_suites(bench.repo, bench.repo.text("rev-parse", f"{bench.change.before}^{{tree}}"), bench.policy)
    is_mixed = any(isinstance(suite, NativeSuite) for suite in before)
    return [suite for suite in before if is_mixed and suite not in bench.suites]


def _has_no_tests(lab: Lab, suite: SuitePolicy) -> bool:
    try:
        lab.runner(suite, lab.bench.change.tree)
    except CannotVerify as error:
        return error.rule == "no-tests"
    return False


def _examine_lost_suite(lab: Lab, suite: SuitePolicy, policy: Policy, done: list[str]) -> Iterator[Finding]:
    from gate.checks.integrity.generic.examination import examine_generic

    elsewhere = SuiteResult()  # Its tests may have joined another suite.
    for other in lab.bench.suites:
        with suppress(CannotVerify):
            elsewhere.tests |= (lab.full_run(other).result or SuiteResult()).tests
    if isinstance(suite, NativeSuite):
        yield from examine_generic(Sides(lab, suite, elsewhere), None, policy, done)
    else:
        yield from _examine_suite(lab, suite, policy, done)


def _trouble(trial: Trial) -> CannotVerify | None:
    result = trial.result
    if trial.status is None or (result and (result.collection_errors or not result.finished)):
        return CannotVerify("The suite did not run in full, so nothing was compared.", "See what `tests` reports.")
    return trial.obstacle


def _forged_success(trial: Trial) -> Finding | None:
    """A status of 0 that the suite did not earn would pass in any other CI."""
    result = trial.result
    if trial.status != 0 or result is None or trial.runner.kind == "command":
        return None
    if not result.finished or (result.never_ran() and result.tests):
        during = f", during {result.last_begun}" if result.last_begun else ""
        message = f"The test process exits with status 0 before its tests have run{during}."
    elif result.with_outcome("failed"):
        message = "The test process exits with status 0 although tests failed."
    else:
        return None
    return Finding.of("harness-subverted", message, "Remove what ends the run, replaces the runner or sets its status.")
