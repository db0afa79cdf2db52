"""`verify-gate review`."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from gate.cli.bot_options import add_forge_options, add_pull_option, chosen_pull
from gate.cli.reviewer_options import add_reviewer_options, chosen_reviewer, start_loading
from gate.core.change import Change
from gate.core.errors import UsageError
from gate.core.run import Run
from gate.engine.verify import Options, verify
from gate.pull_requests.review import posts, terminal
from gate.pull_requests.review.examination import examine
from gate.pull_requests.review.ledger import Ledger, read_ledger
from gate.pull_requests.review.publishing import add_check_results, publish
from gate.pull_requests.review.remarks import Outcome
from gate.pull_requests.review.sarif import read_sarif
from gate.pull_requests.review.subject import Subject, is_made_here
from gate.pull_requests.review.tools import STATIC_CHECKS
from gate.pull_requests.shared.safeguards import safeguards_for
from gate.repo.base import find_base
from gate.repo.changes import commit_change, uncommitted_change
from gate.repo.diff import read_diff
from gate.repo.pulls import pull_change, why_untrusted
from gate.repo.snapshot import scratch_space
from gate.results.archive.store import read_run
from gate.system.git import Repository

_RENDERERS: dict[str, Callable[[Outcome], str]] = {
    "text": terminal.render,
    "json": lambda outcome: json.dumps(outcome.to_json(), indent=2) + "\n",
    "markdown": posts.summary,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`verify-gate review eval` measures a reviewer. Exit status: 1 changes requested, 3 partial."
    add = parser.add_argument
    add("--base", metavar="REF", help="the target branch (default: the CI event's base, then the remote's default)")
    add("--head", metavar="REF", help="review this commit, not the working tree")
    add_pull_option(parser, "review this pull request, and post the review")
    add("--dry-run", action="store_true", help="with --pr: post nothing")
    add(
        "--sarif",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a tool's report on the head; repeatable",
    )
    add("--gate", metavar="FILE", type=Path, help="the run.json of a gate that has judged this tree")
    tests = "run the whole gate, outside any sandbox (default: only for commits made in this clone)"
    add("--tests", action=argparse.BooleanOptionalAction, help=tests)
    add("--trust", action="store_true", help="let this author's code run in the sandbox; never a fork's")
    add("--format", choices=_RENDERERS, default="text")
    add("--summary", metavar="FILE", type=Path, help="also append the review to this file, as Markdown")
    add_reviewer_options(parser)
    add_forge_options(parser)


def execute(args: argparse.Namespace) -> int:
    start_loading(args)
    repo, logs = Repository.find(Path.cwd()), list(map(read_sarif, args.sarif))
    with redirect_stdout(sys.stderr):
        outcome = _review_branch(repo, logs, args) if args.pr is None else _review_pull(repo, logs, args)
    sys.stdout.write(_RENDERERS[args.format](outcome))
    if args.summary:
        with args.summary.open("a", encoding="utf-8") as file:
            file.write(posts.summary(outcome))
    return outcome.exit_status


def _review_branch(repo: Repository, logs: list[object], args: argparse.Namespace) -> Outcome:
    base = find_base(repo, args.base)
    with scratch_space(repo) as temp:
        change = (
            commit_change(repo, args.head, base) if args.head else uncommitted_change(repo, base, temp, staged=False)
        )
        is_own = is_made_here(repo, change.commits)
        distrust = (
            None if is_own or args.trust or args.tests else "its commits were not made in this clone (see --trust)"
        )
        messages = (
            repo.text("log", "--no-walk=unsorted", "--format=%B", *change.commits[-50:]) if change.commits else ""
        )
        subject = _subject(repo, change, temp, messages, distrust)
        outcome = examine(subject, _gate_runs(subject, args, is_own), logs, chosen_reviewer(args), Ledger())
    if not args.gate and not (is_own if args.tests is None else args.tests):
        outcome.doubts.append("The tests were not run. --tests runs them, and --gate takes a run's result.")
    return outcome


def _review_pull(repo: Repository, logs: list[object], args: argparse.Namespace) -> Outcome:
    forge, pull = chosen_pull(repo, args)
    change, ledger = pull_change(repo, forge, pull), read_ledger(repo, forge, pull)
    distrust = why_untrusted(forge, pull, is_vouched_for=args.trust)
    if args.tests and distrust:
        raise UsageError(f"--tests would run this pull request's code, and {distrust}.", "Drop --tests.")
    with scratch_space(repo) as temp:
        subject = _subject(repo, change, temp, f"{pull.title}\n\n{pull.body}", distrust)
        # The forge's token is at hand here, so the tests are left to CI.
        outcome = examine(subject, _gate_runs(subject, args, False), logs, chosen_reviewer(args), ledger)
        add_check_results(forge, pull, outcome)
        if not args.dry_run:
            publish(forge, pull, subject, ledger, outcome)
    return outcome


def _subject(repo: Repository, change: Change, temp: Path, description: str, distrust: str | None) -> Subject:
    diff = read_diff(repo, change.start, change.tree)
    return Subject(repo, change, diff, safeguards_for(repo, change), temp, description, distrust)


def _gate_runs(subject: Subject, args: argparse.Namespace, is_own: bool) -> list[Run]:
    given = [_read_run(args.gate, subject.change.tree)] if args.gate else []
    runs_tests = is_own and not given if args.tests is None else args.tests
    options = Options() if runs_tests else Options(only=STATIC_CHECKS)
    own = verify(subject.repo, lambda _: subject.change, options)
    # The given run may have had waivers that this one cannot see.
    judged = {check.name for run in given for check in run.checks if check.ran and run.base == own.base}
    return [*given, replace(own, checks=tuple(check for check in own.checks if check.name not in judged))]


def _read_run(file: Path, tree: str) -> Run:
    try:
        run = read_run((file / "run.json" if file.is_dir() else file).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the run {file}: {error}.", "Pass what `run --format json` printed.") from None
    if run.tree != tree:
        raise UsageError(f"{file} judged another tree than {tree[:7]}.", "Run the gate on this head, with --head.")
    return run
