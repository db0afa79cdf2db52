"""Changes with known defects, made by reversing real bug fixes, and honest commits of the same size as controls."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gate.core.change import Change, FileChange
from gate.pull_requests.shared.new_lints import NOT_SHIPPED
from gate.repo.changes import tree_of
from gate.repo.diff import read_diff
from gate.repo.trees import compose
from gate.system.git import Repository

MAX_FILES = 3
MAX_LINES = 40
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|h|swift)$")
_FIX = re.compile(r"\b(fix(e[sd])?|bug(fix)?|regression|crash(es)?)\b", re.I)
# Such a commit may or may not mend a defect, so it is neither a case nor a control.
_MAY_FIX = re.compile(
    r"\b(revert|correct|handle|avoid|prevent|ensure|don'?t|close[sd]?|resolve[sd]?|error|issue)\b", re.I
)
_NO_DEFECT = re.compile(
    r"\b(typos?|spelling|doc\w*|comments?|lint\w*|flake8|style|format\w*|typ(e|es|ing)|mypy|tests?|ci)\b", re.I
)


class Case(NamedTuple):
    commit: str
    change: Change
    defect: dict[str, frozenset[int]]
    """The lines that the fix would touch. Empty for a control."""


def is_bug_fix(title: str) -> bool:
    return bool(_FIX.search(title)) and not _NO_DEFECT.search(title)


def find_cases(repo: Repository, temp: Path, most: int) -> Iterator[Case]:
    """Up to `most` of each kind, newest first. Only source is changed, or the tests would give the answer away."""
    left = {True: most, False: most}
    for entry in repo.text("log", "--no-merges", "--min-parents=1", "-z", "--format=%H %P %B", "HEAD").split("\0")[:-1]:
        commit, parent, message = entry.split(" ", 2)
        title = message.partition("\n")[0]
        is_fix = is_bug_fix(title)
        if (
            not left[is_fix]
            or _NO_DEFECT.search(title)
            or (not is_fix and (_FIX.search(message) or _MAY_FIX.search(message)))
        ):
            continue
        files = repo.diff(parent, commit)
        source = [file for file in files if _SOURCE.search(file.path) and not NOT_SHIPPED.search(file.path)]
        # A fix that comes with a test mends behaviour. Controls have one too, so that they are as likely to change it.
        has_test = any("test" in file.path and _SOURCE.search(file.path) for file in files if file not in source)
        if not (has_test and 0 < len(source) <= MAX_FILES and all(file.action == "edited" for file in source)):
            continue
        if case := _case(repo, temp, commit, parent, source, is_fix):
            left[is_fix] -= 1
            yield case
        if not any(left.values()):
            return


def _case(
    repo: Repository, temp: Path, commit: str, parent: str, source: list[FileChange], is_fix: bool
) -> Case | None:
    before = tree_of(repo, parent)
    after = compose(repo, before, {file.path: repo.entries(commit)[file.path] for file in source}, temp)
    start, tree = (after, before) if is_fix else (before, after)
    diff = read_diff(repo, start, tree)
    if not 0 < sum(len(edit.old) + len(edit.new) for file in diff.values() for edit in file.edits) <= MAX_LINES:
        return None
    change = Change("commit", tree, None, start, start, (), tuple(repo.diff(start, tree)))
    return Case(commit, change, {path: file.touched for path, file in diff.items()} if is_fix else {})
