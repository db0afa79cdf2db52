"""All that a run did and saw. Every report is rendered from this, and from nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from gate.pull_requests.qa.scenario import Plan

RECORD_SCHEMA = 1

Side = Literal["base", "head"]
Verdict = Literal["pass", "pass_with_issues", "fail", "partial", "skipped"]
Outcome = Literal["holds", "fixed", "head_only", "regressed", "fails", "flaky", "not_run"]
"""`head_only` works on the head, where the base could not be run. `fails` works on neither."""
ClaimKind = Literal["declared", "proposed", "change", "unchanged", "example"]
"""A scenario of the base's, one that the change brings, a model's claim of new or of kept behaviour, or the task's."""
ExampleResult = Literal["met", "failed", "doubtful", "shown"]
"""`met` showed the fault on the base, and what the task asks for on the head. `shown` proves nothing either way."""
Severity = Literal["blocker", "issue", "minor"]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "pass_with_issues": 0, "skipped": 0, "fail": 1, "partial": 3}


@dataclass
class Observation:
    """One recorded step."""

    id: int
    side: Side
    kind: str
    """`setup`, `start`, or a step's action."""
    action: str
    started: float
    seconds: float
    status: int | None = None
    output: str = ""
    headers: str = ""
    misses: tuple[str, ...] = ()
    obstacle: str | None = None
    console_errors: tuple[str, ...] = ()
    server_log: str = ""
    screenshot: str | None = None

    @property
    def is_ok(self) -> bool:
        return not (self.misses or self.obstacle)


@dataclass
class Trial:
    """One scenario, run on both sides."""

    number: int
    claim: int
    plan: Plan
    outcome: Outcome = "not_run"
    base: tuple[int, ...] = ()
    head: tuple[int, ...] = ()
    retry: tuple[int, ...] = ()
    """The second run on the head, after a regression."""
    altered: tuple[str, ...] = ()
    """Files that had to stay as they are, and were rewritten on the head by the setup or the steps."""
    discounted: str | None = None
    """Why its passing shows nothing."""
    withdrawn: str | None = None
    """Why the model says that its own scenario was wrong."""


@dataclass
class Approach:
    """One attempt at setting up."""

    base: tuple[int, ...]
    head: tuple[int, ...]
    works_on_base: bool
    works_on_head: bool


@dataclass
class ExampleRun:
    """Code from the task, run on both sides."""

    result: ExampleResult
    headline: str
    code: str
    before: str
    after: str
    wanted: str = ""


@dataclass
class Claim:
    number: int
    text: str
    kind: ClaimKind
    source: str = ""
    is_contested: bool = False
    """The change edits or removes this scenario of the base's."""
    said: Literal["holds", "fails", "unknown"] | None = None
    cited: tuple[int, ...] = ()
    note: str = ""
    """These three are the model's. The next three are worked out from the trials."""
    status: Literal["verified", "failed", "not_verified"] = "not_verified"
    reason: str = ""
    steps: tuple[int, ...] = ()

    @property
    def is_models(self) -> bool:
        return self.kind in ("change", "unchanged")


@dataclass
class Issue:
    severity: Severity
    text: str
    steps: tuple[int, ...] = ()
    is_models: bool = False


@dataclass
class Record:
    id: str
    started: float
    base: str | None = None
    """The target's tip, whose rules apply."""
    before: str | None = None
    """The commit that the head is compared with."""
    head: str | None = None
    tree: str | None = None
    is_committed: bool = True
    pull: int | None = None
    replay_of: str | None = None
    verdict: Verdict = "partial"
    reason: str = ""
    sandbox: str | None = None
    setup_had_network: bool = False
    scenarios_had_network: bool = False
    """These two say what happened, which is not always what the policy asked for."""
    model: str | None = None
    cost: float = 0.0
    iterations: int = 0
    seconds: float = 0.0
    stopped: str | None = None
    """Why the run ended before its work did."""
    summary: str = ""
    """In the model's words."""
    claims: list[Claim] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    guidelines: tuple[str, ...] = ()
    approaches: list[Approach] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    steps: list[Observation] = field(default_factory=list)
    task: str = ""
    """The description and the issues that it closes, if they may hold an example."""
    examples: list[ExampleRun] = field(default_factory=list)
    screenshots: dict[str, bytes] = field(default_factory=dict)

    def observations(self, ids: Iterable[int]) -> list[Observation]:
        return [self.steps[each - 1] for each in ids]

    def first_failure(self, ids: Iterable[int]) -> Observation | None:
        return next((step for step in self.observations(ids) if not step.is_ok), None)

    def trials_of(self, claim: Claim) -> list[Trial]:
        return [trial for trial in self.trials if trial.claim == claim.number]

    def add_claim(self, text: str, kind: ClaimKind, source: str = "") -> Claim:
        self.claims.append(Claim(len(self.claims) + 1, text, kind, source))
        return self.claims[-1]
