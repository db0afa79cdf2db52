"""What is said of new and edited tests, and of tests that the new source switches off."""

from collections.abc import Iterator
from dataclasses import replace

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.report import RESTORE
from gate.checks.integrity.weakening import why_it_cannot_fail
from gate.core.findings import Finding
from gate.core.words import count, some_of
from gate.projects.results import TestResult, file_of


def tests_that_cannot_fail(comparison: Comparison) -> Iterator[Finding]:
    for name in comparison.fresh:
        new, old = comparison.new.test(name), comparison.old.test(name)
        reason = why_it_cannot_fail(new) if new else None
        if new is None or reason is None:
            continue
        # The base already had this test, under this name or another, and it could not fail there either.
        is_inherited = why_it_cannot_fail(old) if old else _was_on_the_base(comparison, new.code)
        if not is_inherited:
            message = f"{name} cannot fail: {reason}."
            next_step = "Make it check what the code does, or remove it."
            yield Finding.of("test-cannot-fail", message, next_step, path=file_of(name), line=new.line)


def _was_on_the_base(comparison: Comparison, code: str) -> bool:
    files = map(comparison.old.file, comparison.change.changed_test_holders)
    return any(test.code == code for file in files for test in file.tests.values())


def tests_that_prove_the_change(comparison: Comparison) -> Iterator[Finding]:
    if not comparison.fresh or not comparison.change.changed_source or comparison.trouble:
        return
    proving = [name for name in comparison.fresh if name in comparison.proving]
    total = count(len(comparison.fresh), "new or edited test")
    if proving:
        message = f"Of {total}, these fail on the base, and so prove the change: {some_of(proving)}"
    else:
        message = f"Of {total}, none fails on the base, so none proves the change."
    yield replace(Finding.of("new-tests", message), is_proof=bool(proving))


def skipped_by_the_source(comparison: Comparison) -> Iterator[Finding]:
    change = comparison.change
    if not change.has_source_edits or not change.suite.ecosystem.syntax().skips_at_run_time:
        return
    for skip in comparison.switched_off:
        name = comparison.new.name_of(skip.id)
        ran = _on_the_old_code(comparison, skip)
        if not ran or comparison.went_with_its_code(name, None):
            continue
        if skip.outcome == "skipped":
            message = f"{skip.id} runs on the old code, and the new code makes it skip.\n{skip.message}"
        elif ran[0].outcome == "passed" and name not in comparison.broken:
            message = f"{skip.id} passes on the old code, and is an expected failure on the new.\n{skip.message}"
        else:
            continue
        test = comparison.new.test(name)
        line = test.line if test else None
        yield Finding.of("test-silenced", message.strip(), RESTORE, path=file_of(name), line=line, content=name)


def _on_the_old_code(comparison: Comparison, skip: TestResult) -> list[TestResult]:
    """The base's tests that the skip stands for, and that do run there. A whole file can skip."""
    results = comparison.new_on_old.tests
    if skip.id == file_of(skip.id):
        meant = [test for test in results.values() if file_of(test.id) == skip.id]
    else:
        meant = [results[skip.id]] if skip.id in results else []
    ran = (test for test in meant if test.outcome in ("passed", "failed"))
    return [test for test in ran if comparison.old.test(comparison.old.name_of(test.id))]
