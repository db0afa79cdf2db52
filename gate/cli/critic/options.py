"""From the options of `verify-gate critic` to a back end.

No policy is read unless --config names it, so that scoring inside a stranger's clone sends nothing anywhere.
"""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path

import click

from gate.cli.options import option, option_group
from gate.cli.options.values import PATH, positive
from gate.core.errors import GateError, UsageError
from gate.core.policy import CriticPolicy
from gate.core.policy_parser import parse_policy
from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.model_files import clone_model, read_model
from gate.repo.policy.files import read_from_disk
from gate.system.git import Repository

_REMOTE_ONLY = ("model", "url", "fallback")


class CriticSettings:
    def __init__(self, config: Path | None, weights: Path | None, **overrides: str | float | None) -> None:
        configured = _configured(config) if config else CriticPolicy()
        table = _without_none(asdict(configured))
        if overrides["backend"] == "embedded":
            table = {name: value for name, value in table.items() if name not in _REMOTE_ONLY}
        self.policy = parse_policy({"critic": table | _without_none(overrides)}, "the options").critic
        self.names_weights = weights is not None
        self._weights = weights
        if config and configured.weights and not weights:
            self._weights = config.parent / configured.weights
        self.model = cache(self._load_model)
        self.scorer = Scorer(self.policy, self.model)

    def _load_model(self) -> Assessor:
        if self._weights:
            return read_model(self._weights)
        try:
            state_dir = Repository.find(Path.cwd()).state_dir
        except GateError:  # Scoring needs no repository, nor even git.
            state_dir = None
        return clone_model(state_dir)


def _configured(config: Path) -> CriticPolicy:
    policy = read_from_disk(config, str(config)).policy()
    if policy is None:
        raise UsageError(f"{config} has no [tool.verify-gate] table.", "Add one, or drop --config.")
    return policy.critic


def _without_none(settings: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if value is not None}


critic_options = option_group(
    "settings",
    CriticSettings,
    option("--config", metavar="FILE", type=PATH, help="take the settings from this policy's [critic]"),
    option("--backend", type=click.Choice(("embedded", "llm", "hosted"))),
    option("--fallback", type=click.Choice(("embedded",))),
    option("--weights", metavar="FILE", type=PATH, help="a model that `critic train` wrote"),
    option("--model", metavar="NAME", help="the language model, as litellm names it"),
    option("--url", metavar="URL"),
    option("--key-variable", metavar="NAME", help="the variable that holds the API key"),
    option("--max-cost", metavar="DOLLARS", type=positive(float)),
    title="The critic",
    note="These override the settings of the same name.",
)
