"""A whole loop: one conversation in the user's folder, or several in checkouts of their own."""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gate.agents.conversation import Agent
from gate.agents.loop.candidate import Candidate, LoopContext, Result
from gate.agents.loop.outcome import Attempt, Outcome
from gate.agents.loop.referee import Referee
from gate.agents.loop.refinement import is_good_enough
from gate.core.errors import CannotVerify
from gate.core.policy import LoopPolicy
from gate.core.waiver import Waiver
from gate.repo.changes import tree_of
from gate.results.archive.evidence import new_run_id
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.files import remove_tree, write_atomically
from gate.system.git import Repository


@dataclass(frozen=True)
class Job:
    task: str
    agent: Agent
    base: str | None
    config: Path | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    """Of the policy's `[loop]` settings."""
    best_of: int = 1
    rehearse_from: str | None = None
    """A commit to start from in a separate checkout, leaving the user's files alone whatever comes of it."""
    waivers: tuple[Waiver, ...] = ()
    """Further ones, whose authors the caller has checked."""


def run_loop(repo: Repository, job: Job, report: Callable[[Attempt], None]) -> Outcome:
    redact = Redactor(secret_values({})).text
    outcome = Outcome(new_run_id(), redact(job.agent.name), job.agent.model and redact(job.agent.model), job.base)
    logs = repo.state_dir / "loops" / outcome.id
    temp = Path(tempfile.mkdtemp(prefix="verify-gate-loop-")).resolve()
    holds_work = False
    try:
        referee = Referee(repo, job.base, job.config, temp, job.rehearse_from or repo.resolve("HEAD"), job.waivers)
        if job.agent.name == "aider":
            referee.hide_litter()
        policy = referee.effective.policy
        policy = replace(policy, loop=replace(policy.loop, **job.overrides))
        redactor = Redactor(secret_values(policy.tests.env), policy.secrets.rules)
        setting = LoopContext(job.task, job.agent, policy, referee, redactor, outcome, logs, time.monotonic(), report)
        holds_work = job.best_of > 1
        if job.rehearse_from:
            checkout = temp / "rehearsal" / repo.root.name
            referee.separate_checkout(tree_of(repo, job.rehearse_from), checkout)
            result = Candidate(setting, 1, checkout, temp / "1").pursue()
        elif holds_work:
            result = _best_of(job.best_of, setting, temp)
        else:
            result = Candidate(setting, 1, repo.root, temp / "1").pursue()
        holds_work = False
        outcome.ending, outcome.reason, outcome.blocker = result.ending, result.reason, result.blocker
        if result.run:
            outcome.run, outcome.tree = result.run.id, result.run.tree
    except KeyboardInterrupt:
        outcome.reason += "" if holds_work else " The agent's edits are still in the working tree, unverified."
    except CannotVerify as error:
        outcome.ending, outcome.reason = "error", f"{error.cause}\n{error.next_step}"
    finally:
        if holds_work and outcome.attempts:
            outcome.notices.append(f"Each attempt's files are kept under {temp}.")
        else:
            remove_tree(temp)
    write_atomically(logs / "loop.json", json.dumps(outcome.to_json(), indent=2).encode())
    return outcome


def _best_of(most: int, setting: LoopContext, temp: Path) -> Result:
    referee, results = setting.referee, list[Result]()
    start = referee.snapshot(referee.repo.root)
    for number in range(1, most + 1):
        checkout = temp / f"candidate-{number}" / referee.repo.root.name
        referee.separate_checkout(start, checkout)
        results.append(result := Candidate(setting, number, checkout, temp / str(number)).pursue())
        if _settles_it(result, setting.limits) or setting.limit_reached():
            break
    passed = {number: each for number, each in enumerate(results, 1) if each.ending == "verified"}
    if not passed:
        setting.outcome.notices.append("No attempt passed, so your files are untouched. Each is in the archive.")
        return results[-1]
    best = _best(passed, setting)
    assert best.run is not None
    assert best.run.tree is not None
    referee.move(referee.repo.root, start, best.run.tree)
    if referee.snapshot(referee.repo.root) == best.run.tree:
        return best
    # The user went on typing, so the pass does not hold for what is there now.
    run = referee.judge(referee.repo.root, best.run.origin, None)
    if run.verdict == "passed":
        return best._replace(run=run)
    return Result("stopped" if run.verdict == "blocked" else "error", "It does not pass beside your own edits.", run)


def _settles_it(result: Result, limits: LoopPolicy) -> bool:
    """Whether a further conversation could add little. An agent's own tests and words are not enough for that."""
    run = result.run
    if result.ending != "verified" or run is None or run.rating is None:
        return False
    is_doubted = run.rating.has("new-crash", "tests-loosened") or not is_good_enough(run.opinion, limits)
    return run.rating.has("example-met") and not is_doubted


def _best(passed: dict[int, Result], setting: LoopContext) -> Result:
    """`passed` is by the candidate's number. Of equals, the earliest wins."""
    numbers = list(passed)
    runs = [result.run for result in passed.values() if result.run]
    # Comparing costs no tokens, but it does take time.
    ranking = setting.referee.rank(runs, setting.task, may_compare=setting.seconds_left > 0)
    setting.outcome.ranking = [{"candidate": numbers[place.attempt], **place.to_json()} for place in ranking.places]
    setting.outcome.notices += ranking.notices
    return passed[numbers[ranking.places[0].attempt]]
