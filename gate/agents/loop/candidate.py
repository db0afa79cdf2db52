"""One conversation's way to a verified change, or to an honest stop."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from gate.agents.conversation import Agent, AgentReply, Conversation
from gate.agents.loop.outcome import Attempt, Ending, Outcome
from gate.agents.loop.referee import Referee
from gate.agents.loop.refinement import follow_up, is_good_enough
from gate.core.change import FileChange
from gate.core.policy import LoopPolicy, Policy
from gate.core.run import Origin, Run
from gate.core.words import count
from gate.results.reports import briefing
from gate.secrets.redaction import Redactor

_NO_LIMIT_SECONDS = 30 * 86400
_LAST_WORDS = 1500


class Result(NamedTuple):
    ending: Ending
    reason: str
    run: Run | None = None
    blocker: str | None = None


@dataclass(frozen=True)
class LoopContext:
    """What all of a loop's candidates share."""

    task: str
    agent: Agent
    policy: Policy
    referee: Referee
    redactor: Redactor
    outcome: Outcome
    logs: Path
    started: float
    report: Callable[[Attempt], None]

    @property
    def limits(self) -> LoopPolicy:
        return self.policy.loop

    @property
    def seconds_left(self) -> float:
        minutes = self.limits.max_minutes
        return (60 * minutes if minutes else _NO_LIMIT_SECONDS) - (time.monotonic() - self.started)

    def limit_reached(self) -> str | None:
        limits, outcome = self.limits, self.outcome
        if self.seconds_left <= 0:
            return f"The time limit of {limits.max_minutes:g} minutes is reached."
        if limits.max_tokens and outcome.tokens >= limits.max_tokens:
            return f"The limit of {limits.max_tokens:,} tokens is reached."
        if limits.max_tokens and outcome.attempts and not outcome.tokens:
            return "The agent reports no tokens, so their limit cannot be kept. Limit the time instead."
        if limits.max_cost and outcome.cost >= limits.max_cost:
            return f"The cost limit of ${limits.max_cost:g} is reached."
        if limits.max_cost and outcome.attempts and not outcome.cost:
            return "The agent reports no cost, so its limit cannot be kept. Limit the tokens or the time instead."
        return None


class Candidate:
    def __init__(self, setting: LoopContext, number: int, checkout: Path, scratch: Path) -> None:
        self._setting = setting
        self._number = number
        self._checkout = checkout
        self._conversation = Conversation(setting.agent, checkout, scratch, setting.redactor)
        self._brief = f"# Task\n\n{setting.task}\n\n{briefing.rules_of(setting.policy)}"
        self._start = setting.referee.snapshot(checkout)
        self._work: tuple[FileChange, ...] = ()
        self._turns = 0
        self._failures = 0
        self._refinements = 0
        self._has_seen_examples = False
        self._passed: Run | None = None

    def pursue(self) -> Result:
        result = self._converse()
        if result.ending != "verified" and self._passed:
            return self._fall_back(self._passed, result)
        return result

    def _converse(self) -> Result:
        follow = ""
        is_refining = False
        earlier_states = set[object]()
        while True:
            reply, run = self._turn(follow, is_refinement=is_refining)
            # An agent that comes back to the same files is going round in circles.
            state = (self._work, run.head) if run else None
            is_repeat = state in earlier_states
            earlier_states.add(state)

            if run and run.verdict == "passed":
                is_refining = True
                next_step = self._after_pass(reply, run, is_repeat=is_repeat)
            else:
                is_refining = False
                next_step = self._after_failure(reply, run, is_repeat=is_repeat)
            if isinstance(next_step, Result):
                return next_step
            follow = next_step

    def _after_pass(self, reply: AgentReply, run: Run, *, is_repeat: bool) -> Result | str:
        """The ending, or the prompt that asks for a refinement."""
        limits = self._setting.limits
        limit_reached = self._setting.limit_reached()
        if unfinished := _unfinished(reply, run, limit_reached):
            return unfinished
        self._passed = run
        may_refine = not limit_reached and not is_repeat and self._refinements < limits.refinements
        if may_refine and not self._has_seen_examples and briefing.doubtful_examples(run):
            self._has_seen_examples = True
            self._refinements += 1
            return briefing.second_look(run)
        if not may_refine or run.opinion is None or is_good_enough(run.opinion, limits):
            return Result("verified", "The gate passes the change.", run)
        self._refinements += 1
        return follow_up(run.opinion, self._refinements, limits)

    def _after_failure(self, reply: AgentReply, run: Run | None, *, is_repeat: bool) -> Result | str:
        """The ending, or the prompt for the next attempt."""
        account, most_attempts = reply.account, self._setting.limits.attempts
        self._failures += 1
        has_crashed = account.error and not reply.was_cut_short
        if has_crashed and (run is None or is_repeat):  # After a crash that left new work, it may try again.
            return Result("error", f"The agent failed. {account.error}", run)

        stated_blocker = briefing.stated_blocker(account.last_words)
        is_out_of_attempts = self._failures >= most_attempts
        if is_out_of_attempts or is_repeat:
            blocker = stated_blocker or _tail(account.last_words)
            return _stop(run, blocker, self._failures, is_repeat=not is_out_of_attempts)
        if limit_reached := self._setting.limit_reached():
            return Result("limit", limit_reached, run, stated_blocker)
        if run is None:
            return briefing.nothing_changed(self._failures, most_attempts)
        return briefing.feedback(run, self._failures, most_attempts)

    def _turn(self, follow: str, *, is_refinement: bool) -> tuple[AgentReply, Run | None]:
        """The run is None where the agent has changed nothing."""
        setting, clock = self._setting, time.monotonic()
        self._turns += 1
        log = setting.logs / f"agent-{self._number}-{self._turns}.log"
        attempt = Attempt(self._number, self._turns, "refinement" if is_refinement else "attempt", str(log))
        prompt = follow if self._conversation.remembers else f"{self._brief}\n{follow}".rstrip()
        budget = setting.limits.max_cost and round(max(0.01, setting.limits.max_cost - setting.outcome.cost), 4)
        setting.outcome.attempts.append(attempt)
        reply = self._conversation.ask(prompt, log, setting.seconds_left, budget)
        attempt.input_tokens, attempt.output_tokens = reply.account.input_tokens, reply.account.output_tokens
        attempt.cost = reply.account.cost or None
        run = None
        self._work = setting.referee.work_since(self._start, self._checkout)
        if self._work:
            run = setting.referee.judge(self._checkout, self._origin(), reply.transcript)
            attempt.run, attempt.rules = run.id, run.blocking_rules
            attempt.score = run.opinion.score if run.opinion else None
            if run.verdict == "passed" and run.empty:
                run = None
        attempt.verdict, attempt.seconds = run.verdict if run else "empty", round(time.monotonic() - clock, 1)
        setting.report(attempt)
        return reply, run

    def _fall_back(self, passed: Run, worse: Result) -> Result:
        """A refinement broke what had passed, or was left unfinished. The later edits stay in the archive."""
        referee = self._setting.referee
        assert passed.tree is not None
        referee.move(self._checkout, referee.snapshot(self._checkout), passed.tree)
        run = referee.judge(self._checkout, self._origin(), None)
        later = f" The later edits are in run {worse.run.id}." if worse.run else ""
        self._setting.outcome.notices.append(
            f"A refinement did not end in a pass, so the last pass was put back.{later}"
        )
        if run.verdict != "passed":
            return worse._replace(run=run)
        # This run had no transcript. The critic's doubt of these very files must still count against them.
        run = replace(run, opinion=passed.opinion, rating=passed.rating)
        return Result("verified", "The gate passes the change.", run)

    def _origin(self) -> Origin:
        setting = self._setting
        series = f"{setting.outcome.id}/{self._number}"
        return Origin(setting.agent.name, setting.agent.model, setting.task, series, self._turns, setting.referee.head)


def _unfinished(reply: AgentReply, run: Run, limit: str | None) -> Result | None:
    """Half of the work can pass every check."""
    passes = "What it left passes the gate, but may be incomplete."
    if reply.was_cut_short:
        return Result("limit", f"{limit or 'The agent reached a limit of its own.'} {passes}", run)
    if reply.account.error:
        return Result("error", f"The agent failed. {passes}\n{reply.account.error}", run)
    blocker = briefing.stated_blocker(reply.account.last_words)
    return Result("stopped", f"The agent says that it is blocked. {passes}", run, blocker) if blocker else None


def _stop(run: Run | None, blocker: str | None, failures: int, *, is_repeat: bool) -> Result:
    if run and run.verdict == "error":
        return Result("error", "The gate could not verify the change.", run, blocker)
    if is_repeat or run is None:
        why = "The agent made no further progress." if run else "The agent changed nothing."
        return Result("no-progress", why, run, blocker)
    return Result("stopped", f"The gate still blocks after {count(failures, 'attempt')}.", run, blocker)


def _tail(text: str) -> str | None:
    return text.strip()[-_LAST_WORDS:] or None
