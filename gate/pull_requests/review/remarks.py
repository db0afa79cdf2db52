"""What a review says, and its JSON form."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gate.core.digest import digest
from gate.core.rules import Severity
from gate.forges.protocol import ReviewVerdict

SCHEMA = 1
QUOTE_IN_ID = 200
TITLE_IN_ID = 300
GATE, MODEL = "gate", "model"
AND_ALSO = "; "
"""Joins what one rule of a tool says about one line."""
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
Category = Literal["correctness", "security", "style"]


@dataclass(frozen=True)
class Reproduction:
    status: Literal["reproduced", "not reproduced", "not attempted"]
    reason: str
    test: str = ""
    output: str = ""
    passed_before: bool = False

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "reason": self.reason,
            "test": self.test,
            "output": self.output,
            "passed_before": self.passed_before,
        }


@dataclass(frozen=True)
class Remark:
    """All its text is untrusted, and already redacted."""

    source: str
    """`GATE`, `MODEL`, or a tool's name."""
    rule: str
    severity: Severity
    category: Category
    path: str | None
    line: int | None
    title: str
    detail: str = ""
    start_line: int | None = None
    quote: str = ""
    suggestion: str | None = None
    """What should stand in place of its lines."""
    reproduction: Reproduction | None = None
    check: str = ""
    """Which of the gate's checks found it, or which SARIF report."""
    is_checked: bool = True
    """False for a model's claim that the second pass did not reach."""

    @property
    def id(self) -> str:
        """It outlives a move of its lines, and a model's change of wording."""
        what = " ".join(self.quote.split())[:QUOTE_IN_ID].rstrip() or self.title[:TITLE_IN_ID]
        return digest(self.source, self.rule, self.path, what)[:12]

    @property
    def lines(self) -> range:
        return range(self.start_line or self.line, self.line + 1) if self.line else range(0)

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line) if part) if self.path else ""

    @property
    def is_defect(self) -> bool:
        return self.severity == "error" or (self.severity == "warning" and self.category != "style")

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "checked": self.is_checked,
            "message": f"{self.title}\n{self.detail}".strip(),
            "source": self.source,
            "rule": self.rule,
            "severity": self.severity,
            "category": self.category,
            "path": self.path,
            "line": self.line,
            "start_line": self.start_line,
            "quote": self.quote,
            "suggestion": self.suggestion,
            "reproduction": self.reproduction.to_json() if self.reproduction else None,
            "check": self.check,
        }


@dataclass
class Outcome:
    base: str | None
    head: str | None
    tree: str
    reviewer: str | None = None
    summary: str = ""
    remarks: list[Remark] = field(default_factory=list)
    """New in this review."""
    still_open: list[Remark] = field(default_factory=list)
    """Raised by an earlier review, and neither fixed nor declined."""
    fixed: list[str] = field(default_factory=list)
    ran: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """The files that the model did not read, with the reason."""
    gaps: list[str] = field(default_factory=list)
    """Why the review is partial."""
    doubts: list[str] = field(default_factory=list)
    """What else stands against an approval."""
    doubted: list[Remark] = field(default_factory=list)
    """The model's errors in lines that it had passed before. They block nothing, but stay doubts until fixed."""
    exclusions: str = ""
    """A hash of the policy's patterns for what is not read."""
    notices: list[str] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)
    """How many of the model's claims fell, by reason."""
    guidelines: tuple[str, ...] = ()
    cost: float = 0.0
    posted: str | None = None
    failing_checks: list[str] = field(default_factory=list)
    earlier: dict[str, Any] | None = None
    """The marker of this commit's own review, where that stands for the model's part."""

    @property
    def is_read(self) -> bool:
        return bool(self.earlier.get("read") if self.earlier else self.reviewer and not self.gaps)

    @property
    def is_clean(self) -> bool:
        """As far as the code goes. CI's results can change while the commit does not."""
        is_vouched_for = self.earlier.get("clean") if self.earlier else self.reviewer
        has_defect = any(remark.is_defect for remark in self.remarks) or self._blocks
        return bool(is_vouched_for) and not (self.gaps or self.doubts or has_defect)

    @property
    def verdict(self) -> ReviewVerdict:
        """It follows from the checked findings. No model is asked for it, so no text can talk it round."""
        if self._blocks:
            return "request_changes"
        if self.is_clean and not self.failing_checks:
            return "approve"
        return "comment"

    @property
    def _blocks(self) -> bool:
        return any(remark.severity == "error" for remark in (*self.remarks, *self.still_open))

    @property
    def exit_status(self) -> int:
        if self.verdict == "request_changes":
            return 1
        return 3 if self.gaps else 0

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "verdict": self.verdict,
            "partial": bool(self.gaps),
            "findings": [remark.to_json() for remark in self.remarks],
            "base": self.base,
            "head": self.head,
            "tree": self.tree,
            "reviewer": self.reviewer,
            "summary": self.summary,
            "still_open": [remark.to_json() for remark in self.still_open],
            "fixed": self.fixed,
            "ran": self.ran,
            "unread": self.unread,
            "gaps": self.gaps,
            "doubts": self.doubts + self.failing_checks,
            "notices": self.notices,
            "dropped": self.dropped,
            "guidelines": self.guidelines,
            "cost": round(self.cost, 6),
            "posted": self.posted,
        }


def by_weight(remark: Remark) -> tuple[int, str, int]:
    return SEVERITIES.index(remark.severity), remark.path or "", remark.line or 0
