"""A `Change` for the working tree, the index or a commit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from gate.core.change import Change, FileChange
from gate.core.errors import CannotVerify, UsageError
from gate.repo import snapshot
from gate.repo.base import default_branch
from gate.system.git import Repository


def commit_change(repo: Repository, name: str, base: str | None) -> Change:
    head = repo.resolve(name)
    if head is None:
        raise CannotVerify(f"`{name}` is not a commit in this clone.", "Fetch it, or correct --head.", "git-failed")
    return _change(repo, "commit", tree_of(repo, head), [head], base)


def uncommitted_change(repo: Repository, base: str | None, temp: Path, *, staged: bool) -> Change:
    if repo.is_bare:
        raise UsageError("There is no working tree here.", "Run from the project's folder, or pass --head.")
    parents = _pending_parents(repo)
    tree = snapshot.index_tree(repo, temp) if staged else snapshot.working_tree(repo, temp)
    return replace(_change(repo, "index" if staged else "worktree", tree, parents, base), uncommitted_on=parents)


def tree_change(repo: Repository, tree: str, head: str | None, base: str | None) -> Change:
    """A tree made elsewhere, as if it lay uncommitted on `head`."""
    parents = (head,) if head else ()
    return replace(_change(repo, "worktree", tree, parents, base), uncommitted_on=parents)


def pending_commit(repo: Repository, temp: Path) -> Change:
    """Only what the commit being made adds to its parents, under the target branch's policy."""
    parents = _pending_parents(repo)
    tree = snapshot.index_tree(repo, temp)
    head = parents[0] if parents else None
    start = head or repo.empty_tree()
    files = repo.diff(start, tree)
    for merged in parents[1:]:
        differing = {file.path for file in repo.diff(merged, tree)}
        files = [file for file in files if file.path in differing]
    default = default_branch(repo, repo.remotes())
    return Change("index", tree, head, default[1] if default else head, start, (), tuple(files), parents)


def tree_of(repo: Repository, commit: str) -> str:
    return repo.text("rev-parse", f"{commit}^{{tree}}")


def diff_start(repo: Repository, base: str | None, heads: Sequence[str]) -> str:
    """The merge base, or the empty tree where the histories are unrelated."""
    if base and heads:
        if merge_base := base if list(heads) == [base] else repo.ask("merge-base", base, *heads):
            return merge_base
        if repo.is_shallow():
            raise CannotVerify(
                f"This shallow clone lacks the commit where the change left its base, {base[:7]}.",
                "Run `git fetch --unshallow` (in CI: `fetch-depth: 0`).",
                "no-base",
            )
    return repo.empty_tree()


def commits_between(repo: Repository, known: Sequence[str], heads: Sequence[str]) -> tuple[str, ...]:
    if set(heads) <= set(known):
        return ()
    revisions = "".join(f"{line}\n" for line in (*heads, *(f"^{tip}" for tip in known)))
    return tuple(repo.text("rev-list", "--topo-order", "--reverse", "--stdin", stdin=revisions.encode()).split())


def parents_of(repo: Repository, commits: Sequence[str]) -> dict[str, list[str]]:
    """In the order of `commits`."""
    rows = repo.text("rev-list", "--no-walk=unsorted", "--parents", "--stdin", stdin="\n".join(commits).encode())
    return {commit: parents for commit, *parents in map(str.split, rows.splitlines())}


def _change(
    repo: Repository, kind: Literal["worktree", "index", "commit"], tree: str, heads: Sequence[str], base: str | None
) -> Change:
    start = diff_start(repo, base, heads)
    commits = commits_between(repo, [base] if base else [], heads)
    files: list[FileChange] = repo.diff(start, tree)
    return Change(kind, tree, heads[0] if heads else None, base, start, commits, tuple(files))


def _pending_parents(repo: Repository) -> tuple[str, ...]:
    head = repo.ask("rev-parse", "--quiet", "--verify", "HEAD")
    merging = repo.git_path("MERGE_HEAD")
    return (*([head] if head else []), *(merging.read_text().split() if merging.exists() else []))
