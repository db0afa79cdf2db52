"""Which commits of a change came from elsewhere, by this clone's tracking refs and reflogs.

Anyone can make a ref or add a remote. So a ref counts only if git got it from its remote, and never for
commits that were made here and that nobody else has built on.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gate.core.change import Change
from gate.core.regex import regex
from gate.repo.base import default_branch
from gate.repo.changes import parents_of
from gate.repo.inherited import without_parent_branches, without_upstream
from gate.system.environment import in_ci
from gate.system.git import Repository

_UPSTREAM_NAMES = ("upstream", "origin")
_MOST_ROOTS = 50
# How git's reflogs say that a commit was made, and not merely checked out or fast-forwarded to.
_MADE = regex(
    r"(commit|revert|am)\b|cherry-pick(?!: fast-forward)|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):"
    r"|.*: Merge made by"
)
# A fetch with a refspec of its own, as in `git fetch . HEAD:refs/remotes/a/b`, can put anything anywhere.
_FROM_A_REMOTE = regex(r"update by push$|(fetch|pull)\b[^:]*: [^:]*$|clone: |remote: renamed ")


class TrackingRef(NamedTuple):
    remote: str
    branch: str
    tip: str

    @property
    def name(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"


class Provenance(NamedTuple):
    """The tips of what a change builds on."""

    parent_branches: Sequence[str] = ()
    upstream: Sequence[str] = ()

    def excuse(self, repo: Repository, change: Change) -> Change:
        change = without_parent_branches(repo, change, self.parent_branches)
        return without_upstream(repo, change, self.upstream)


def without_inherited(repo: Repository, change: Change, name: str = "HEAD") -> Change:
    """For a change against the default base. `name` is what its head was called."""
    return find_provenance(repo, change, name).excuse(repo, change)


def find_provenance(repo: Repository, change: Change, name: str = "HEAD") -> Provenance:
    """It asks no remote. CI is the enforcement, and there a branch answers for all that it would merge."""
    holding = [] if in_ci() else refs_holding(repo, change.commits)
    if not holding:
        return Provenance()
    own_remote = next((remote for remote in repo.remotes() if default_branch(repo, [remote])), None)
    parents = _parent_branches(repo, [ref for ref in holding if ref.remote == own_remote], name)
    others = [ref for ref in holding if ref.remote != own_remote]
    upstream = [ref.tip for ref in upstream_refs(repo, others, to_default=False)]
    return Provenance(parents, before_own_work(repo, upstream))


def refs_holding(repo: Repository, commits: Sequence[str]) -> list[TrackingRef]:
    """The tracking refs that claim some of these commits."""
    if not commits:
        return []
    parents = parents_of(repo, commits)
    roots = [commit for commit in commits if parents.keys().isdisjoint(parents[commit])]
    containing = [f"--contains={commit}" for commit in roots[:_MOST_ROOTS]]
    rows = repo.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *containing, "refs/remotes/")
    remotes = repo.remotes() if rows else []
    found = []
    for name, tip in (row.split(" ") for row in rows.splitlines()):
        for remote in remotes:
            if name.startswith(f"{remote}/") and name != f"{remote}/HEAD":
                found.append(TrackingRef(remote, name.removeprefix(f"{remote}/"), tip))
    return found


def upstream_refs(repo: Repository, refs: Iterable[TrackingRef], *, to_default: bool) -> list[TrackingRef]:
    """Those of other remotes' refs that a change may build on. A default branch takes only upstream's own."""
    found = []
    for ref in refs:
        is_upstream = ref.remote in _UPSTREAM_NAMES
        is_default = default_branch(repo, [ref.remote]) == (ref.branch, ref.tip)
        counts = (is_upstream and is_default) if to_default else (is_upstream or is_default)
        if counts and _came_from_its_remote(repo, ref):
            found.append(ref)
    return found


def before_own_work(repo: Repository, tips: Sequence[str], reflog: str = "--all") -> list[str]:
    """Each tip, or its nearest ancestor that the reflog does not show as made here. With no reflog, none."""
    entries = _reflog(repo, reflog) if tips else []
    if not entries:
        return []
    made_here = {commit for commit, what in entries if _MADE.match(what)}
    found: list[str | None] = []
    for tip in tips:
        ancestors = repo.text("rev-list", "--first-parent", f"--max-count={len(made_here) + 1}", tip).split()
        found.append(next((commit for commit in ancestors if commit not in made_here), None))
    return list(filter(None, found))


def _parent_branches(repo: Repository, refs: list[TrackingRef], name: str) -> list[str]:
    """A branch answers for its own commits, also once it has pushed them, under whatever name."""
    if not refs or name.startswith("-"):
        return []
    own = repo.ask("rev-parse", "--quiet", "--verify", "--symbolic-full-name", name) or ""
    if not own.startswith("refs/heads/"):
        return []
    pushed = next((ref for ref in refs if ref.branch == own.removeprefix("refs/heads/")), None)
    if pushed:  # Whatever holds the branch's own tip is stacked on it, and is no parent.
        stacked = repo.text("for-each-ref", "--format=%(refname)", f"--contains={pushed.tip}", "refs/remotes/")
        refs = [ref for ref in refs if ref.name not in stacked.split("\n")]
    tips = [ref.tip for ref in refs if _came_from_its_remote(repo, ref)]
    return before_own_work(repo, tips, own)


def _came_from_its_remote(repo: Repository, ref: TrackingRef) -> bool:
    entries = _reflog(repo, "--max-count=1", ref.name)
    return not entries or bool(_FROM_A_REMOTE.match(entries[0][1]))  # `git clone` writes no entry.


def _reflog(repo: Repository, *which: str) -> list[tuple[str, str]]:
    """Each entry's commit and what brought it, the newest first."""
    rows = repo.text("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", *which, "--")
    return [(row.partition(" ")[0], row.partition(" ")[2]) for row in rows.split("\n") if row]
