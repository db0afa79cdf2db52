"""What holds for every bot that looks at a change: the base's policy, and the secrets that must go nowhere."""

from typing import NamedTuple

from gate.authority.governance import govern
from gate.core.change import Change
from gate.core.policy import Policy
from gate.secrets.env_files import env_file_values
from gate.secrets.redaction import Redactor
from gate.secrets.scan import scan_change
from gate.system.environment import secret_values
from gate.system.git import Repository


class Grounds(NamedTuple):
    policy: Policy
    redactor: Redactor


def grounds_for(repo: Repository, change: Change) -> Grounds:
    policy = govern(repo, change, None, None, has_trajectory=False).policy
    in_change = scan_change(repo, change, policy.secrets).values | env_file_values(repo, change, [])
    return Grounds(policy, Redactor(secret_values(policy.tests.env) | in_change, policy.secrets.rules))
