"""A person's judgement of a run."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from gate.core.run import Verdict
from gate.core.stored import from_stored

Judgement = Literal["right", "false-alarm", "missed"]
JUDGEMENTS: tuple[Judgement, ...] = get_args(Judgement)
_VERSION = 1
LONGEST_NOTE = 4000


@dataclass(frozen=True)
class Label:
    judgement: Judgement | None
    """None once a label is taken back, so that an older copy of it does not return by import."""
    cause: str = ""
    note: str = ""
    by: str = ""
    at: str = ""

    def deserved(self, verdict: Verdict) -> Verdict:
        """What the gate should have answered."""
        if self.judgement == "false-alarm":
            return "passed"
        if self.judgement == "missed":
            return "blocked"
        return verdict

    def to_json(self) -> dict[str, Any]:
        return {
            "version": _VERSION,
            "judgement": self.judgement,
            "cause": self.cause,
            "note": self.note,
            "by": self.by,
            "at": self.at,
        }

    @classmethod
    def from_json(cls, data: Any) -> "Label":
        """Raises ValueError."""
        if not isinstance(data, dict) or data.get("version") != _VERSION:
            raise ValueError("its label is damaged, or from a newer gate")
        try:
            return from_stored(cls, {"judgement": None} | data)
        except ValueError:
            raise ValueError("its label is damaged") from None
