"""A `Change` for one ref of a push, as the sender or the receiver sees it."""

from dataclasses import dataclass
from typing import NamedTuple

from gate.core.change import Change, FileChange
from gate.core.errors import CannotVerify
from gate.repo.base import default_branch
from gate.repo.changes import commits_between, diff_start, tree_of
from gate.system.git import Repository


class RefUpdate(NamedTuple):
    ref: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Destination:
    default_ref: str | None
    default_tip: str | None
    tips: tuple[str, ...]
    """Everything reachable from these is there already."""


def parse_updates(text: str, *, receiving: bool) -> list[RefUpdate]:
    """The lines that git gives a pre-receive or pre-push hook."""
    updates = []
    for line in filter(str.strip, text.split("\n")):
        # The local name comes first and may hold spaces, as in `HEAD@{1 day ago}`; it is never used.
        fields = line.rstrip("\r").rsplit(" ", 3)
        if len(fields) == (3 if receiving else 4):
            old, new, ref = fields if receiving else (fields[3], fields[1], fields[2])
            if all(len(oid) in (40, 64) and not oid.strip("0123456789abcdef") for oid in (old, new)):
                updates.append(RefUpdate(ref, old if old.strip("0") else None, new if new.strip("0") else None))
                continue
        raise CannotVerify(
            "The hook's input is not git's list of refs.",
            "If another hook calls the gate, have it pass on its standard input unchanged.",
        )
    return updates


def remote_destination(repo: Repository, remote: str, url: str) -> Destination:
    """The policy can come from another remote, as for a new fork. What this one holds cannot be guessed from that."""
    names = repo.remotes()
    tips = _tips(repo, f"refs/remotes/{remote}/") if remote in names else ()
    default = default_branch(repo, sorted(names, key=lambda name: name != remote))
    if default is None:
        return Destination(None, None, tips)
    return Destination(f"refs/heads/{default[0]}", default[1], tips or _advertised_tips(repo, url))


def _advertised_tips(repo: Repository, url: str) -> tuple[str, ...]:
    """For a destination never fetched, ask it. If it will not say, everything counts as leaving."""
    try:
        listing = repo.text("ls-remote", "--heads", "--tags", "--", url, env={"GIT_TERMINAL_PROMPT": "0"})
    except CannotVerify:
        return ()
    ids = "".join(f"{line.split()[0]}\n" for line in listing.splitlines())
    known = repo.text("cat-file", "--batch-check=%(objectname)", stdin=ids.encode()).splitlines()
    return tuple(line for line in known if " " not in line)


def own_destination(repo: Repository) -> Destination:
    for ref in (repo.ask("symbolic-ref", "--quiet", "HEAD"), "refs/heads/main", "refs/heads/master"):
        if ref and (tip := repo.resolve(ref)):
            return Destination(ref, tip, _tips(repo, "refs/heads/", "refs/tags/"))
    return Destination(None, None, _tips(repo, "refs/heads/", "refs/tags/"))


def pushed_change(repo: Repository, update: RefUpdate, destination: Destination) -> Change:
    assert update.new is not None
    head = repo.resolve(update.new)
    if head is None:
        raise CannotVerify(
            f"{update.ref} does not lead to a commit, so there is no tree to verify.", "Push a commit or its tag."
        )
    old = repo.resolve(update.old) if update.old else None  # A force push may replace a commit never fetched.
    tree = tree_of(repo, head)
    known = (*destination.tips, *([old] if old else []))
    if update.ref == destination.default_ref and update.old and (base := old or destination.default_tip):
        # All that differs from the tip changes the target, also what a force push drops or another branch carried.
        start, published = base, [base]
        commits = commits_between(repo, [base], [head])
        files = repo.diff(start, tree)
    else:
        commits = commits_between(repo, known, [head])
        published = _published_parents(repo, commits) if commits else [old or head]
        base = destination.default_tip or old or next(iter(published), None)
        start = diff_start(repo, base, [head])
        files = _not_yet_published(repo, repo.diff(start, tree), base, published)
    tags = (update.new,) if update.new != head else ()
    extends = published[0] if len(published) == 1 and commits else None
    return Change("commit", tree, head, base, start, commits, tuple(files), ref=update.ref, tags=tags, extends=extends)


def _tips(repo: Repository, *prefixes: str) -> tuple[str, ...]:
    return tuple(repo.text("for-each-ref", "--format=%(objectname)", *prefixes).split())


def _published_parents(repo: Repository, commits: tuple[str, ...]) -> list[str]:
    rows = repo.text("rev-list", "--no-walk=unsorted", "--parents", "--stdin", stdin="\n".join(commits).encode())
    leaving = set(commits)
    return [commit for commit in dict.fromkeys(rows.split()) if commit not in leaving]


def _not_yet_published(
    repo: Repository, files: list[FileChange], base: str | None, published: list[str]
) -> list[FileChange]:
    """Without the edits that the destination's other commits made, or every push to a long branch would repeat them."""
    there = {
        (file.path, file.new_mode, file.new_oid)
        for commit in published
        for file in repo.diff(diff_start(repo, base, [commit]), commit)
    }
    return [file for file in files if (file.path, file.new_mode, file.new_oid) not in there]
