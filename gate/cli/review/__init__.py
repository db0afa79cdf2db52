"""`verify-gate review`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import click

from gate.cli.commands import Group, Subcommand, unless_subcommand
from gate.cli.options import format_option
from gate.cli.options.forge import TargetOptions, forge_options, target_options
from gate.cli.options.model import model_options
from gate.cli.options.values import PATH
from gate.cli.review.options import acp_option
from gate.pull_requests.review import posts, terminal
from gate.pull_requests.review.remarks import Outcome
from gate.pull_requests.review.request import ReviewRequest, run_review
from gate.pull_requests.review.reviewer_choice import ReviewerChoice
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.pull_requests.shared.targets import ForgeAddress
from gate.system.git import Repository

_RENDERERS: dict[str, Callable[[Outcome], str]] = {
    "text": terminal.render,
    "json": lambda outcome: json.dumps(outcome.to_json(), indent=2) + "\n",
    "markdown": posts.summary,
}


@click.group(
    cls=Group,
    subcommands={"eval": Subcommand("gate.cli.review.evaluation:evaluate", "measure a reviewer")},
    invoke_without_command=True,
    epilog="Exit status: 1 changes requested, 3 partial.",
)
@unless_subcommand
@target_options("review this commit, not the working tree", "review this pull request, and post the review")
@click.option("--dry-run", is_flag=True, help="with --pr: post nothing")
@click.option("--sarif", metavar="FILE", type=PATH, multiple=True, help="a tool's report on the head; repeatable")
@click.option("--gate", metavar="FILE", type=PATH, help="the run.json of a gate that has judged this tree")
@click.option(
    "--tests/--no-tests",
    default=None,
    help="run the whole gate, outside any sandbox (default: only for commits made in this clone)",
)
@click.option("--trust", is_flag=True, help="let this author's code run in the sandbox; never a fork's")
@format_option(tuple(_RENDERERS))
@click.option("--summary", metavar="FILE", type=PATH, help="also append the review to this file, as Markdown")
@acp_option
@model_options
@forge_options
def review(
    target_options: TargetOptions,
    dry_run: bool,
    sarif: tuple[Path, ...],
    gate: Path | None,
    tests: bool | None,
    trust: bool,
    format_name: str,
    summary: Path | None,
    acp: list[str] | None,
    model: ModelChoice,
    forge: ForgeAddress,
) -> int:
    request = ReviewRequest(
        target=target_options.target(forge),
        reviewer=ReviewerChoice(model, acp),
        is_trusted=trust,
        runs_tests=tests,
        gate_run=gate,
        sarif_files=sarif,
        posts=not dry_run,
    )
    with redirect_stdout(sys.stderr):  # litellm prints, and standard output is for the review alone.
        outcome = run_review(Repository.find(Path.cwd()), request)
    sys.stdout.write(_RENDERERS[format_name](outcome))
    if summary:
        with summary.open("a", encoding="utf-8") as file:
            file.write(posts.summary(outcome))
    return outcome.exit_status
