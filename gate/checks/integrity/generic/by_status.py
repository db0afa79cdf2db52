"""What can be said of a suite whose only report is its exit status."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from gate.checks.integrity.generic.division import Division, Entries
from gate.checks.integrity.generic.planted import NEXT
from gate.checks.integrity.generic.runs import RESTORE, has_failed, not_compared, run_on
from gate.checks.integrity.generic.source import words_in
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.words import some_of
from gate.projects.trials import Trial

# A failure in a shell, and a syntax error elsewhere.
_WRECK = b"exit 1\n)(\n"


def compare_status(division: Division, old: Trial, *, still_runs: bool) -> Iterator[Finding]:
    """`old` is the run of the base's tests and harness on the new code."""
    sides = division.sides
    deleted = _deleted_tests(division)
    if not has_failed(old):
        if deleted or not still_runs:
            message = f"These pass on the new code, and no longer run: {some_of(deleted) or 'all of the suite'}"
            yield Finding.of("test-dropped", message, "Check that this is meant.", path=next(iter(deleted), None))
        return
    if has_failed(run_on(sides, sides.old_tree, "base")):
        yield not_compared("They fail on the base too, and the command does not say which.")
        return
    evidence = f"The base's tests pass on the base, and fail on the new code:\n{old.excerpt}"
    path = next(iter([*deleted, *division.changed_harness, *division.old_side]), None)
    if not still_runs:
        yield Finding.of("test-silenced", f"The suite no longer runs.\n{evidence}", RESTORE, path=path, content="all")
    elif deleted and _fail_when_restored(division, deleted):
        message = f"{some_of(deleted)}: removed.\n{evidence}"
        yield Finding.of("test-silenced", message, RESTORE, path=path, content="\n".join(deleted))
    elif deleted or any(file in sides.new for file in division.old_side):
        edited = some_of(sorted(division.old_side))
        message = f"The suite passes only with the edits to {edited}.\n{evidence}"
        next_step = "Check that the behaviour was meant to change, and that no test was silenced."
        yield Finding.of("expectation-changed", message, next_step, path=path, content=f"{sides.new_tree} {edited}")


def wrecked_tests(division: Division, done: list[str]) -> Iterator[Finding]:
    """A test cannot be planted in an unknown runner, but every runner must notice that its files are ruined."""
    sides = division.sides
    if _notices_wreck(division, sides.new_tree, sides.new):
        done.append("ruined test files were reported")
        return
    with suppress(CannotVerify):
        if _notices_wreck(division, sides.old_tree, sides.old):
            message = "With every test file ruined, the test command still succeeds. On the base it fails."
            yield Finding.of("harness-subverted", message, NEXT, path=division.changed_harness[0])
            return
    message = "The test command succeeds with its test files ruined, so the harness is unproven."
    yield Finding.of("not-compared", message, "Check that the command can fail.")


def _notices_wreck(division: Division, tree: str, entries: Entries) -> bool:
    code = [
        path for path in entries if division.is_ours(path) and division.is_code(path) and not division.is_harness(path)
    ]
    ruined = dict.fromkeys(list(filter(division.is_test_side, code)) or code, _WRECK)
    try:
        return has_failed(run_on(division.sides, division.sides.tree_with(tree, ruined), "planted"))
    except CannotVerify:
        return True  # No report, or no end: that is not a success.


def _deleted_tests(division: Division) -> list[str]:
    """Test files that are gone, unless they may have moved, or have gone with what they tested."""
    old, new = division.sides.old, division.sides.new
    tests = [path for path in division.old_side if division.is_test_file(path)]
    if any(path not in old for path in tests):
        return []
    stems = {posixpath.basename(path).partition(".")[0] for path in division.source if path not in new}
    gone = {path: division.text(old, path) for path in tests if path not in new}
    return [
        path
        for path, text in gone.items()
        if not words_in(path, text) & division.removed_names and not any(stem in text for stem in stems)
    ]


def _fail_when_restored(division: Division, deleted: list[str]) -> bool:
    """Under the new harness, since the old one may fail for want of a new build step."""
    sides = division.sides
    if len(deleted) == len(division.old_side):
        return True  # That is the run which has just failed.
    tree = sides.tree_with(sides.new_tree, {path: sides.old[path] for path in deleted})
    return has_failed(run_on(sides, tree, "old"))
