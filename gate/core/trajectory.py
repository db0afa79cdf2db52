"""What an agent did, in one shape for every agent, and what a critic makes of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

StepKind = Literal["request", "message", "command", "edit", "tool", "finish"]


@dataclass(frozen=True, slots=True)
class Step:
    number: int
    """Counted from 1, over requests, messages and tool calls alike."""
    kind: StepKind
    text: str
    """The words of a request or message, the shell command, the edited file's path, or another tool's name."""
    fingerprint: str = ""
    """Equal for two calls of one tool with the same arguments."""
    output: str | None = None
    """The head and tail of the tool's answer. None when the transcript holds no answer."""
    failed: bool | None = None
    """None when the transcript does not say."""
    target: str = ""
    """What another tool looked at: a path or a pattern."""
    removed: str = ""
    added: str = ""
    """The text that an edit replaced, and what it put there."""
    thought: str = ""
    """The reasoning that led to this step, where the transcript keeps it."""

    @property
    def is_action(self) -> bool:
        return self.kind in ("command", "edit", "tool")


@dataclass(frozen=True)
class Segment:
    """A request, and all that the agent did before the next one."""

    steps: tuple[Step, ...]

    @property
    def request(self) -> str:
        return "\n".join(step.text for step in self.steps if step.kind == "request")

    @property
    def actions(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.is_action)

    @property
    def finish(self) -> Step | None:
        """The closing step. None if the agent was interrupted, or is still at work."""
        return self.steps[-1] if self.steps[-1].kind in ("message", "finish") else None


class Loss(NamedTuple):
    """A part of a transcript that could not be read."""

    where: str
    after_step: int
    is_at_end: bool = False
    """Nothing follows it, so the agent may still be writing it."""


@dataclass(frozen=True)
class Trajectory:
    format: str
    steps: tuple[Step, ...]
    """Of a very long session, the first and the latest; their numbers show the gap."""
    folder: str = ""
    """Where the agent worked, if the transcript says."""
    shows_passing_runs: bool = True
    """False where the agent's own harness runs the tests, and writes down only their failures."""
    is_live: bool = False
    """The agent is still at work, so a missing ending says nothing."""
    losses: tuple[Loss, ...] = ()

    @property
    def segments(self) -> tuple[Segment, ...]:
        groups: list[list[Step]] = []
        for step in self.steps:
            if not groups or (step.kind == "request" and groups[-1][-1].kind != "request"):
                groups.append([])
            groups[-1].append(step)
        return tuple(Segment(tuple(group)) for group in groups)


@dataclass(frozen=True)
class Issue:
    """One thing that went wrong. Its words are the critic's own, never the transcript's."""

    name: str
    description: str
    next_step: str
    steps: tuple[int, ...]

    def __str__(self) -> str:
        where = f" See step{'s' if len(self.steps) > 1 else ''} {', '.join(map(str, self.steps))}."
        return self.description + (where if self.steps else "")


class Reason(NamedTuple):
    name: str
    description: str
    effect: float
    """On the log-odds of success, against an average run."""
    is_signal: bool = False
    """It is also among the issues."""


@dataclass(frozen=True)
class Score:
    value: float
    """The probability that the work succeeded."""
    rubrics: dict[str, float]
    """Only those that the critic judges."""
    issues: tuple[Issue, ...]
    """The gravest first."""
    evidence: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For each judged rubric, the steps that show it."""
    reasons: tuple[Reason, ...] = ()
    """What moved the score, the strongest first. Only the embedded critic can say."""
    sentiment: dict[str, float] = field(default_factory=dict)
    """The user's tone in three shares, of which the rubric `overall_sentiment` is the negative one."""
    backend: str = "embedded"
    threshold: float = 0.0
    """Below this, the back end's own advice is to block."""
    notice: str = ""
    """Why the fallback answered, if it did."""
    lost: tuple[str, ...] = ()
    """The parts of the transcript that could not be read, and so did not count."""
    caveat: str = ""
    """Says so where the transcript is unlike the training runs, and the score leans on its length."""
