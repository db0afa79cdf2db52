"""The archive as an eval set: of a policy, or of another agent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from gate.agents.loop.driver import Job, run_loop
from gate.agents.loop.outcome import Attempt
from gate.core.label import JUDGEMENTS
from gate.core.run import Run, Verdict
from gate.engine.replay import replay
from gate.engine.verify import Options
from gate.results.archive.exporting import tasks_in
from gate.results.archive.index import Filter
from gate.results.archive.store import Archive
from gate.system.git import Repository


@dataclass(frozen=True)
class Rejudged:
    id: str
    label: str | None
    deserved: Verdict
    before: Verdict
    now: Verdict
    rules_before: list[str]
    rules_now: list[str]
    altered: bool
    problem: str | None

    @property
    def change(self) -> str:
        if self.now == "error" and self.before != "error":
            return "not replayed"
        if self.now == self.deserved:
            return "right" if self.before == self.deserved else "mended"
        return "broken" if self.before == self.deserved else "still wrong"

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "label": self.label,
            "deserved": self.deserved,
            "before": self.before,
            "now": self.now,
            "rules_before": self.rules_before,
            "rules_now": self.rules_now,
            "altered": self.altered,
            "problem": self.problem,
            "change": self.change,
        }


@dataclass(frozen=True)
class Retried:
    id: str
    task: str
    agent_before: str | None
    attempts_before: int | None
    attempts_now: int | None
    """How many it took to pass. None if it never did."""
    ending: str
    reason: str
    tokens: int = 0
    cost: float | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "task": self.task,
            "agent_before": self.agent_before,
            "attempts_before": self.attempts_before,
            "attempts_now": self.attempts_now,
            "ending": self.ending,
            "reason": self.reason,
            "tokens": self.tokens,
            "cost": self.cost,
        }


def rejudge(repo: Repository, archive: Archive, chosen: Filter, options: Options) -> Iterator[Rejudged]:
    for summary in reversed(archive.summaries(replace(chosen, label=chosen.label or "any"))):
        run = archive.load(summary["id"])
        label = archive.label_of(run.id) if summary["label"] in JUDGEMENTS else None
        again = replay(repo, archive, run, options)
        problem = next((f.message for f in again.findings if f.is_obstacle and again.verdict == "error"), None)
        verdicts = (label.deserved(run.verdict) if label else run.verdict, run.verdict, again.verdict)
        rules = (run.blocking_rules, again.blocking_rules)
        yield Rejudged(run.id, summary["label"], *verdicts, *rules, again.altered, problem)


def retry(
    repo: Repository, archive: Archive, chosen: Filter, job: Job, report: Callable[[Attempt], None]
) -> Iterator[Retried]:
    """Each task starts again from where its change did, in a checkout of its own."""
    for attempts in tasks_in(archive, archive.summaries(chosen)):
        first = attempts[0]
        if not first.origin.task:
            continue
        before = (first.id, first.origin.task, first.origin.model or first.origin.agent, _until_green(attempts))
        start = first.origin.start or first.diff_start
        if not (start and repo.resolve(start) and (first.base is None or repo.resolve(first.base))):
            yield Retried(*before, None, "error", "The commit that this task started from is not in this clone.")
            continue
        outcome = run_loop(repo, replace(job, task=first.origin.task, base=first.base, rehearse_from=start), report)
        if outcome.ending == "interrupted":
            raise KeyboardInterrupt
        passing = (attempt.number for attempt in outcome.attempts if attempt.verdict == "passed")
        now = next(passing, None) if outcome.ending == "verified" else None
        yield Retried(*before, now, outcome.ending, outcome.reason, outcome.tokens, outcome.cost or None)


def _until_green(attempts: list[Run]) -> int | None:
    return next((run.origin.attempt or 1 for run in attempts if run.verdict == "passed"), None)
