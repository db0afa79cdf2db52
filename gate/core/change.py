"""The subject of a run: a git tree and a base."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

ABSENT = "000000"
SYMLINK = "120000"
SUBMODULE = "160000"


class FileChange(NamedTuple):
    """One path's entry before and after. A rename is two of these, so both of its ends count."""

    path: str
    old_mode: str
    new_mode: str
    old_oid: str
    new_oid: str

    @property
    def action(self) -> str:
        if self.old_mode == ABSENT:
            return "added"
        if self.new_mode == ABSENT:
            return "deleted"
        return "mode changed" if self.old_oid == self.new_oid else "edited"


@dataclass(frozen=True)
class Change:
    kind: Literal["worktree", "index", "commit"]
    tree: str
    head: str | None
    """The commit whose tree is the subject, or on which the uncommitted subject sits. None before the first commit."""
    base: str | None
    """The target branch's pinned tip, from which the policy is read. None for the first push of a repository."""
    start: str
    """The commit where the diff starts, usually the merge base; the empty tree when there is none."""
    commits: tuple[str, ...]
    """The commits that are leaving, oldest first."""
    files: tuple[FileChange, ...]
    """The net difference from `start`, less what the destination already holds."""
    uncommitted_on: tuple[str, ...] | None = None
    """The parents that the subject would have as a commit (two during a merge). None when it is a commit."""
    ref: str | None = None
    """The ref being pushed to."""
    tags: tuple[str, ...] = ()
    """The annotated tag objects that are leaving."""
    extends: str | None = None
    """The one commit, already at the destination, that the change builds on."""
    is_base_private: bool = False
    """The destination does not have the base, which then gives the policy and excuses no secret."""
    upstream: str | None = None
    """The newest of `commits` that another remote has, as the project of a fork does. Their secrets still leave."""
    notices: tuple[str, ...] = ()

    @property
    def before(self) -> str:
        """The code whose behaviour the subject's is compared with."""
        return self.upstream or self.extends or self.start

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.commits or self.tags)
