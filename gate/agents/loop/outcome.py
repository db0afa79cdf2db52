"""How a loop went."""

from dataclasses import dataclass, field
from typing import Any, Literal

Ending = Literal["verified", "stopped", "error", "no-progress", "limit", "interrupted"]
EXIT_STATUS: dict[Ending, int] = {
    "verified": 0,
    "stopped": 1,
    "error": 3,
    "no-progress": 4,
    "limit": 5,
    "interrupted": 130,
}


@dataclass
class Attempt:
    candidate: int
    number: int
    kind: Literal["attempt", "refinement"]
    log: str
    seconds: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """None where the agent reports no price."""
    run: str | None = None
    verdict: str | None = None
    """The gate's, or `empty`. None if the turn was not judged."""
    rules: list[str] = field(default_factory=list)
    score: float | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "candidate": self.candidate,
            "number": self.number,
            "kind": self.kind,
            "log": self.log,
            "seconds": self.seconds,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cost": self.cost,
            "run": self.run,
            "verdict": self.verdict,
            "rules": self.rules,
            "score": self.score,
        }


@dataclass
class Outcome:
    id: str
    agent: str
    model: str | None
    base: str | None
    ending: Ending = "interrupted"
    reason: str = "It was interrupted."
    blocker: str | None = None
    """In the agent's own words, so untrusted."""
    run: str | None = None
    """The run that the ending rests on."""
    tree: str | None = None
    attempts: list[Attempt] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    ranking: list[dict[str, Any]] = field(default_factory=list)
    """Under --best-of, the candidates that passed, as JSON. The first one was applied."""

    @property
    def cost(self) -> float:
        return sum(attempt.cost or 0 for attempt in self.attempts)

    @property
    def tokens(self) -> int:
        return sum(attempt.input_tokens + attempt.output_tokens for attempt in self.attempts)

    def to_json(self) -> dict[str, Any]:
        is_priced = any(attempt.cost is not None for attempt in self.attempts)
        return {
            "schema": 1,
            "id": self.id,
            "agent": self.agent,
            "model": self.model,
            "base": self.base,
            "ending": self.ending,
            "reason": self.reason,
            "blocker": self.blocker,
            "run": self.run,
            "tree": self.tree,
            "attempts": [attempt.to_json() for attempt in self.attempts],
            "ranking": self.ranking,
            "notices": self.notices,
            "tokens": self.tokens,
            "cost": self.cost if is_priced else None,
        }
