"""One round of fixing: the agent works under the gate, and what passes is committed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.agents.conversation import Agent
from gate.agents.iterate.branch import Branch
from gate.agents.iterate.journal import Fix, Journal
from gate.agents.loop.driver import Job, run_loop
from gate.agents.loop.outcome import Attempt, Ending, Outcome
from gate.core.digest import digest
from gate.core.waiver import Waiver
from gate.core.words import count

_RESUMED = (
    "\n\nAn earlier attempt at this was interrupted. Its edits may be in the working tree: check and finish them."
)


class Stop(Exception):
    def __init__(self, ending: Ending, reason: str, blocker: str | None = None) -> None:
        super().__init__(reason)
        self.ending, self.reason, self.blocker = ending, reason, blocker


@dataclass
class Fixer:
    branch: Branch
    journal: Journal
    file: Path
    agent: Agent | None
    """With none, the caller is the agent: it is handed the feedback, and starts `iterate` again."""
    overrides: dict[str, Any]
    most_rounds: int
    minutes: float
    started: float
    report: Callable[[Attempt], None]
    commit_prefix: str

    @property
    def seconds_left(self) -> float:
        return self.minutes * 60 - (time.monotonic() - self.started)

    def check_time(self, doing: str = "") -> None:
        if self.seconds_left <= 0:
            raise Stop("limit", f"The time limit of {self.minutes:g} minutes is reached. {doing}".strip())

    def fix(self, fix: Fix, base: str, waivers: tuple[Waiver, ...], *, is_resumed: bool) -> None:
        journal = self.journal
        is_new_round = not (is_resumed or fix.is_task or (journal.fix and journal.fix.start == fix.start))
        if is_new_round and journal.rounds >= self.most_rounds:
            raise Stop(
                "limit", f"It is not green after {count(journal.rounds, 'round')} of fixes. Raise --rounds to go on."
            )
        journal.rounds += is_new_round
        journal.tasks_begun += [digest(fix.task)] if fix.is_task and not is_resumed else []
        journal.fix, fix.is_done = fix, self.agent is None
        journal.save(self.file)
        if self.agent is None:
            other_way = "" if fix.is_needed else " To leave the code as it is, say why with --leave."
            raise Stop("stopped", f"No agent is named. Make the fix, commit, and iterate again.{other_way}")
        outcome = self._run(self.agent, fix.task + _RESUMED * is_resumed, base, waivers)
        is_unchanged = outcome.ending == "no-progress" and outcome.run is None
        if outcome.ending != "verified" and not is_unchanged:
            left = " Its edits are in the working tree, uncommitted." if self.branch.is_dirty() else ""
            if outcome.ending not in ("interrupted", "limit"):
                self._give_up(fix)
            raise Stop(outcome.ending, f"{outcome.reason}{left}", outcome.blocker)
        self.branch.head()  # Still this branch, or the commit would land on another.
        if self.branch.is_dirty():
            self.branch.commit_all(self.commit_prefix + fix.message)
        fix.is_done, fix.is_left, fix.last_words = True, True, outcome.blocker or ""
        if self.branch.head() == fix.start and fix.is_needed:
            self._give_up(fix)
            raise Stop("no-progress", "The agent changed nothing.", outcome.blocker)

    def _give_up(self, fix: Fix) -> None:
        """From here on the working tree is the user's, and what lies there is not ours to commit."""
        fix.is_done = fix.is_needed = True
        if fix.is_task:
            self.journal.tasks_begun.remove(digest(fix.task))

    def _run(self, agent: Agent, task: str, base: str, waivers: tuple[Waiver, ...]) -> Outcome:
        self.check_time()
        overrides, journal = dict(self.overrides), self.journal
        overrides["max_minutes"] = (
            round(min(overrides.get("max_minutes", self.minutes), self.seconds_left / 60), 3) or 0.001
        )
        if cap := overrides.get("max_cost"):
            if journal.cost >= cap:
                raise Stop("limit", f"The cost limit of ${cap:g} is reached.")
            if journal.is_unpriced:
                raise Stop("limit", "The agent reports no cost, so its limit cannot be kept. Limit the rounds instead.")
            overrides["max_cost"] = cap - journal.cost
        if cap := overrides.get("max_tokens"):
            if journal.tokens >= cap:
                raise Stop("limit", f"The limit of {cap:,} tokens is reached.")
            overrides["max_tokens"] = cap - journal.tokens

        def report(attempt: Attempt) -> None:
            journal.cost += attempt.cost or 0
            journal.tokens += attempt.input_tokens + attempt.output_tokens
            journal.is_unpriced = not journal.cost
            journal.save(self.file)
            self.report(attempt)

        return run_loop(self.branch.repo, Job(task, agent, base, overrides=overrides, waivers=waivers), report)
