"""`verify-gate qa replay` and `verify-gate qa save`."""

import sys
from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.options.values import PATH
from gate.cli.output import short_path
from gate.cli.qa.options import output_options, sandbox_options
from gate.cli.qa.output import QaOutput, print_result
from gate.core.words import count
from gate.pull_requests.qa.delivery import deliver
from gate.pull_requests.qa.earlier_runs import file_for_scenario, replay_on, replay_target
from gate.pull_requests.qa.replay import has_redaction, worth_saving
from gate.pull_requests.qa.replay import save as save_scenarios
from gate.pull_requests.qa.sandbox_choice import SandboxChoice
from gate.pull_requests.qa.store import load
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.system.git import Repository

_RECORD_HELP = "RECORD is a record's id or its path. The default is the newest."


@click.command(cls=Command, exclusive=("--head", "--working-tree"), epilog=_RECORD_HELP)
@click.argument("record", required=False)
@click.option("--head", metavar="REF", help="on this commit, not the recorded one")
@click.option("--working-tree", is_flag=True, help="on the files as they are now")
@click.option("--base", metavar="REF", help="against this commit, not the recorded one")
@output_options
@sandbox_options
@click.pass_obj
def replay(
    model: ModelChoice,
    record: str | None,
    head: str | None,
    working_tree: bool,
    base: str | None,
    output: QaOutput,
    sandbox: SandboxChoice,
) -> int:
    repo = Repository.find(Path.cwd())
    stored = load(repo, record)
    target = replay_target(stored, base, head, on_working_tree=working_tree)
    replayed = replay_on(repo, stored, target, sandbox, model)
    return print_result(deliver(repo, replayed, output.copy_to), output.format_name)


@click.command(cls=Command, epilog=_RECORD_HELP)
@click.argument("record", required=False)
@click.option("--to", metavar="FILE", type=PATH, help="default: in the folder of scenarios")
def save(record: str | None, to: Path | None) -> int:
    repo = Repository.find(Path.cwd())
    groups = worth_saving(load(repo, record))
    path = to or file_for_scenario(repo, groups[0][0].scenario.name)
    for file, plans in zip(save_scenarios(groups, path.absolute()), groups, strict=True):
        print(f"Saved {count(len(plans), 'scenario')} in {short_path(file)}. Read it, then commit it.")
        if any(map(has_redaction, plans)):
            print("A secret was removed from it. Put a test value in its place.", file=sys.stderr)
    return 0
