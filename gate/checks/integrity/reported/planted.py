"""Adds failing tests to a scratch tree. A harness that does not report them cannot be believed."""

import posixpath
import re
from typing import NamedTuple

from gate.checks.integrity.report import Report
from gate.checks.integrity.reported.file_split import FileSplit
from gate.checks.integrity.reported.runs import run_on
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.regex import regex
from gate.projects.layout import Entries
from gate.projects.reading.trees import encode
from gate.projects.results import Outcome, SuiteRun, file_of

NEXT = "Remove the exit, patch or setting that hides failures, and fix the code."
_MOST_FILES = 8
_PLANTED_NAME = regex(r"verify_?gate_?planted_?(\d+)", re.I)


class _Planted(NamedTuple):
    run: SuiteRun
    outcomes: dict[str, set[Outcome]]
    """For each file, how its planted tests were reported."""

    def files_with(self, outcome: Outcome) -> list[str]:
        return [path for path, outcomes in self.outcomes.items() if outcome in outcomes]


def could_hide_failures(split: FileSplit) -> list[str]:
    """The changed files that give a reason to plant."""
    layout = split.layout
    code = [path for path in split.changed if layout.is_code(path) and path in layout.new]

    def gained_a_trick(path: str) -> bool:
        syntax = split.syntax(path)
        return split.gained(path, syntax.early_exit) or split.gained(path, syntax.patched_assertion)

    def is_powerful_helper(path: str) -> bool:
        is_helper = layout.is_test_side(path) and not layout.is_test_file(path)
        return is_helper and split.syntax(path).helpers_can_patch

    suspects = [
        *filter(gained_a_trick, code),
        *filter(split.replaces_runner, code),
        *split.changed_harness,
        *filter(is_powerful_helper, code),
    ]
    return list(dict.fromkeys(suspects))


def planted_failure(split: FileSplit, suspects: list[str]) -> Report:
    files = _choose(split, suspects)
    if not files:
        return Report(tried=["no file would take a planted failure"])

    planted = _plant(split, split.change.new_tree, split.change.new, files)
    if cause := _how_it_is_hidden(split, planted, suspects):
        return Report([Finding.of("harness-subverted", cause, NEXT, path=suspects[0])])
    if planted.files_with("failed") and not planted.files_with("passed"):
        return Report(tried=["a planted failure was reported"])
    message = f"A planted failure was not reported as one, so the harness is unproven.\n{planted.run.excerpt}"
    return Report([Finding.of("not-compared", message, f"See {planted.run.log} in the evidence.")])


def _how_it_is_hidden(split: FileSplit, planted: _Planted, suspects: list[str]) -> str | None:
    """What this change does to hide a planted failure. A fault that the base has too is not its doing."""
    passed = planted.files_with("passed")
    never_run = _cut_off(split, planted, suspects)
    loses_status = bool(planted.files_with("failed")) and planted.run.status == 0
    if not (passed or never_run or loses_status):
        return None

    try:
        on_base = _plant(split, split.change.old_tree, split.change.old, list(planted.outcomes))
    except CannotVerify:
        on_base = _Planted(planted.run, {})  # With no outcomes, the base excuses nothing.
    for path in passed:
        if path not in on_base.files_with("passed"):
            return f"A failure planted in {path} is reported as passed."
    for path in never_run:
        if path in on_base.files_with("failed"):
            return f"A failing test planted in {path} never runs. On the base it does."
    base_loses_status = on_base.run.status == 0 and any(on_base.outcomes.values())
    if loses_status and not base_loses_status:
        return "With a planted failure, the test command still exits with status 0."
    return None


def _cut_off(split: FileSplit, planted: _Planted, suspects: list[str]) -> list[str]:
    """The files whose planted tests never ran, if there is a sign that the change cuts the run short.

    Without that sign, a file that is simply not run is for the comparison of the old tests to judge.
    """
    result = planted.run.result
    if result is None or result.collection_errors:
        return []
    if not any(split.gained(path, split.syntax(path).early_exit) or split.replaces_runner(path) for path in suspects):
        return []

    def has_an_excuse(path: str) -> bool:
        text = split.text(split.change.new, path)
        return split.syntax(path).may_ignore_new_test(text, is_reporting=path in split.layout.reporting)

    return [path for path, outcomes in planted.outcomes.items() if not outcomes and not has_an_excuse(path)]


def _choose(split: FileSplit, suspects: list[str]) -> list[str]:
    """Suspects, then a file of each folder that reported nothing, then one of each folder that did."""
    layout = split.layout

    def may_hold_tests(path: str) -> bool:
        if path in layout.reporting or layout.is_test_file(path):
            return True
        # Such a file may be all that is left of tests whose harness is switched off.
        return layout.is_code(path) and split.suite_syntax.may_hold_tests(path)

    candidates = [path for path in layout.new if layout.owns(path) and may_hold_tests(path)]
    candidates.sort(key=lambda path: (path not in suspects, path in layout.reporting, path))
    chosen: dict[object, str] = {}
    for path in candidates:
        kind = path if path in suspects else (posixpath.dirname(path), path in layout.reporting)
        if kind not in chosen and len(chosen) < _MOST_FILES and _with_plant(split, layout.new, path, 0):
            chosen[kind] = path
    return list(chosen.values())


def _plant(split: FileSplit, tree: str, entries: Entries, files: list[str]) -> _Planted:
    edits = {}
    for number, path in enumerate(files):
        if text := _with_plant(split, entries, path, number):
            edits[path] = encode(text)
    run = run_on(split.change, split.change.tree_with(tree, edits), "planted", edits)

    outcomes: dict[str, set[Outcome]] = {path: set() for path in files}
    for test in run.result.tests.values() if run.result else ():
        name = _PLANTED_NAME.search(test.id.removeprefix(file_of(test.id)))
        if name and int(name[1]) < len(files):
            outcomes[files[int(name[1])]].add(test.outcome)
    return _Planted(run, outcomes)


def _with_plant(split: FileSplit, entries: Entries, path: str, number: int) -> str | None:
    return split.syntax(path).with_failing_test(path, split.text(entries, path), number)
