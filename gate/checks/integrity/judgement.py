"""Every question that integrity asks of a suite which reports test by test, in any language."""

from typing import NamedTuple

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.detours import Detours
from gate.checks.integrity.fresh_tests import skipped_by_the_source, tests_that_cannot_fail
from gate.checks.integrity.old_tests import OldTests
from gate.checks.integrity.rules import Standards, judge
from gate.checks.integrity.swallowed_errors import swallowed_errors
from gate.checks.integrity.wording import findings_for
from gate.core.findings import Finding


class Judgement(NamedTuple):
    findings: list[Finding]
    now_passing: list[str]
    """The tests whose old version fails, and which are now said to pass."""


def judge_suite(comparison: Comparison, detours: Detours, standards: Standards) -> Judgement:
    tests = list(OldTests(comparison, detours, standards.requests))
    verdicts = ((test, judge(test, standards)) for test in tests)
    findings = list(findings_for((test, verdict) for test, verdict in verdicts if verdict))
    findings += skipped_by_the_source(comparison)
    findings += tests_that_cannot_fail(comparison)
    findings += swallowed_errors(comparison, standards.requests)

    edited = (test for test in tests if test.failure and test.fate == "runs" and test.cause != "interface")
    return Judgement(findings, [test.successor for test in edited if test.successor and test.could_run])
