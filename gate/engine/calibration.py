"""Judges a repository's recent commits under today's policy, to show which rules would have fired."""

from dataclasses import replace
from typing import NamedTuple

from gate.core.errors import UsageError
from gate.core.policy import Policy
from gate.core.run import Run
from gate.engine.verify import Options, verify
from gate.repo.changes import commit_change
from gate.repo.policy.effective import effective_policy
from gate.repo.snapshot import scratch_space
from gate.system.git import Repository


class Commit(NamedTuple):
    id: str
    parent: str
    subject: str


def recent_commits(repo: Repository, tip: str, most: int) -> list[Commit]:
    """The newest first. A merge stands for its whole branch, as a pull request would."""
    head = repo.resolve(tip)
    if head is None:
        raise UsageError(f"`{tip}` is not a commit in this clone.", "Make or fetch it, or name another with --head.")
    commits = []
    for row in repo.text("log", "--first-parent", f"-{most}", "--format=%H %P%x00%s", head, "--").split("\n"):
        ids, _, subject = row.partition("\0")
        commit, *parents = ids.split()
        if parents:
            commits.append(Commit(commit, parents[0], subject))
    if not commits:
        next_step = "Run `git fetch --unshallow`." if repo.is_shallow() else "Come back when there is some history."
        raise UsageError(f"`{tip}` has no commit with a parent to compare it with.", next_step)
    return commits


def judge_commit(repo: Repository, commit: Commit, policy: Policy, options: Options) -> Run:
    """Nothing reaches the archive or the cache, and the working tree is left alone."""
    change = commit_change(repo, commit.id, commit.parent)
    effective = effective_policy(repo, replace(change, base=None), None, options.profile, has_trajectory=False)
    profile = options.profile or policy.profile or effective.profile
    pinned = replace(effective, policy=policy, source="today's policy", profile=profile, notices=[])
    with scratch_space(repo) as temp:
        own = replace(options, pinned=pinned, use_cache=False, evidence_in=temp / "evidence")
        return verify(repo, lambda _: change, own)
