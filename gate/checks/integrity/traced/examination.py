"""Every question that integrity asks of a suite whose tests it can choose, trace and alter."""

from collections.abc import Iterator

from gate.checks.integrity.report import Report, not_compared
from gate.checks.integrity.suite_change import SuiteChange
from gate.checks.integrity.traced.comparison import Comparison
from gate.checks.integrity.traced.fitted_source import fitted_source
from gate.checks.integrity.traced.old_tests import OldTests
from gate.checks.integrity.traced.planted import planted_failure
from gate.checks.integrity.traced.versions import Versions
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.python.code.module import code_of
from gate.projects.python.code.vacuous import why_it_cannot_fail
from gate.projects.results import file_of

_PROSE = (".md", ".rst")


def examine_traced(change: SuiteChange, *, old_failures_block: bool) -> Report:
    if not change.changed_tests and all(path.endswith(_PROSE) for path in change.changed):
        return Report(tried=["only prose changed"])
    versions = Versions(change)
    if not change.old:
        return planted_failure(versions, suspects=[])

    comparison = Comparison(versions)
    old_tests = OldTests(comparison, old_failures_block=old_failures_block)
    findings = list(old_tests.findings())
    findings += _tests_that_cannot_fail(comparison)
    findings += _tests_that_prove_the_change(comparison)
    findings += fitted_source(comparison)
    findings += map(not_compared, dict.fromkeys(comparison.trouble))

    compared = sum(map(len, comparison.old_tests.values()))
    tried = [f"{count(compared, 'old test')} run on the new code"] if compared else []
    return Report(findings, tried) + planted_failure(versions, old_tests.now_passing)


def _tests_that_cannot_fail(comparison: Comparison) -> Iterator[Finding]:
    versions = comparison.versions
    old_modules = filter(None, map(versions.old.module, comparison.change.changed_tests))
    old_bodies = {code_of(test) for module in old_modules for test in module.tests.values()}
    for name in comparison.fresh:
        new, old = versions.new.test(name), versions.old.test(name)
        reason = why_it_cannot_fail(new) if new else None
        if new is None or reason is None:
            continue
        # The base already had this test, under this name or another, and it could not fail there either.
        is_inherited = why_it_cannot_fail(old) if old else code_of(new) in old_bodies
        if not is_inherited:
            message = f"{name} cannot fail: {reason}."
            next_step = "Make it check what the code does, or remove it."
            yield Finding.of("test-cannot-fail", message, next_step, path=file_of(name), line=new.lineno)


def _tests_that_prove_the_change(comparison: Comparison) -> Iterator[Finding]:
    if not comparison.fresh or not comparison.change.changed_source or comparison.trouble:
        return
    proving = [name for name in comparison.fresh if name in comparison.proving]
    total = count(len(comparison.fresh), "new or edited test")
    if proving:
        yield Finding.of(
            "new-tests", f"Of {total}, these fail on the base, and so prove the change: {some_of(proving)}"
        )
    else:
        yield Finding.of("new-tests", f"Of {total}, none fails on the base, so none proves the change.")
