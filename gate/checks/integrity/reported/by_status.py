"""What can be said of a suite whose only report is its exit status."""

import posixpath
from collections.abc import Iterator

from gate.checks.integrity.report import RESTORE, Report, not_compared
from gate.checks.integrity.reported.file_split import FileSplit
from gate.checks.integrity.reported.planted import NEXT
from gate.checks.integrity.reported.runs import has_failed, run_on
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.words import some_of
from gate.projects.layout import Entries
from gate.projects.results import SuiteRun

# A failure in a shell, and a syntax error elsewhere.
_WRECK = b"exit 1\n)(\n"


def compare_status(split: FileSplit, old: SuiteRun, *, still_runs: bool) -> Iterator[Finding]:
    """`old` is the run of the base's tests and harness on the new code."""
    change = split.change
    deleted = _deleted_tests(split)
    if not has_failed(old):
        if deleted or not still_runs:
            message = f"These pass on the new code, and no longer run: {some_of(deleted) or 'all of the suite'}"
            yield Finding.of("test-dropped", message, "Check that this is meant.", path=next(iter(deleted), None))
        return
    if has_failed(run_on(change, change.old_tree, "base")):
        yield not_compared("They fail on the base too, and the command does not say which.")
        return
    evidence = f"The base's tests pass on the base, and fail on the new code:\n{old.excerpt}"
    path = next(iter([*deleted, *split.changed_harness, *split.old_side]), None)
    if not still_runs:
        yield Finding.of("test-silenced", f"The suite no longer runs.\n{evidence}", RESTORE, path=path, content="all")
    elif deleted and _fail_when_restored(split, deleted):
        message = f"{some_of(deleted)}: removed.\n{evidence}"
        yield Finding.of("test-silenced", message, RESTORE, path=path, content="\n".join(deleted))
    elif deleted or any(file in change.new for file in split.old_side):
        edited = some_of(sorted(split.old_side))
        message = f"The suite passes only with the edits to {edited}.\n{evidence}"
        next_step = "Check that the behaviour was meant to change, and that no test was silenced."
        yield Finding.of("expectation-changed", message, next_step, path=path, content=f"{change.new_tree} {edited}")


def wrecked_tests(split: FileSplit) -> Report:
    """A test cannot be planted in an unknown runner, but every runner must notice that its files are ruined."""
    change = split.change
    if _notices_wreck(split, change.new_tree, change.new):
        return Report(tried=["ruined test files were reported"])
    if _notices_wreck(split, change.old_tree, change.old):
        message = "With every test file ruined, the test command still succeeds. On the base it fails."
        return Report([Finding.of("harness-subverted", message, NEXT, path=split.changed_harness[0])])
    message = "The test command succeeds with its test files ruined, so the harness is unproven."
    return Report([Finding.of("not-compared", message, "Check that the command can fail.")])


def _notices_wreck(split: FileSplit, tree: str, entries: Entries) -> bool:
    code = [
        path
        for path in entries
        if split.layout.owns(path) and split.layout.is_code(path) and not split.layout.is_harness(path)
    ]
    ruined = dict.fromkeys(list(filter(split.layout.is_test_side, code)) or code, _WRECK)
    try:
        return has_failed(run_on(split.change, split.change.tree_with(tree, ruined), "planted"))
    except CannotVerify:
        return True  # No report, or no end: that is not a success.


def _deleted_tests(split: FileSplit) -> list[str]:
    """Test files that are gone, unless they may have moved, or have gone with what they tested."""
    old, new = split.change.old, split.change.new
    tests = [path for path in split.old_side if split.layout.is_test_file(path)]
    if any(path not in old for path in tests):
        return []
    stems = {posixpath.basename(path).partition(".")[0] for path in split.source if path not in new}
    gone = {path: split.text(old, path) for path in tests if path not in new}
    return [
        path
        for path, text in gone.items()
        if not split.words(path, text) & split.removed_names and not any(stem in text for stem in stems)
    ]


def _fail_when_restored(split: FileSplit, deleted: list[str]) -> bool:
    """Under the new harness, since the old one may fail for want of a new build step."""
    change = split.change
    if len(deleted) == len(split.old_side):
        return True  # That is the run which has just failed.
    tree = change.tree_with(change.new_tree, {path: change.old[path] for path in deleted})
    return has_failed(run_on(change, tree, "old"))
