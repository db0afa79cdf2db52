"""`verify-gate run`."""

from pathlib import Path
from typing import Any

import click

from gate.cli.commands import Command
from gate.cli.options import format_option, option, option_group
from gate.cli.options.task_file import TASK_FILE_HELP, task_from
from gate.cli.options.values import ABSOLUTE_PATH, BASE_HELP, PATH, PROFILE, AbsolutePath, split_names
from gate.cli.output import print_run
from gate.core.change import Change
from gate.core.errors import CannotVerify, UsageError
from gate.core.rules import Profile
from gate.core.run import EXIT_STATUS, Origin
from gate.core.task import INTENTS
from gate.core.transcript import AUTO
from gate.engine.journal import Interrupted
from gate.engine.verify import Options, unverifiable, verify
from gate.repo.base import find_base
from gate.repo.changes import commit_change, uncommitted_change
from gate.repo.provenance import without_inherited
from gate.results.reports import FORMATS
from gate.system.git import Repository


class _TranscriptPath(AbsolutePath):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return AUTO if value == "auto" else super().convert(value, param, ctx)


def _check_list(text: str) -> str:
    if not split_names(text):
        raise click.BadParameter("name at least one check")
    return text


def _origin(task: str | None, task_file: Path | None, **others: Any) -> Origin:
    return Origin(task=task_from(task, task_file), **others)


_origin_options = option_group(
    "origin",
    _origin,
    option("--agent", metavar="NAME", help="the agent, for the archive"),
    option("--model", metavar="NAME", help="its model, for the archive"),
    option("--task", help="what it was asked; its example is run, and edits to the tests are judged by it"),
    option("--task-file", metavar="FILE", type=PATH, help=TASK_FILE_HELP),
    option("--intent", type=click.Choice(INTENTS), help="the kind of change (default: as the task or the commits say)"),
)


@click.command(cls=Command, exclusive=("--head", "--staged"))
@click.option("--base", metavar="REF", help=BASE_HELP)
@click.option("--head", metavar="REF", help="verify this commit, not the working tree")
@click.option("--staged", is_flag=True, help="verify the index, not the working tree")
@click.option("--only", metavar="a,b", type=_check_list, multiple=True, help="run just these checks")
@click.option("--skip", metavar="a,b", type=_check_list, multiple=True, help="leave out these checks")
@click.option("--trajectory", type=_TranscriptPath(), help="the agent's transcript, or `auto` to find it")
@click.option("--config", metavar="FILE", type=ABSOLUTE_PATH, help="the policy (default: the base's)")
@click.option("--artifacts", metavar="DIR", type=ABSOLUTE_PATH, help="also copy the evidence here")
@click.option("--profile", type=PROFILE, help="whose change this is; any sign of an agent overrides `person`")
@_origin_options
@click.option("--fail-fast", is_flag=True, help="stop as soon as a block is certain, as the hooks do")
@click.option("--quick", is_flag=True, help="run only the tests that the change can affect; it satisfies no push")
@click.option("--detach", is_flag=True, help="run in the background; `wait` gives the verdict")
@click.option("--no-cache", is_flag=True, help="reuse no earlier pass")
@click.option("--verbose", is_flag=True, help="say on standard error what runs, what is reused, and any traceback")
@format_option(FORMATS)
def run(
    base: str | None,
    head: str | None,
    staged: bool,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    trajectory: Path | None,
    config: Path | None,
    artifacts: Path | None,
    profile: Profile | None,
    origin: Origin,
    fail_fast: bool,
    quick: bool,
    detach: bool,
    no_cache: bool,
    verbose: bool,
    format_name: str,
) -> int:
    def find_change(temp: Path) -> Change:
        base_commit = find_base(repo, base)
        if head is not None:
            change = commit_change(repo, head, base_commit)
        else:
            change = uncommitted_change(repo, base_commit, temp, staged=staged)
        if base is not None:
            return change
        if detach:
            from gate.repo.next_push import without_pushed

            return without_pushed(repo, change, head or "HEAD")
        return without_inherited(repo, change, head or "HEAD")

    if quick and detach:
        raise UsageError("--quick is not allowed with --detach, whose run is to serve a push.", "Drop one of them.")
    options = Options(
        only=split_names(*only),
        skip=split_names(*skip),
        trajectory=trajectory,
        config=config,
        artifacts=artifacts,
        profile=profile,
        use_cache=not no_cache,
        origin=origin,
        verbose=verbose,
        fail_fast=fail_fast,
        quick=quick,
    )
    try:
        repo = Repository.find(Path.cwd())
    except CannotVerify as error:
        result = unverifiable(error)
    else:
        if detach:
            from gate.cli.detaching import verify_detached

            return verify_detached(repo, find_change, options, format_name)
        try:
            result = verify(repo, find_change, options)
        except Interrupted as interrupt:
            result = interrupt.run
    print_run(result, format_name)
    return EXIT_STATUS[result.verdict]
