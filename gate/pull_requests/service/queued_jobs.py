"""In a job's process: what a merge group brings, and the verdicts that it takes from its pull requests."""

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.forges.protocol import Forge, PullRequest
from gate.pull_requests.service.job_files import Ending, JobRequest
from gate.repo.changes import commit_change
from gate.repo.merge_queue import numbers_in
from gate.repo.pulls import fetch_tips
from gate.system.git import Repository


def queued_change(repo: Repository, forge: Forge, request: JobRequest) -> tuple[Change, list[PullRequest]]:
    """The group against its target's tip, and the pull requests in it."""
    # The queue is read before the target, so that a pull request which is merged meanwhile is in one of them.
    queued = forge.merge_groups()
    group = next((each for each in queued if (each.branch, each.commit) == (request.queue_branch, request.head)), None)
    tips = fetch_tips(repo, forge, group.branch, group.target) if group else {}
    if group is None or tips.get(group.branch) != group.commit or group.target not in tips:
        raise CannotVerify("It has left the merge queue.", "Queue the pull request again.")
    numbers = numbers_in(repo, group, queued, tips[group.target])
    return commit_change(repo, group.commit, tips[group.target]), [forge.pull(number) for number in numbers]


def carry_over(repo: Repository, forge: Forge, request: JobRequest) -> Ending:
    """The review and QA judge a pull request, so a group passes them if each of its pull requests has."""
    name = f"verify-gate/{request.automation.run}"
    pulls = queued_change(repo, forge, request)[1]
    for pull in pulls:
        states = {check.state for check in forge.checks(pull.head) if check.name == name}
        if states != {"success"}:
            summary = f"Pull request {pull.number} has not passed {name}"
            return Ending("failure" if "failure" in states else "broken", summary, cost=0)
    return Ending("success", f"Passed on {', '.join(f'#{pull.number}' for pull in pulls)}", cost=0)
