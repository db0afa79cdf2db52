"""One run of the gate, and its JSON form: both the `--format json` output and the archive's run.json."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from gate.core.findings import CheckResult, Example, Finding, Opinion
from gate.core.rating import Rating
from gate.core.rules import Profile
from gate.core.stored import from_stored
from gate.core.task import Intent

SCHEMA = 1
Verdict = Literal["passed", "blocked", "error"]
EXIT_STATUS: dict[Verdict, int] = {"passed": 0, "blocked": 1, "error": 3}


@dataclass(frozen=True)
class Origin:
    """Who made the change and why, as far as that is known."""

    agent: str | None = None
    model: str | None = None
    task: str | None = None
    series: str | None = None
    """The same for every attempt at one task."""
    attempt: int | None = None
    start: str | None = None
    """The commit that was checked out when the task was given."""
    intent: Intent | None = None
    """As it was declared. Otherwise the gate infers it."""
    description: str | None = None
    """The pull request's title and text, which stand in for a task."""

    def to_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "model": self.model,
            "task": self.task,
            "series": self.series,
            "attempt": self.attempt,
            "start": self.start,
            "intent": self.intent,
            "description": self.description,
        }


@dataclass(frozen=True)
class Run:
    id: str
    started: str
    gate_version: str
    checks: tuple[CheckResult, ...]
    seconds: float = 0.0
    subject: str | None = None
    """worktree, index or commit. None, like the ids below, when the change could not be established."""
    tree: str | None = None
    head: str | None = None
    base: str | None = None
    diff_start: str | None = None
    ref: str | None = None
    empty: bool = False
    partial: bool = False
    profile: Profile = "agent"
    profile_reason: str = ""
    policy_source: str = ""
    in_ci: bool = False
    how_to_waive: str = ""
    notices: tuple[str, ...] = ()
    artifacts: str | None = None
    branch: str | None = None
    origin: Origin = Origin()
    opinion: Opinion | None = None
    replay_of: str | None = None
    altered: bool = False
    """A replay in which fakes stand for the secrets."""
    rating: Rating | None = None

    @property
    def verdict(self) -> Verdict:
        statuses = {check.status for check in self.checks}
        if "failed" in statuses:
            return "blocked"
        return "error" if "error" in statuses else "passed"

    @property
    def findings(self) -> list[Finding]:
        """Errors first, then warnings, then notes."""
        found = (finding for check in self.checks for finding in check.findings)
        return sorted(found, key=lambda finding: ("error", "warning", "note").index(finding.severity))

    @property
    def examples(self) -> list[Finding]:
        """The findings that come with code which was run on both sides, less the waived ones."""
        return [finding for finding in self.findings if finding.example and not finding.waiver]

    @property
    def blocking_rules(self) -> list[str]:
        return sorted({finding.rule for finding in self.findings if finding.severity == "error"})

    def to_json(self) -> dict[str, Any]:
        """These keys are a public format. Add to them freely, but rename none."""
        return {
            "schema": SCHEMA,
            "id": self.id,
            "verdict": self.verdict,
            "started": self.started,
            "gate_version": self.gate_version,
            "seconds": self.seconds,
            "subject": self.subject,
            "tree": self.tree,
            "head": self.head,
            "base": self.base,
            "diff_start": self.diff_start,
            "ref": self.ref,
            "empty": self.empty,
            "partial": self.partial,
            "profile": self.profile,
            "profile_reason": self.profile_reason,
            "policy_source": self.policy_source,
            "in_ci": self.in_ci,
            "how_to_waive": self.how_to_waive,
            "notices": self.notices,
            "artifacts": self.artifacts,
            "branch": self.branch,
            "origin": self.origin.to_json(),
            "opinion": self.opinion.to_json() if self.opinion else None,
            "rating": self.rating.to_json() if self.rating else None,
            "replay_of": self.replay_of,
            "altered": self.altered,
            "checks": [check_to_json(check) for check in self.checks],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Run":
        if data["schema"] != SCHEMA:
            raise ValueError(f"it has format version {data['schema']}, and this gate reads {SCHEMA}")
        checks = [_as_fields(check) for check in data["checks"]]
        parts = {"checks": checks, "origin": data.get("origin") or {}, "opinion": data.get("opinion") or None}
        return from_stored(cls, data | parts)


def check_to_json(check: CheckResult) -> dict[str, Any]:
    return {
        "name": check.name,
        "status": check.status,
        "seconds": round(check.seconds, 3),
        "summary": check.summary,
        "cached_from": check.cached_from,
        "findings": [finding_to_json(finding) for finding in check.findings],
        **({"environment": check.environment} if check.environment else {}),
    }


def finding_to_json(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "path": finding.path,
        "line": finding.line,
        "message": finding.message,
        "next_step": finding.next_step,
        "id": finding.id,
        "waiver": finding.waiver,
        **({"example": asdict(finding.example)} if finding.example else {}),
        **({"log": finding.log} if finding.log else {}),
        **({"is_proof": True} if finding.is_proof else {}),
    }


def check_from_json(data: dict[str, Any]) -> CheckResult:
    """For this clone's own cache. It checks no types, since an already verified tree must not wait for msgspec."""
    data = _as_fields(data)
    parts = {
        "findings": tuple(map(_finding_from_json, data["findings"])),
        "environment": tuple(data.get("environment", ())),
    }
    return CheckResult(**_known(CheckResult, data | parts))


def _as_fields(check: dict[str, Any]) -> dict[str, Any]:
    """A stored check, with the fields of `CheckResult` and `Finding` that its JSON only implies."""
    findings = [{"is_proof": _was_proof(finding)} | finding for finding in check["findings"]]
    return check | {"ran": check["status"] != "skipped", "findings": findings}


def _was_proof(finding: dict[str, Any]) -> bool:
    """Earlier releases stored no `is_proof`. These are their words, which stay whatever a message says today."""
    rule = finding["rule"]
    return bool(rule == "fix-proven" or (rule == "new-tests" and "so prove the change" in finding["message"]))


def _finding_from_json(data: dict[str, Any]) -> Finding:
    example = Example(**_known(Example, data["example"])) if data.get("example") else None
    return Finding(**_known(Finding, data | {"example": example}))


def _known(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    """Later releases may add fields without raising the version."""
    return {name: value for name, value in data.items() if name in kind.__dataclass_fields__}
