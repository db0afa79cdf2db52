"""`verify-gate iterate`."""

import json
import sys
from pathlib import Path

import click

from gate.agents.iterate.request import IterateRequest, IterateResult, run_iterate
from gate.agents.iterate.snapshot import Settings
from gate.agents.loop.outcome import EXIT_STATUS
from gate.cli.attempts import show_attempt
from gate.cli.commands import Group, Subcommand, unless_subcommand
from gate.cli.iterate.options import layer_options
from gate.cli.iterate.status import as_text
from gate.cli.options import format_option
from gate.cli.options.agent import AgentOptions, agent_options
from gate.cli.options.forge import forge_options
from gate.cli.options.values import not_negative, positive
from gate.core.errors import UsageError
from gate.pull_requests.shared.targets import ForgeAddress
from gate.results.reports.wording import printable
from gate.system.git import Repository

_SUBCOMMANDS = {
    "status": Subcommand("gate.cli.iterate.status:status", "only look, and say what would be done next"),
    "install-skill": Subcommand("gate.cli.iterate.install_skill:install_skill", "install the /iterate skill"),
}


@click.group(
    cls=Group,
    subcommands=_SUBCOMMANDS,
    invoke_without_command=True,
    epilog="With no agent it stops where a fix is needed. Exit status: 0 ready, 1 stopped, 3 error, 4 no progress,"
    " 5 limit.",
)
@unless_subcommand
@click.option("--task", help="have the agent do this first")
@click.option("--leave", metavar="REASON", help="answer the waiting comments with this, and change nothing for them")
@click.option("--title", help="of a new pull request (default: the first commit's subject line)")
@click.option("--commit-prefix", default="", help="for the subject lines of its commits, such as 'fix: '")
@click.option(
    "--rounds", metavar="N", type=not_negative(int), default=10, help="of fixes, for this branch (default: 10)"
)
@click.option("--timeout-minutes", metavar="N", type=positive(float), default=120, help="for this run (default: 120)")
@click.option("--poll-seconds", metavar="N", type=positive(float), default=30, help="between looks (default: 30)")
@layer_options
@format_option()
@forge_options
@agent_options
def iterate(
    task: str | None,
    leave: str | None,
    title: str | None,
    commit_prefix: str,
    rounds: int,
    timeout_minutes: float,
    poll_seconds: float,
    settings: Settings,
    format_name: str,
    forge: ForgeAddress,
    agent_options: AgentOptions,
) -> int:
    agent = agent_options.agent() if agent_options.names_an_agent else None
    if task is not None and not (agent and task.strip()):
        raise UsageError("--task needs some text, and an agent to do it.", "Add --agent, or drop --task.")
    request = IterateRequest(
        settings=settings,
        agent=agent,
        loop_overrides=agent_options.loop_overrides(),
        task=task,
        reason_to_leave=leave,
        title=title,
        commit_prefix=commit_prefix,
        most_rounds=rounds,
        timeout_minutes=timeout_minutes,
        poll_seconds=poll_seconds,
    )
    repo = Repository.find(Path.cwd())
    result = run_iterate(repo, forge.connect(repo), request, show_attempt, _say)
    _print_result(result, format_name)
    return EXIT_STATUS[result.ending]


def _print_result(result: IterateResult, format_name: str) -> None:
    ending = "ready" if result.ending == "verified" else result.ending
    if format_name == "json":
        facts = {
            "schema": 1,
            "ending": ending,
            "reason": result.reason,
            "blocker": result.blocker,
            "rounds": result.rounds,
            "cost": result.cost,
        }
        if result.last_seen:
            facts |= result.last_seen.to_json()
        print(json.dumps(facts, indent=2))
    else:
        headline = f"{ending.upper().replace('-', ' ')}  {result.reason}"
        if result.blocker:
            headline += f"\nThe agent says: {result.blocker}"
        sys.stdout.write(as_text(result.last_seen, headline))


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
