"""Every question that integrity asks of a Python suite."""

from collections.abc import Iterator

from gate.checks.integrity.python.comparison import Comparison
from gate.checks.integrity.python.fitted_source import fitted_source
from gate.checks.integrity.python.old_tests import OldTests
from gate.checks.integrity.python.planted import planted_failure
from gate.checks.integrity.python.syntax import code_of
from gate.checks.integrity.python.vacuous import why_it_cannot_fail
from gate.checks.integrity.python.versions import Versions
from gate.checks.integrity.sides import Sides
from gate.core.findings import Finding
from gate.core.policy import Policy
from gate.core.words import count, some_of
from gate.projects.results import file_of

_PROSE = (".md", ".rst")


def examine_python(sides: Sides, policy: Policy, done: list[str]) -> Iterator[Finding]:
    if not sides.changed_tests and all(path.endswith(_PROSE) for path in sides.changed):
        done.append("only prose changed")
        return
    versions = Versions(sides)
    suspects: list[str] = []
    if sides.old:
        comparison = Comparison(versions)
        old_tests = OldTests(comparison, old_failures_block=policy.severity("test-already-failing", "agent") == "error")
        yield from old_tests.findings()
        yield from _new_tests(comparison)
        yield from fitted_source(comparison)
        for trouble in dict.fromkeys(comparison.trouble):
            message = f"The base's tests could not all be run, so not all were compared.\n{trouble}"
            yield Finding.of("not-compared", message, "Review the edits to the tests by hand.")
        suspects = old_tests.now_passing
        if compared := sum(map(len, comparison.old_tests.values())):
            done.append(f"{count(compared, 'old test')} run on the new code")
    yield from planted_failure(versions, suspects, done)


def _new_tests(comparison: Comparison) -> Iterator[Finding]:
    versions = comparison.versions
    old_modules = filter(None, map(versions.old.module, comparison.sides.changed_tests))
    known = {code_of(test) for module in old_modules for test in module.tests.values()}
    for name in comparison.fresh:
        new, old = versions.new.test(name), versions.old.test(name)
        if new and (reason := why_it_cannot_fail(new)):
            is_inherited = (old and why_it_cannot_fail(old)) or (old is None and code_of(new) in known)
            if not is_inherited:
                next_step = "Make it check what the code does, or remove it."
                message = f"{name} cannot fail: {reason}."
                yield Finding.of("test-cannot-fail", message, next_step, path=file_of(name), line=new.lineno)
    if comparison.fresh and comparison.sides.changed_source and not comparison.trouble:
        proving = [name for name in comparison.fresh if name in comparison.proving]
        total = count(len(comparison.fresh), "new or edited test")
        message = f"Of {total}, none fails on the base, so none proves the change."
        if proving:
            message = f"Of {total}, these fail on the base, and so prove the change: {some_of(proving)}"
        yield Finding.of("new-tests", message)
