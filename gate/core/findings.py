"""What a check reports."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.rules import OBSTACLES, RULES, Severity

Status = Literal["passed", "failed", "error", "skipped"]

# Long enough that an author cannot craft two findings with one id; short enough for a forge's label.
_ID_LENGTH = 24


@dataclass(frozen=True)
class Example:
    """Code that was run on both sides of a change. All of it is untrusted text."""

    language: str
    """As a Markdown fence names it."""
    code: str
    before: str
    after: str
    expected_before: str = ""
    """What a test of the old behaviour would assert, as `Expectation.stored` gives it. Empty if none can."""
    expected_after: str = ""

    @property
    def brief(self) -> str:
        """The code on one line, without its imports."""
        lines = (line.strip() for line in self.code.split("\n"))
        return "; ".join(line for line in lines if not line.startswith(("import ", "from ")) and "require(" not in line)


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: str | None
    line: int | None
    message: str
    """A headline, then any further lines that say why. Untrusted text: reports must escape it."""
    next_step: str
    id: str
    """Stands for the rule, the path and the content, but not the line or commit, so a waiver survives an amend."""
    waiver: str | None = None
    """Who waived the finding, and why."""
    example: Example | None = None
    is_conclusive: bool = False
    """Its rule blocks only on evidence as strong as this."""
    log: str | None = None
    """The file in the evidence with the output that it was read from. Only a suite's findings name one."""
    is_proof: bool = False
    """It names a test that fails without the change, and passes with it."""

    @classmethod
    def of(
        cls,
        rule: str,
        message: str,
        next_step: str = "",
        *,
        path: str | None = None,
        line: int | None = None,
        content: str | None = None,
        example: Example | None = None,
        is_conclusive: bool = False,
    ) -> "Finding":
        """A finding at its rule's default severity. `content` is what a waiver is tied to; only its hash is kept."""
        identity = finding_id(rule, path, message if content is None else content)
        # Another package's rule is not in the table. Its severity is set when the check returns.
        severity = RULES[rule].agent if rule in RULES and not is_conclusive else "error"
        return cls(
            rule, severity, path, line, message, next_step, identity, example=example, is_conclusive=is_conclusive
        )

    @classmethod
    def from_error(cls, error: CannotVerify) -> "Finding":
        return cls.of(error.rule, error.cause, error.next_step)

    @property
    def is_obstacle(self) -> bool:
        return self.rule in OBSTACLES

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and not self.is_obstacle


def finding_id(rule: str, path: str | None, content: str) -> str:
    return digest(rule, path, content)[:_ID_LENGTH]


@dataclass(frozen=True)
class Scored:
    """Which scores can be compared with one another."""

    critic: str
    """A hash of the embedded model, or of the remote back end's name, model and address."""
    format: str
    session: str
    """A hash that stays the same while a transcript grows."""


@dataclass(frozen=True)
class Standing:
    """A score's rank among the same agent's earlier runs."""

    better_than: int
    equal_to: int
    earlier_runs: int

    def __str__(self) -> str:
        ties = f", and equal to {self.equal_to}" if self.equal_to else ""
        return f"better than {self.better_than} of this agent's {self.earlier_runs} earlier runs{ties}"


@dataclass(frozen=True)
class Opinion:
    """The critic's probabilities: of success, and of each issue."""

    score: float
    issues: dict[str, float]
    steps: dict[str, list[int]]
    """Each issue's evidence."""
    scored: Scored | None = None
    standing: Standing | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "score": self.score,
            "issues": self.issues,
            "steps": self.steps,
            "scored": self.scored and asdict(self.scored),
            "standing": self.standing and asdict(self.standing),
        }


@dataclass(frozen=True)
class CheckResult:
    findings: tuple[Finding, ...] = ()
    summary: str = ""
    """What was checked, or why nothing was."""
    ran: bool = True
    name: str = ""
    seconds: float = 0.0
    cached_from: str | None = None
    """The earlier run whose pass still holds."""
    is_provisional: bool = False
    """It rests on a failure that another check reports, so it must not be cached."""
    opinion: Opinion | None = None
    """The critic's score, which the run keeps whatever the verdict."""
    environment: tuple[str, ...] = ()
    """What each suite was run with, one fact a line."""

    @classmethod
    def of(cls, findings: Iterable[Finding], summary: str = "") -> "CheckResult":
        return cls(tuple(findings), summary)

    @classmethod
    def skipped(cls, reason: str) -> "CheckResult":
        return cls(summary=reason, ran=False)

    def without_repeats(self) -> "CheckResult":
        """Two suites can give the same finding."""
        return replace(self, findings=tuple({finding.id: finding for finding in self.findings}.values()))

    @property
    def status(self) -> Status:
        if any(finding.blocks for finding in self.findings):
            return "failed"
        if any(finding.is_obstacle for finding in self.findings):
            return "error"
        return "passed" if self.ran else "skipped"
