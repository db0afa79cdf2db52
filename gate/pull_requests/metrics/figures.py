"""A figure: its definition, and a value for each group with the size of its sample."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gate.core.shares import Share

THIN_BELOW = 20
Unit = Literal["share", "hours", "rounds", "per 1,000 lines", "dollars"]


@dataclass(frozen=True)
class Row:
    group: str
    value: float | None
    sample: int
    interval: tuple[float, float] | None = None
    note: str = ""

    @classmethod
    def share(cls, group: str, outcomes: Iterable[object]) -> "Row":
        share = Share.of(outcomes)
        return cls(group, share.value, share.total, share.interval if share.total else None)

    @classmethod
    def median(cls, group: str, values: Sequence[float], note: str = "") -> "Row":
        return cls(group, statistics.median(values) if values else None, len(values), note=note)

    @classmethod
    def mean(cls, group: str, values: Sequence[float], note: str = "") -> "Row":
        return cls(group, statistics.fmean(values) if values else None, len(values), note=note)

    @property
    def is_thin(self) -> bool:
        return self.sample < THIN_BELOW


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    definition: str
    unit: Unit
    counts: str
    """What the sample is made of."""
    rows: Sequence[Row]

    def shown(self, value: float | None) -> str:
        if value is None:
            return "no data"
        formats = {"share": "{:.0%}", "hours": "{:,.1f} h", "dollars": "${:,.2f}"}
        return formats.get(self.unit, "{:,.1f}").format(value)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"rows": [vars(row) | {"thin": row.is_thin} for row in self.rows]}


@dataclass(frozen=True)
class Report:
    repository: str
    since: str
    pulls: int
    figures: Sequence[Figure]
    notices: Sequence[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": 1,
            **vars(self),
            "thin_below": THIN_BELOW,
            "figures": [each.to_json() for each in self.figures],
        }
