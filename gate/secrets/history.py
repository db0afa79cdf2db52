"""Every version of a file that a change brings: in each commit, and uncommitted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.core.change import ABSENT, SUBMODULE, Change
from gate.system.git import RAW_DIFF, Repository, split_nul

# Memory stays flat however long the history, at three git processes a batch.
_COMMITS_A_BATCH = 1000
_MANY_FILES = 500


class Revision(NamedTuple):
    commit: str | None
    """None when it is uncommitted."""
    path: str | None
    """None for the message of a commit or tag."""
    oid: str
    parents: tuple[str, ...] = ()
    """The file's content in each parent that has it."""


def batches(repo: Repository, change: Change) -> Iterator[list[Revision]]:
    """Oldest first, so that a secret is first seen in the commit that brought it."""
    for at in range(0, len(change.commits), _COMMITS_A_BATCH):
        commits = change.commits[at : at + _COMMITS_A_BATCH]
        if _is_one_large_commit(repo, change):  # Its diff is the change's own, which git has already made.
            files = _differing(repo, commits[0], change.tree, (change.start,))
        else:
            files = _committed(repo, commits)
        yield [*files, *(Revision(commit, None, commit) for commit in commits)]
    if change.tags:
        yield [Revision(tag, None, tag) for tag in change.tags]
    if change.uncommitted_on is not None:
        yield list(_differing(repo, None, change.tree, change.uncommitted_on or (repo.empty_tree(),)))


def has_content(mode: str) -> bool:
    return mode not in (ABSENT, SUBMODULE)


def _is_one_large_commit(repo: Repository, change: Change) -> bool:
    if len(change.commits) != 1 or len(change.files) < _MANY_FILES:
        return False
    (commit,) = change.commits
    tree_and_parents = repo.text("rev-parse", f"{commit}^{{tree}}", f"{commit}^@").split()
    return tree_and_parents == [change.tree, change.start]


def _committed(repo: Repository, commits: Sequence[str]) -> Iterator[Revision]:
    # With -c a merge lists the files that differ from every parent, with one colon for each parent.
    listing = repo.run("diff-tree", "--stdin", "--root", "-c", *RAW_DIFF, stdin="\n".join([*commits, ""]).encode())
    fields = iter(split_nul(listing))
    commit = None
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        sides = field.count(":") + 1
        words = field.lstrip(":").split()
        yield from _revision(commit, next(fields), list(zip(words[:sides], words[sides:-1], strict=True)))


def _differing(repo: Repository, commit: str | None, tree: str, parents: Sequence[str]) -> Iterator[Revision]:
    diffs = [{file.path: file for file in repo.diff(parent, tree)} for parent in parents]
    for path, file in diffs[0].items():
        if all(path in diff for diff in diffs):
            before = [(diff[path].old_mode, diff[path].old_oid) for diff in diffs]
            yield from _revision(commit, path, [*before, (file.new_mode, file.new_oid)])


def _revision(commit: str | None, path: str, sides: list[tuple[str, str]]) -> Iterator[Revision]:
    *before, (mode, oid) = sides
    parents = tuple(dict.fromkeys(old_oid for old_mode, old_oid in before if has_content(old_mode)))
    if has_content(mode) and oid not in parents:
        yield Revision(commit, path, oid, parents)
