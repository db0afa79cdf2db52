"""Which pull requests a merge group brings.

A group is measured against its target's tip, never against the group ahead of it. A queue can be set to merge a
failing group once one behind it passes, and what is ahead would then reach the target unverified.
"""

from collections.abc import Iterable

from gate.forges.merge_queue import QUEUE_FOLDER, groups_among
from gate.forges.protocol import MergeGroup
from gate.repo.changes import commits_between
from gate.system.git import Repository

_FETCHED = "refs/remotes/origin/"


def fetched_groups(repo: Repository) -> list[MergeGroup]:
    """The queue as it was when the target was fetched. By now the forge may have merged the front of it."""
    listing = repo.text("for-each-ref", "--format=%(refname) %(objectname)", _FETCHED + QUEUE_FOLDER)
    rows = (row.split(" ") for row in listing.splitlines())
    return groups_among({ref.removeprefix(_FETCHED): tip for ref, tip in rows})


def numbers_in(repo: Repository, group: MergeGroup, queued: Iterable[MergeGroup], target_tip: str | None) -> list[int]:
    """The group's own pull request, and those ahead of it that the target lacks."""
    brought = set(commits_between(repo, [target_tip] if target_tip else [], [group.commit]))
    ahead = [each.number for each in queued if each.target == group.target and each.commit in brought]
    return sorted({group.number, *ahead})
