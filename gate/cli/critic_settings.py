"""From the options of `verify-gate critic` to a back end.

No policy is read unless --config names it, so that scoring inside a stranger's clone sends nothing anywhere.
"""

import argparse
from dataclasses import asdict
from functools import cache
from pathlib import Path

from gate.core.errors import GateError, UsageError
from gate.core.policy import CriticPolicy
from gate.core.policy_parser import parse_policy
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.model import Model, clone_model, read_model
from gate.repo.policy.files import read_from_disk
from gate.system.git import Repository

_OPTIONS = ("backend", "fallback", "model", "url", "key_variable", "max_cost")
_REMOTE_ONLY = ("model", "url", "fallback")


class Settings:
    def __init__(self, args: argparse.Namespace) -> None:
        configured = CriticPolicy()
        if args.config:
            policy = read_from_disk(args.config, str(args.config)).policy()
            if policy is None:
                raise UsageError(f"{args.config} has no [tool.verify-gate] table.", "Add one, or drop --config.")
            configured = policy.critic
        dropped = _REMOTE_ONLY if args.backend == "embedded" else ()
        table = {name: value for name, value in asdict(configured).items() if value is not None and name not in dropped}
        table |= {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}
        self.policy = parse_policy({"critic": table}, "the options").critic
        self._weights: Path | None = args.weights
        if configured.weights and not args.weights:
            self._weights = args.config.parent / configured.weights
        self.model = cache(self._load_model)
        self.scorer = Scorer(self.policy, self.model)

    def _load_model(self) -> Model:
        if self._weights:
            return read_model(self._weights)
        try:
            state_dir = Repository.find(Path.cwd()).state_dir
        except GateError:  # Scoring needs no repository, nor even git.
            state_dir = None
        return clone_model(state_dir)
