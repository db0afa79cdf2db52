"""The working tree and its rules as they stand, without running any check."""

from pathlib import Path
from typing import NamedTuple

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.policy import Policy
from gate.core.waiver import Waiver
from gate.repo.base import find_base
from gate.repo.changes import uncommitted_change
from gate.repo.policy.effective import EffectivePolicy, effective_policy
from gate.repo.snapshot import scratch_space, working_tree
from gate.system.git import Repository


class CurrentState(NamedTuple):
    change: Change
    effective: EffectivePolicy


def current_state(
    repo: Repository, base: str | None, config: Path | None = None, waivers: tuple[Waiver, ...] = ()
) -> CurrentState:
    with scratch_space(repo) as temp:
        change = uncommitted_change(repo, base, temp, staged=False)
        effective = effective_policy(repo, change, config, "agent", has_trajectory=False, further_waivers=waivers)
        return CurrentState(change, effective)


def policy_in_force(repo: Repository, named_base: str | None, config: Path | None = None) -> Policy:
    try:
        base = find_base(repo, named_base)
    except CannotVerify:
        if named_base:
            raise
        base = repo.resolve("HEAD")  # Nothing is judged here, so a remote that is still empty is no obstacle.
    return current_state(repo, base, config).effective.policy


def fingerprint(repo: Repository) -> str:
    """Differs after any edit or commit."""
    with scratch_space(repo) as temp:
        return f"{working_tree(repo, temp)} {repo.ask('rev-parse', '--quiet', '--verify', 'HEAD')}"
