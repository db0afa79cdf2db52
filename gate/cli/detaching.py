"""What `run --detach`, the post-commit hook and `wait` share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate.cli.output import print_run
from gate.core.change import Change
from gate.core.errors import Cancelled, UsageError
from gate.core.findings import CheckResult, Finding
from gate.core.run import EXIT_STATUS, Run
from gate.results.detached.worker import Worker
from gate.system.git import Repository

if TYPE_CHECKING:
    from gate.engine.verify import Options

NO_VERDICT = EXIT_STATUS["error"]


def verify_detached(
    repo: Repository,
    find_change: Callable[[Path], Change],
    options: "Options",
    format_name: str = "text",
    already_detached: Worker | None = None,
) -> int:
    """Leaves the caller once the subject is fixed and the options are accepted."""
    from gate.engine.journal import Interrupted
    from gate.engine.verify import verify

    worker = already_detached or Worker(repo)

    @contextmanager
    def in_background(run: Run) -> Iterator[None]:
        if not worker.is_detached:
            cause = f"Tree {(run.tree or '')[:7]} is being verified in the background. There is no verdict yet."
            next_step = "Run `verify-gate wait` for it. Edits from now on are no part of this run."
            status = NO_VERDICT if run.in_ci else 0  # A job must not turn green for having started a run.
            worker.detach(run, status, lambda: print_unfinished(run, "STARTED", cause, next_step, format_name))
        with worker.cancellable(run):
            yield

    try:
        run = verify(repo, find_change, replace(options, in_background=in_background))
    except Cancelled:
        return NO_VERDICT
    except Interrupted as interrupt:
        run = interrupt.run
    except UsageError as error:
        if not worker.is_detached:
            raise
        worker.finish(error)
        return error.exit_status
    if worker.is_detached:
        worker.finish(run)
    else:  # It ended before any check, as when there is no base.
        print_run(run, format_name)
    return EXIT_STATUS[run.verdict]


def print_unfinished(run: Run, title: str, cause: str, next_step: str, format_name: str) -> None:
    """To a program, a run that is still going is one that could not verify, for the reason `still-running`."""
    if format_name != "text":
        print_run(without_verdict(run, Finding.of("still-running", cause, next_step)), format_name)
        return
    lines = [f"{title}  {cause}", f"  next: {next_step}"]
    sys.stdout.write("".join(f"{line}\n" for line in lines))


def without_verdict(run: Run, reason: Finding) -> Run:
    return replace(run, checks=(CheckResult((reason,), name="detached"),))
