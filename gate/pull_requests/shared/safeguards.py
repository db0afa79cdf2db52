"""What holds for every bot that looks at a change: the base's policy, and the secrets that must go nowhere."""

from typing import NamedTuple

from gate.core.change import Change
from gate.core.policy import Policy
from gate.repo.policy.effective import effective_policy
from gate.secrets.env_files import env_file_values
from gate.secrets.redaction import Redactor
from gate.secrets.scan import scan_change
from gate.system.environment import secret_values
from gate.system.git import Repository


class Safeguards(NamedTuple):
    policy: Policy
    redactor: Redactor


def safeguards_for(repo: Repository, change: Change) -> Safeguards:
    policy = effective_policy(repo, change, None, None, has_trajectory=False).policy
    in_change = scan_change(repo, change, policy.secrets).values | env_file_values(repo, change, [])
    return Safeguards(policy, Redactor(secret_values(policy.tests.env) | in_change, policy.secrets.rules))
