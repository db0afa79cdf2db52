"""The change under review, as every part of the review sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate.core.change import Change
from gate.core.policy import ReviewPolicy
from gate.pull_requests.shared.reading import CodeReader
from gate.pull_requests.shared.safeguards import Safeguards
from gate.repo.diff import FileDiff
from gate.system.git import Repository
from gate.system.patterns import Patterns

_WRITTEN_HERE = ("commit", "revert")
_REWRITTEN_HERE = ("rebase", "cherry-pick", "pull", "merge", "am")


@dataclass
class Subject:
    repo: Repository
    change: Change
    diff: dict[str, FileDiff]
    safeguards: Safeguards
    temp: Path
    description: str
    why_untrusted: str | None
    """Why its code must not be run, even in the sandbox."""

    @property
    def policy(self) -> ReviewPolicy:
        return self.safeguards.policy.review

    @cached_property
    def reader(self) -> CodeReader:
        return CodeReader(self.repo, self.change, self.safeguards.redactor)

    @cached_property
    def excluded(self) -> Patterns:
        return Patterns(self.policy.exclude)

    def redact(self, text: str) -> str:
        return self.safeguards.redactor.text(text)

    def quote(self, path: str | None, line: int | None) -> str:
        lines = self.reader.lines(path) if path and line else None
        return lines[line - 1][:500] if lines and line and line <= len(lines) else ""


def is_made_here(repo: Repository, commits: Sequence[str]) -> bool:
    """Whether the user wrote these commits. An author's address can be forged, but this clone's reflog cannot."""
    if not commits:
        return True
    if repo.is_bare:
        return False
    address = repo.ask("config", "user.email")
    rows = (row.split("\0") for row in repo.text("log", "-g", "--all", "--format=%H%x00%ae%x00%gs").split("\n") if row)
    own = {
        commit
        for commit, author, action in rows
        if (action.startswith(_WRITTEN_HERE) and (author == address or not action.startswith("commit (amend)")))
        or (action.startswith(_REWRITTEN_HERE) and author == address and _makes_a_commit(action))
    }
    return own.issuperset(commits)


def _makes_a_commit(action: str) -> bool:
    """As opposed to moving to one that came from elsewhere."""
    how, _, said = action.partition(": ")
    steps = ("(pick)", "(reword)", "(squash)", "(fixup)", "(continue)", "(edit)")
    return how in ("cherry-pick", "am") or how.endswith(steps) or said.startswith("Merge made by")
