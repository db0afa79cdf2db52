"""The public interface for Python: the critic, and what another package's check is built from."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Literal, TypeVar

from gate.checks.interface import Check, CheckInput
from gate.core.errors import CannotVerify, GateError, UsageError
from gate.core.findings import CheckResult, Finding
from gate.core.policy_parser import parse_policy
from gate.core.rules import Rule
from gate.core.trajectory import Issue, Reason, Score, Trajectory
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.model_files import read_model, shipped_model
from gate.critic.scoring.work import pieces
from gate.critic.transcripts import from_records

__all__ = [
    "Attempt",
    "CannotVerify",
    "Check",
    "CheckInput",
    "CheckResult",
    "Choice",
    "Critic",
    "Finding",
    "GateError",
    "Issue",
    "Reason",
    "Rule",
    "Score",
]

Attempt = str | os.PathLike[str] | Sequence[Mapping[str, object]] | Mapping[str, object]
"""A transcript's path, or its parsed JSON: a list of messages or events, or one document."""
_Attempt = TypeVar("_Attempt", bound=Attempt)


@dataclass(frozen=True)
class Choice(Generic[_Attempt]):
    attempt: _Attempt
    position: int
    """Among the attempts as they were given, from 0."""
    score: Score


class Critic:
    """Takes the settings of the policy's `[critic]`, though `weights` is any path. Failures raise `GateError`."""

    def __init__(
        self,
        backend: Literal["embedded", "llm", "hosted"] = "embedded",
        *,
        weights: str | os.PathLike[str] | None = None,
        **settings: str | float,
    ) -> None:
        policy = parse_policy({"critic": {"backend": backend, **settings}}, "Critic()").critic
        self._scorer = Scorer(policy, lambda: read_model(Path(weights)) if weights else shipped_model())

    def score(self, attempt: Attempt, *, live: bool = False) -> Score:
        """Of the transcript's last piece of work. With `live`, the agent is not faulted for not having finished."""
        return self._scorer.score(replace(self._read(attempt), is_live=live))

    def score_segments(self, attempt: Attempt) -> list[Score]:
        """The work as it stood at the end of each segment."""
        return [self._scorer.judge(piece) for piece in pieces(self._read(attempt))]

    def rank(self, attempts: Iterable[_Attempt]) -> list[Choice[_Attempt]]:
        """The best first. Equal scores keep their order."""
        choices = (Choice(attempt, position, self.score(attempt)) for position, attempt in enumerate(attempts))
        return sorted(choices, key=lambda choice: -choice.score.value)

    def stop_early(self, attempts: Iterable[_Attempt], good_enough: float = 0.5) -> Choice[_Attempt]:
        """The first attempt that is good enough, else the best. Give it a generator, and no later attempt is made."""
        choices = []
        for position, attempt in enumerate(attempts):
            choices.append(Choice(attempt, position, self.score(attempt)))
            if choices[-1].score.value >= good_enough:
                break
        if not choices:
            raise UsageError("There is no attempt to choose from.", "Give at least one.")
        return max(choices, key=lambda choice: choice.score.value)

    def _read(self, attempt: Attempt) -> Trajectory:
        if isinstance(attempt, str | os.PathLike):
            return self._scorer.read(Path(attempt))
        items = [attempt] if isinstance(attempt, Mapping) else attempt
        records = (dict(item) for item in items if isinstance(item, Mapping))
        return from_records(records, "The attempt", self._scorer.redact)
