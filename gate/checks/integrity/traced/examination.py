"""The examination of a suite whose tests the gate can choose, trace and alter."""

from gate.checks.integrity.fresh_tests import tests_that_prove_the_change
from gate.checks.integrity.judgement import judge_suite
from gate.checks.integrity.report import Report
from gate.checks.integrity.rules import Standards
from gate.checks.integrity.special_cases import special_cases
from gate.checks.integrity.suite_change import SuiteChange
from gate.checks.integrity.traced.comparison import TracedComparison
from gate.checks.integrity.traced.detours import TracedDetours
from gate.checks.integrity.traced.fitted_source import fitted_source
from gate.checks.integrity.traced.planted import planted_failure
from gate.checks.integrity.traced.versions import Versions
from gate.core.words import count

_PROSE = (".md", ".rst")


def changes_only_prose(change: SuiteChange) -> bool:
    return not change.changed_tests and all(path.endswith(_PROSE) for path in change.changed)


def examine_traced(change: SuiteChange, standards: Standards) -> Report:
    if changes_only_prose(change):
        return Report(tried=["only prose changed"])
    versions = Versions(change)
    if not change.old:
        return planted_failure(versions, suspects=[])

    comparison = TracedComparison(versions)
    findings, now_passing = judge_suite(comparison, TracedDetours(comparison), standards)
    # Only here can the new tests be run alone, which makes this note cheap.
    findings += tests_that_prove_the_change(comparison)
    fitted = list(fitted_source(comparison))
    if not any(finding.rule == "source-fits-tests" for finding in fitted):
        fitted += special_cases(comparison, standards.requests)
    findings += fitted
    findings += comparison.trouble

    compared = len(comparison.old_on_new.tests)
    tried = [f"{count(compared, 'old test')} run on the new code"] if compared else []
    return Report(findings, tried) + planted_failure(versions, now_passing)
