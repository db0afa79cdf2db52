"""Using a stored record: choosing what to replay it on, and where to save its scenarios."""

from pathlib import Path

from gate.core.errors import CannotVerify, UsageError
from gate.pull_requests.qa.record import Record
from gate.pull_requests.qa.replay import replay
from gate.pull_requests.qa.runner import Assignment
from gate.pull_requests.qa.sandbox_choice import SandboxChoice
from gate.pull_requests.qa.store import Stored
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.pull_requests.shared.safeguards import safeguards_for
from gate.pull_requests.shared.targets import BranchTarget
from gate.repo.changes import commit_change, tree_change, uncommitted_change
from gate.repo.snapshot import scratch_space
from gate.system.git import Repository

_LONGEST_FILE_NAME = 50


def replay_target(stored: Stored, base: str | None, head: str | None, *, on_working_tree: bool) -> BranchTarget:
    """The recorded commits, unless others are named."""
    # An uncommitted subject is not kept, since it can hold secrets. The working tree takes its place.
    recorded_head = stored.head if stored.is_committed and not on_working_tree else None
    return BranchTarget(base or stored.base, head or recorded_head)


def replay_on(
    repo: Repository, stored: Stored, target: BranchTarget, sandbox: SandboxChoice, model: ModelChoice
) -> Record:
    """No model is called: `model` gives only the limits."""
    confine = sandbox.checked()
    for commit in (target.head, target.base):
        if commit and repo.resolve(commit) is None:
            raise CannotVerify(f"`{commit}` is not a commit in this clone.", "Fetch it, or pass --head and --base.")
    base = target.base and repo.resolve(target.base)
    with scratch_space(repo) as temp:
        if target.head:
            change = commit_change(repo, target.head, base)
        else:
            change = uncommitted_change(repo, base, temp, staged=False)
        safeguards = safeguards_for(repo, change)
        job = Assignment(repo, change, safeguards, model.limits(safeguards.policy.qa), confine, temp)
        return replay(job, stored)


def file_for_scenario(repo: Repository, name: str) -> Path:
    """In the policy's folder of scenarios."""
    head = None if repo.is_bare else repo.resolve("HEAD")
    if not head:
        raise UsageError("There is no checkout here to save the scenarios in.", "Name a file with --to.")
    policy = safeguards_for(repo, tree_change(repo, head, head, head)).policy
    words = "".join(letter if letter.isalnum() else " " for letter in name.lower()).split()
    stem = "-".join(words)[:_LONGEST_FILE_NAME] or "saved"
    return repo.root / policy.qa.scenarios / f"{stem}.toml"
