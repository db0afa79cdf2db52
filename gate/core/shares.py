"""A proportion, with its sample size and its uncertainty."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

_Z = 1.96


class Share(NamedTuple):
    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[object]) -> "Share":
        listed = [bool(outcome) for outcome in outcomes]
        return cls(sum(listed), len(listed))

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.total:
            return 0.0, 1.0
        centre = (self.hits + _Z**2 / 2) / (self.total + _Z**2)
        spread = _Z * math.sqrt(self.hits * (self.total - self.hits) / self.total + _Z**2 / 4) / (self.total + _Z**2)
        return max(centre - spread, 0.0), min(centre + spread, 1.0)

    def to_json(self) -> dict[str, Any]:
        return {"value": self.value, "hits": self.hits, "total": self.total, "interval": list(self.interval)}

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.1%} ({self.hits} of {self.total}; {low:.1%} to {high:.1%})" if self.total else "no data"
