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

    def to_json(self) -> dict[str, Any]:
        return {
            "group": self.group,
            "value": self.value,
            "sample": self.sample,
            "interval": self.interval,
            "note": self.note,
            "thin": self.is_thin,
        }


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
        return {
            "name": self.name,
            "title": self.title,
            "definition": self.definition,
            "unit": self.unit,
            "counts": self.counts,
            "rows": [row.to_json() for row in self.rows],
        }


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
            "repository": self.repository,
            "since": self.since,
            "pulls": self.pulls,
            "figures": [figure.to_json() for figure in self.figures],
            "notices": self.notices,
            "thin_below": THIN_BELOW,
        }
