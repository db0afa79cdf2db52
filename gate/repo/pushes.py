"""A `Change` for one ref of a push, as the sender or the receiver sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gate.core.change import Change, FileChange
from gate.core.errors import CannotVerify
from gate.core.policy import SecretsPolicy
from gate.repo.changes import commits_between, diff_start, tree_of
from gate.repo.inherited import not_yet_published, published_parents
from gate.repo.policy.files import USUAL_FILES
from gate.system.git import Repository

_RULE_FILES = (*USUAL_FILES, SecretsPolicy().baseline)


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
    refs: Mapping[str, str] | None = None
    """Its branches and tags, where it was asked and has answered."""
    is_default_stale: bool = False
    """The default branch is a tracking ref that its remote no longer has. It gives the policy, and nothing else."""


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
    if update.ref == destination.default_ref and update.old and not destination.is_default_stale:
        # All that differs from the tip changes the target, also what a force push drops or another branch carried.
        base = old or destination.default_tip
        assert base is not None  # A destination that names its default branch knows the tip.
        start, published = base, [base]
        commits = commits_between(repo, [base], [head])
        files = repo.diff(start, tree)
    else:
        commits = commits_between(repo, [*destination.tips, *filter(None, [old])], [head])
        published = published_parents(repo, commits) if commits else [old or head]
        base = destination.default_tip or old or next(iter(published), None)
        if base and destination.is_default_stale:
            start = repo.empty_tree()
            files = _as_a_first_push(repo, tree, base, published)
        else:
            start = diff_start(repo, base, [head])
            files = not_yet_published(repo, repo.diff(start, tree), base, published)
    tags = _tag_objects(repo, update.new, head)
    extends = published[0] if len(published) == 1 and commits else None
    is_base_private = base is not None and base not in (*destination.tips, *published, old)
    return Change(
        "commit",
        tree,
        head,
        base,
        start,
        commits,
        tuple(files),
        ref=update.ref,
        tags=tags,
        extends=extends,
        is_base_private=is_base_private,
    )


def _as_a_first_push(repo: Repository, tree: str, base: str, published: list[str]) -> list[FileChange]:
    """Every file that the destination lacks. The base's own rules may come along, since they are what governs."""
    rules = {(path, entry.oid) for path, entry in repo.entries(base).items() if path in _RULE_FILES}
    files = not_yet_published(repo, repo.diff(repo.empty_tree(), tree), None, published)
    return [file for file in files if (file.path, file.new_oid) not in rules]


def _tips(repo: Repository, *prefixes: str) -> tuple[str, ...]:
    return tuple(repo.text("for-each-ref", "--format=%(objectname)", *prefixes).split())


def _tag_objects(repo: Repository, pushed: str, head: str) -> tuple[str, ...]:
    """A tag can name another tag, and then both messages leave. The outermost comes first."""
    tags = []
    while pushed != head:
        tags.append(pushed)
        pushed = repo.text("cat-file", "tag", pushed).split()[1]  # Its first line is `object ID`.
    return tuple(tags)
