"""The back end that the settings name, with its fallback."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from gate.core.errors import CannotVerify
from gate.core.policy import Backend, CriticPolicy
from gate.core.trajectory import Score, Trajectory
from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.work import Piece, last_piece
from gate.critic.transcripts import Redact, read_trajectory


class Judge(Protocol):
    def judge(self, piece: Piece) -> Score: ...


class Scorer:
    def __init__(self, policy: CriticPolicy, model: Callable[[], Assessor], redact: Redact | None = None) -> None:
        """`redact` knows secrets beyond those of the environment. Nothing is loaded until it is needed."""
        self._policy = policy
        self._model = model
        self._more_secrets = redact
        self._judges: dict[Backend, Judge] = {}

    @property
    def redact(self) -> Redact | None:
        """None when nothing leaves the machine."""
        return None if {self._policy.backend, self._policy.fallback} <= {"embedded", None} else self._redact

    def read(self, path: Path, session: str | None = None) -> Trajectory:
        return read_trajectory(path, session, self.redact)

    def score(self, trajectory: Trajectory) -> Score:
        return self.judge(last_piece(trajectory))

    def judge(self, piece: Piece) -> Score:
        policy = self._policy
        try:
            score = self._judge(policy.backend).judge(piece)
        except CannotVerify as error:
            if policy.fallback is None:
                raise
            notice = f"The {policy.backend} critic failed, so the {policy.fallback} one answered. {error.cause}"
            score = replace(self._judge(policy.fallback).judge(piece), notice=notice)
        score = replace(score, lost=tuple(loss.where for loss in piece.trajectory.losses))
        return score if policy.threshold is None else replace(score, threshold=policy.threshold)

    @cached_property
    def _redact(self) -> Redact:
        from gate.secrets.redaction import Redactor
        from gate.system.environment import secret_values

        ours, theirs = Redactor(secret_values({})).text, self._more_secrets
        return (lambda text: ours(theirs(text))) if theirs else ours

    def _judge(self, backend: Backend) -> Judge:
        if backend not in self._judges:
            self._judges[backend] = self._open(backend)
        return self._judges[backend]

    def _open(self, backend: Backend) -> Judge:
        if backend == "llm":
            from gate.critic.scoring.llm import LlmCritic

            return LlmCritic(self._policy, self._redact)
        if backend == "hosted":
            from gate.critic.scoring.hosted import HostedCritic

            return HostedCritic(self._policy, self._redact)
        from gate.critic.scoring.embedded import EmbeddedCritic

        return EmbeddedCritic(self._model())
