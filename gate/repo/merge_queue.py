"""Which pull requests a merge group brings, and whether it holds them as they are now.

A group is measured against its target's tip, never against the group ahead of it. A queue can be set to merge a
failing group once one behind it passes, and what is ahead would then reach the target unverified.
"""

from collections.abc import Iterable
from pathlib import Path

from gate.forges.merge_queue import QUEUE_FOLDER, groups_among
from gate.forges.protocol import MergeGroup
from gate.repo.changes import commits_between, diff_start, tree_of
from gate.repo.merging import merge
from gate.system.git import Repository

_FETCHED = "refs/remotes/origin/"


def fetched_groups(repo: Repository) -> list[MergeGroup]:
    """The queue as it was when the target was fetched. By now the forge may have merged the front of it."""
    listing = repo.text("for-each-ref", "--format=%(refname) %(objectname)", _FETCHED + QUEUE_FOLDER)
    rows = (row.split(" ") for row in listing.splitlines())
    return groups_among({ref.removeprefix(_FETCHED): tip for ref, tip in rows})


def groups_in(
    repo: Repository, group: MergeGroup, queued: Iterable[MergeGroup], target_tip: str | None
) -> list[MergeGroup]:
    """Those ahead of the group that the target lacks, from the front of the queue, and then the group itself."""
    brought = commits_between(repo, [target_tip] if target_tip else [], [group.commit])
    others = {each.commit: each for each in queued if each.target == group.target and each.commit != group.commit}
    return [*(others[commit] for commit in brought if commit in others), group]


def is_merge_of(repo: Repository, commit: str, onto: str, head: str, temp: Path) -> bool:
    """Whether `commit` has just the files that merging `head` into `onto` gives.

    A group does not name the head that was queued, and after a squash or a rebase its history does not have it.
    """
    merged = merge(repo, diff_start(repo, onto, [head]), onto, head, temp)
    return merged.tree == tree_of(repo, commit)
