"""What an embedded model of any version makes of a piece of work."""

from typing import NamedTuple, Protocol

from gate.core.trajectory import Issue, Reason, Trajectory

Weights = dict[str, float]
BIAS = "bias"


class Assessment(NamedTuple):
    score: float
    issues: tuple[Issue, ...]
    rubrics: Weights
    reasons: list[Reason]
    caveat: str = ""


class Assessor(Protocol):
    @property
    def threshold(self) -> float: ...

    @property
    def held_out(self) -> Weights:
        """For each training run, by digest, its score from a fit that saw no run of its task."""

    def assess(self, trajectory: Trajectory) -> Assessment: ...
