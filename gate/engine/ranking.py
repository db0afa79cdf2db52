"""Ranks finished runs of attempts at one task, after running each one's tests and examples on the others."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from gate.checks.behaviour.sides import NO_SANDBOX
from gate.checks.context import Chosen, RunContext
from gate.checks.rivals.examples import probe_examples
from gate.checks.rivals.field import Field
from gate.checks.rivals.new_tests import NewTests
from gate.checks.rivals.votes import UNCHANGED, UNKNOWN, Probe, terms_for
from gate.checks.tests.check import why_no_tests
from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.rating import Rating
from gate.core.run import Run
from gate.engine.verify import Options, governing_policy
from gate.repo.snapshot import scratch_space
from gate.results.archive.evidence import Evidence, new_run_id
from gate.system.git import Repository
from gate.system.progress import Progress

_LONGEST_NAME = 200


class Placed(NamedTuple):
    attempt: int
    """Its index among the runs that were given."""
    rank: int
    """From 1. Attempts that nothing tells apart share one."""
    run: Run
    rating: Rating | None

    def to_json(self) -> dict[str, Any]:
        rating = self.rating.to_json() if self.rating else None
        return {"rank": self.rank, "run": self.run.id, "verdict": self.run.verdict, "rating": rating}


class Ranking(NamedTuple):
    places: list[Placed]
    """The best first."""
    probes: list[Probe]
    """Those on which some attempt differs from the base."""
    notices: list[str]


def rank_attempts(
    repo: Repository, runs: Sequence[Run], find_change: Callable[[Run, Path], Change], options: Options
) -> Ranking:
    """`find_change` gives a run's change again, and sees to it that the trees of all the runs can be read."""
    ratings = [run.rating for run in runs]
    rivals = [attempt for attempt, run in enumerate(runs) if run.rating]
    probes: list[Probe] = []
    notices: list[str] = []
    if len({runs[attempt].tree for attempt in rivals}) > 1:
        # Its suites and its setup serve for all, so it should be one that works.
        host = min((runs[attempt] for attempt in rivals), key=lambda run: run.verdict != "passed")
        with _context(repo, lambda temp: find_change(host, temp), options) as context:
            probes, notices = _compare(context, [runs[attempt] for attempt in rivals])
        probes = [_among_all(probe, rivals, len(runs)) for probe in probes]
        ratings = [rating and rating.plus(terms_for(attempt, probes)) for attempt, rating in enumerate(ratings)]
    return Ranking(in_order(runs, ratings), probes, notices)


def in_order(runs: Sequence[Run], ratings: Sequence[Rating | None]) -> list[Placed]:
    """No rating puts a change that cannot be pushed above one that can. A run with no change comes last."""
    keys = [
        (rating is None, run.verdict != "passed", -rating.log_odds if rating else 0)
        for run, rating in zip(runs, ratings, strict=True)
    ]
    places = [
        Placed(attempt, 1 + sum(other < key for other in keys), runs[attempt], ratings[attempt])
        for attempt, key in enumerate(keys)
    ]
    return sorted(places, key=lambda place: place.rank)


@contextmanager
def _context(repo: Repository, find_change: Callable[[Path], Change], options: Options) -> Iterator[RunContext]:
    """As that of a detached run, which never touches the working tree. Its logs are not kept."""
    with scratch_space(repo) as temp, Evidence(temp, new_run_id()) as evidence:
        change = find_change(temp)
        effective = governing_policy(repo, change, options)
        progress = Progress(verbose=options.verbose)
        context = RunContext(
            repo, change, effective, Chosen((), ()), None, temp, evidence, progress, options.origin, is_detached=True
        )
        with context.commands:
            yield context


def _compare(context: RunContext, runs: list[Run]) -> tuple[list[Probe], list[str]]:
    if reason := why_no_tests(context):
        return [], [f"The attempts were not run against one another: {reason}."]
    field = Field(context, runs)
    probes: list[Probe] = []
    notices = []
    if len({run.diff_start for run in runs}) > 1:
        notices.append("The attempts start from different commits. Rebase them, or they may differ for that reason.")
    runs_examples = context.policy.behaviour.enabled
    if runs_examples and context.behaviour.sides.sandbox is None:
        runs_examples = False
        notices.append(f"No example was compared: {NO_SANDBOX}.")
    try:
        for suite in context.suites.suites:
            tests = NewTests(context, field, suite)
            probes += tests.probes()
            notices += [f"Not every test ran on every attempt. {cause}" for cause in tests.trouble[:1]]
            if runs_examples:
                probes += probe_examples(context, field, suite)
    except CannotVerify as error:  # Each attempt's own run still ranks it.
        notices.append(f"The comparison is incomplete: {error.cause}")
    finally:
        notices += [finding.message for finding in context.suites.finish() if finding.rule == "teardown-failed"]

    redact = context.redactor.text
    telling = (probe for probe in probes if set(probe.answers) - {UNCHANGED, UNKNOWN})
    return [probe._replace(name=redact(probe.name)[:_LONGEST_NAME]) for probe in telling], list(map(redact, notices))


def _among_all(probe: Probe, rivals: list[int], total: int) -> Probe:
    """With a place for the attempts that had no change to compare."""
    answers = dict(zip(rivals, probe.answers, strict=True))
    author = None if probe.author is None else rivals[probe.author]
    return probe._replace(answers=tuple(answers.get(attempt, UNKNOWN) for attempt in range(total)), author=author)
