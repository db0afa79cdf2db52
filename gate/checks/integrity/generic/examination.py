"""Every question that integrity asks of a suite in another language, or of a configured command."""

from collections.abc import Iterator

from gate.checks.integrity.generic.by_status import compare_status, wrecked_tests
from gate.checks.integrity.generic.division import Division
from gate.checks.integrity.generic.old_tests import OldTests
from gate.checks.integrity.generic.planted import could_hide_failures, planted_failure
from gate.checks.integrity.generic.runs import has_failed, not_compared, run_on
from gate.checks.integrity.sides import Sides
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import Policy
from gate.core.words import count
from gate.projects.results import file_of
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.trials import Trial


def examine_generic(sides: Sides, trial: Trial | None, policy: Policy, done: list[str]) -> Iterator[Finding]:
    """`trial` is the subject's run, or None if the subject no longer has this suite."""
    division, notes = Division(sides), list[str]()
    name = sides.suite.manifest if isinstance(sides.suite, NativeSuite) else f"`{sides.suite.command}`"
    if trial is None and not any(division.is_ours(path) and division.is_code(path) for path in sides.new):
        done.append(f"{name}: removed with all its code")
        return
    suspects = could_hide_failures(division)
    for path in division.changed_harness:
        if path in sides.old and path not in sides.changed_settings:
            message = "The change edits how tests are run."
            yield Finding.of("harness-changed", message, "Have a reviewer confirm it.", path=path)
    try:
        yield from _old_tests(division, trial, suspects, policy, notes)
    except CannotVerify as error:
        yield not_compared(error.cause)
    try:
        if trial and trial.result and division.language != "command" and suspects:
            yield from planted_failure(division, suspects, notes)
        elif trial and division.changed_harness and not has_failed(trial):
            yield from wrecked_tests(division, notes)
        elif trial:
            notes.append("no failure planted")
    except CannotVerify as error:
        yield Finding.of("not-compared", f"A failure could not be planted, so the harness is untested.\n{error.cause}")
    done.append(f"{name}: {', '.join(notes) or 'not compared'}")


def _old_tests(
    division: Division, trial: Trial | None, suspects: list[str], policy: Policy, notes: list[str]
) -> Iterator[Finding]:
    sides = division.sides
    if not sides.old or (isinstance(sides.suite, NativeSuite) and not _was_a_suite(sides, sides.suite)):
        notes.append("the base has no such suite to compare")
        return
    # A new test file takes nothing from the others, unless it holds something like TestMain.
    edited = [p for p in division.old_side if p in sides.old or p in suspects or not division.is_test_file(p)]
    can_skip = bool(division.source) and division.language != "rust"  # There a skip is always written in the test.
    skipping = {file_of(test.id) for test in sides.head.with_outcome("skipped")} if can_skip else set()
    if trial and not edited and not skipping:
        notes.append("no old test was edited")
        return
    if trial and trial.result is None and has_failed(trial):
        notes.append("not compared, as the suite fails and names no test")
        return
    is_narrow = trial and division.language in ("javascript", "go") and all(map(division.is_test_file, edited))
    files = sorted({*edited, *skipping}) if is_narrow and not suspects else []
    old = run_on(sides, division.old_tests_on_new_code(), "old", files)
    if old.result and old.result.collection_errors and division.removed_names and division.language in ("go", "rust"):
        old = run_on(sides, division.old_tests_on_new_code(without_removed=True), "old", files)
    if old.result is None or (trial and trial.result is None):
        yield from compare_status(division, old, still_runs=trial is not None)
        notes.append("the base's tests run on the new code; only the exit status compared, not single tests or skips")
        return
    if not old.result.finished:
        yield not_compared(f"On the new code, they end early.\n{old.excerpt}")
    blocks = policy.severity("test-already-failing", "agent") == "error"
    yield from OldTests(division, files, old.result, old_failures_block=blocks).findings()
    notes.append(f"{count(len(old.result.tests), 'old test')} run on the new code")


def _was_a_suite(sides: Sides, suite: NativeSuite) -> bool:
    try:
        sides.lab.runner(suite, sides.old_tree)
    except CannotVerify:
        return False
    return True
