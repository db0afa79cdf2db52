"""GitHub's merge queue. Each pull request in it has a branch, whose name is all that says which one it is."""

from collections.abc import Mapping

from gate.core.regex import regex
from gate.forges.protocol import MergeGroup

QUEUE_FOLDER = "gh-readonly-queue"
_BRANCH = regex(rf"{QUEUE_FOLDER}/(.+)/pr-([1-9][0-9]{{0,8}})-[0-9a-f]+")


def read_group(branch: str, commit: str) -> MergeGroup | None:
    """None for a branch that is not a queue's."""
    found = _BRANCH.fullmatch(branch)
    return MergeGroup(branch, commit, int(found[2]), found[1]) if found else None


def groups_among(tips: Mapping[str, str]) -> list[MergeGroup]:
    groups = (read_group(branch, commit) for branch, commit in tips.items())
    return [group for group in groups if group]
