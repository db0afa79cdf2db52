"""A change is not charged for the commits that it merely builds on: its parent branch's, or a fork's upstream's."""

from collections.abc import Sequence
from dataclasses import replace

from gate.core.change import Change, FileChange
from gate.core.words import count
from gate.repo.changes import commits_between, diff_start, parents_of
from gate.system.git import Repository


def published_parents(repo: Repository, commits: Sequence[str]) -> list[str]:
    """The commits that these build on."""
    leaving = parents_of(repo, commits)
    outside = [parent for parents in leaving.values() for parent in parents if parent not in leaving]
    return list(dict.fromkeys(outside))


def not_yet_published(
    repo: Repository, files: Sequence[FileChange], base: str | None, published: Sequence[str]
) -> list[FileChange]:
    """Without the edits that the destination's other commits made, or every push to a long branch would repeat them."""
    there = {
        (file.path, file.new_mode, file.new_oid)
        for commit in published
        for file in repo.diff(diff_start(repo, base, [commit]), commit)
    }
    return [file for file in files if (file.path, file.new_mode, file.new_oid) not in there]


def without_parent_branches(repo: Repository, change: Change, tips: Sequence[str]) -> Change:
    """The change as the hook will see it, where the remote already has `tips`."""
    if not tips or change.base is None:
        return change
    commits = commits_between(repo, [change.base, *tips], _heads(change))
    if commits == change.commits:
        return change
    published = published_parents(repo, commits) if commits else []
    published += [head for head in _heads(change) if head not in commits]
    files = not_yet_published(repo, change.files, change.base, published)
    extends = published[0] if len(published) == 1 else None
    inherited = count(len(change.commits) - len(commits), "commit")
    notice = f"Not judged: {inherited} that the remote already has. To judge all, pass --base."
    return replace(change, commits=commits, files=tuple(files), extends=extends, notices=(*change.notices, notice))


def without_upstream(repo: Repository, change: Change, tips: Sequence[str]) -> Change:
    """The commits of `tips` stay in the change, since the destination lacks them. Their edits do not."""
    if not tips:
        return change
    shared = {repo.ask("merge-base", head, *tips) for head in _heads(change)}
    upstream = next((commit for commit in reversed(change.commits) if commit in shared), None)
    if upstream is None:
        return change

    # A file that upstream edited is compared with upstream's version, so undoing that edit is an edit too.
    theirs = {file.path for file in repo.diff(diff_start(repo, change.base, [upstream]), upstream)}
    files = [file for file in change.files if file.path not in theirs]
    files += [file for file in repo.diff(upstream, change.tree) if file.path in theirs]
    notice = f"The commits up to {upstream[:7]} are another remote's, and are judged only for secrets."
    return replace(change, files=tuple(sorted(files)), upstream=upstream, notices=(*change.notices, notice))


def own_commits(repo: Repository, change: Change) -> Sequence[str]:
    if change.upstream is None:
        return change.commits
    own = set(commits_between(repo, [change.upstream], _heads(change)))
    return [commit for commit in change.commits if commit in own]


def _heads(change: Change) -> list[str]:
    return list(change.uncommitted_on or filter(None, [change.head]))
