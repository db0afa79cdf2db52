"""One run of `iterate` from start to finish, and one look that changes nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gate.agents.conversation import Agent
from gate.agents.iterate.branch import Branch
from gate.agents.iterate.driver import Driver
from gate.agents.iterate.fixer import Fixer, Stop
from gate.agents.iterate.journal import Journal, hold, journal_file
from gate.agents.iterate.snapshot import Observer, Settings, Snapshot
from gate.agents.loop.outcome import Attempt, Ending
from gate.core.errors import CannotVerify
from gate.forges.protocol import Forge
from gate.repo.current import policy_in_force
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository


@dataclass(frozen=True)
class IterateRequest:
    settings: Settings
    agent: Agent | None
    """With none, the run stops where a fix is needed."""
    loop_overrides: dict[str, Any]
    task: str | None
    """What the agent does first."""
    reason_to_leave: str | None
    """The answer to the waiting comments, for which nothing is then changed."""
    title: str | None
    commit_prefix: str
    most_rounds: int
    timeout_minutes: float
    poll_seconds: float


class IterateResult(NamedTuple):
    ending: Ending
    reason: str
    blocker: str | None
    """In the agent's own words."""
    rounds: int
    cost: float | None
    last_seen: Snapshot | None


def run_iterate(
    repo: Repository,
    forge: Forge,
    request: IterateRequest,
    show_attempt: Callable[[Attempt], None],
    say: Callable[[str], None],
) -> IterateResult:
    branch = Branch(repo, forge)
    redactor = _redactor_for(repo)
    file = journal_file(repo, branch.name)
    with hold(file):
        journal = Journal.load(file)
        if request.reason_to_leave and journal.fix:
            journal.fix.is_left = True
            journal.fix.last_words = redactor.text(request.reason_to_leave)
        observer = Observer(branch, forge, request.settings, journal, redactor)
        fixer = Fixer(
            branch=branch,
            journal=journal,
            file=file,
            agent=request.agent,
            overrides=request.loop_overrides,
            most_rounds=request.most_rounds,
            minutes=request.timeout_minutes,
            started=time.monotonic(),
            report=show_attempt,
            commit_prefix=request.commit_prefix,
        )
        driver = Driver(
            branch, forge, observer, fixer, journal, file, redactor, request.title, request.poll_seconds, say
        )
        try:
            stop = driver.drive(request.task)
        except CannotVerify as error:
            stop = Stop("error", redactor.text(f"{error.cause}\n{error.next_step}"))
        except KeyboardInterrupt:
            stop = Stop("interrupted", "Run it again to go on.")
    cost = None if journal.is_unpriced else journal.cost
    return IterateResult(stop.ending, stop.reason, stop.blocker, journal.rounds, cost, driver.seen)


def look_once(repo: Repository, forge: Forge, settings: Settings) -> Snapshot:
    branch = Branch(repo, forge)
    file = journal_file(repo, branch.name)
    journal = Journal.load(file)
    watched = journal.watch
    seen = Observer(branch, forge, settings, journal, _redactor_for(repo)).look()
    if journal.watch is not watched:
        journal.save_if_unused(file)  # Or the time for a layer to start would begin anew at every look.
    return seen


def _redactor_for(repo: Repository) -> Redactor:
    policy = policy_in_force(repo, None)
    return Redactor(secret_values(policy.tests.env), policy.secrets.rules)
