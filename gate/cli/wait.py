"""`verify-gate wait`."""

import math
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.detaching import NO_VERDICT, print_unfinished, without_verdict
from gate.cli.options import format_option
from gate.cli.options.values import number
from gate.cli.output import print_run, warn
from gate.core.errors import CannotVerify, GateError, UsageError
from gate.core.findings import Finding
from gate.core.run import EXIT_STATUS, Run
from gate.core.words import duration
from gate.repo import snapshot
from gate.results.detached.following import Follower
from gate.results.detached.record import POLL_SECONDS, Record
from gate.results.reports import FORMATS
from gate.system.git import Repository

_START_ONE = "Start one with `verify-gate run --detach`."
_DIED = Finding.of("interrupted", "The detached run died before it had a verdict.", _START_ONE)
_CANCELLED = Finding.of("interrupted", "The detached run was cancelled by a run or push of another tree.", _START_ONE)
_SECONDS = number(float, 0, math.inf, "of 0 or more")


@click.command(cls=Command, epilog="It exits as `run` would, and with 3 while the run is still going.")
@click.option("--timeout", metavar="N", type=_SECONDS, help="stop waiting after N seconds; the run goes on")
@format_option(FORMATS)
def wait(timeout: float | None, format_name: str) -> int:
    repo = Repository.find(Path.cwd())
    follower = Follower(repo, lambda lines: print(lines, file=sys.stderr, flush=True))
    try:
        record, is_running = _follow(follower, math.inf if timeout is None else timeout)
    except KeyboardInterrupt:
        raise GateError("Stopped waiting. The detached run goes on.", "Run `verify-gate wait` again.") from None
    if record.refusal:
        raise UsageError(*record.refusal)

    run = Run.from_json(record.run)
    if outdated := _why_outdated(repo, run):
        warn(outdated)
        run = replace(run, notices=(*run.notices, outdated))
    if is_running:
        so_far = duration((datetime.now(UTC) - datetime.fromisoformat(run.started)).total_seconds())
        cause = f"The run of tree {(run.tree or '')[:7]} has taken {so_far} so far. There is no verdict yet."
        if follower.progress:
            cause += f" Latest progress: {follower.progress}"
        print_unfinished(run, "STILL RUNNING", cause, "Run `verify-gate wait` again.", format_name)
        return NO_VERDICT
    if not record.is_finished:
        run = without_verdict(run, _CANCELLED if record.is_cancelled else _DIED)
    print_run(run, format_name)
    return EXIT_STATUS[run.verdict]


def _follow(follower: Follower, timeout: float) -> tuple[Record, bool]:
    """Relays the latest run until it ends or the time is up. Returns its record, and whether it is still running."""
    records, deadline = follower.records, time.monotonic() + timeout
    followed = None
    while record := records.latest():
        if followed and followed.log != record.log:
            follower.progress = None
            warn("a newer detached run has taken the place of that one, and is followed now.")
        followed = record
        if record.is_finished:
            return record, False
        is_running = records.is_running(record)
        if not is_running and records.latest() != record:
            continue  # It has only just ended.
        follower.relay(record)
        if not is_running or time.monotonic() >= deadline:
            return record, is_running
        time.sleep(POLL_SECONDS)
    raise UsageError("There is no detached run in this worktree.", _START_ONE)


def _why_outdated(repo: Repository, run: Run) -> str | None:
    """A verdict holds for one tree, and the agent has had time to make another."""
    if run.tree is None or repo.is_bare:
        return None
    place = "the index" if run.subject == "index" else "the working tree"
    try:
        with snapshot.scratch_space(repo) as temp:
            present = snapshot.index_tree(repo, temp) if run.subject == "index" else snapshot.working_tree(repo, temp)
    except CannotVerify:
        return f"This run is of tree {run.tree[:7]}, and git cannot tell whether {place} still holds that."
    if present == run.tree:
        return None
    subject = f"commit {run.head[:7]}" if run.subject == "commit" and run.head else f"{place} as it was"
    return f"This run is of {subject}, and says nothing of {place} as it is now. To verify that, run the gate again."
