"""In a job's process: what a merge group brings, and the verdicts that it takes from its pull requests."""

import tempfile
from pathlib import Path

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.forges.protocol import Forge, MergeGroup, PullRequest
from gate.pull_requests.service.job_files import Ending, JobRequest
from gate.repo.changes import commit_change, diff_start
from gate.repo.merge_queue import groups_in, is_merge_of
from gate.repo.pulls import fetch, fetch_tips
from gate.system.git import Repository


def queued_change(repo: Repository, forge: Forge, request: JobRequest) -> tuple[Change, list[PullRequest]]:
    """The group against its target's tip, and the pull requests in it."""
    target_tip, groups = _read_queue(repo, forge, request)
    return commit_change(repo, request.head, target_tip), [forge.pull(group.number) for group in groups]


def carry_over(repo: Repository, forge: Forge, request: JobRequest) -> Ending:
    """The review and QA judge a pull request, so a group passes if it holds only what they have passed."""
    name = f"verify-gate/{request.automation.run}"
    target_tip, groups = _read_queue(repo, forge, request)
    ahead = diff_start(repo, target_tip, [request.head])
    for group in groups:
        pull = forge.pull(group.number)
        states = {check.state for check in forge.checks(pull.head) if check.name == name}
        if states != {"success"}:
            summary = f"Pull request {pull.number} has not passed {name}"
            return Ending("failure" if "failure" in states else "broken", summary, cost=0)
        if not _adds_only(repo, forge, group, ahead, pull):
            summary = f"The queue holds other code than pull request {pull.number} has now. Update it and queue again"
            return Ending("broken", summary, cost=0)
        ahead = group.commit
    return Ending("success", f"Passed on {', '.join(f'#{group.number}' for group in groups)}", cost=0)


def _read_queue(repo: Repository, forge: Forge, request: JobRequest) -> tuple[str, list[MergeGroup]]:
    """The target's tip, and the groups from there to the job's own."""
    # The queue is read before the target, so that a pull request which is merged meanwhile is in one of them.
    queued = forge.merge_groups()
    group = next((each for each in queued if (each.branch, each.commit) == (request.queue_branch, request.head)), None)
    tips = fetch_tips(repo, forge, group.branch, group.target) if group else {}
    if group is None or tips.get(group.branch) != group.commit or group.target not in tips:
        raise CannotVerify("It has left the merge queue.", "Queue the pull request again.")
    return tips[group.target], groups_in(repo, group, queued, tips[group.target])


def _adds_only(repo: Repository, forge: Forge, group: MergeGroup, ahead: str, pull: PullRequest) -> bool:
    """Whether the group adds the pull request, as it is now, to the commit `ahead`.

    A group can outlast a push to its pull request, a change of its target, or the removal of a group ahead.
    """
    if pull.base_branch != group.target:
        return False
    if not repo.resolve(pull.head):
        fetch(repo, forge, pull.head)
    with tempfile.TemporaryDirectory() as temp:
        return is_merge_of(repo, group.commit, ahead, pull.head, Path(temp))
