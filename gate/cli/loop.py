"""`verify-gate loop`."""

import json
import sys
from pathlib import Path

import click

from gate.agents.loop.driver import Job, run_loop
from gate.agents.loop.outcome import EXIT_STATUS, Outcome
from gate.cli.attempts import show_attempt
from gate.cli.commands import Command
from gate.cli.options import format_option
from gate.cli.options.agent import AgentOptions, agent_options
from gate.cli.options.task_file import TASK_FILE_HELP, read_task_file
from gate.cli.options.values import ABSOLUTE_PATH, PATH
from gate.core.errors import UsageError
from gate.core.words import count
from gate.repo.base import find_base
from gate.results.reports.wording import printable
from gate.system.git import Repository

# With the rules and the feedback, the prompt must fit one argument of a command.
_LONGEST_TASK = 100_000
_STATUSES = ", ".join(f"{status} {ending}" for ending, status in EXIT_STATUS.items())


@click.command(cls=Command, epilog=f"TASK is what the agent is to do. Exit status: {_STATUSES}.")
@click.argument("task", required=False)
@click.option("--task-file", metavar="FILE", type=PATH, help=TASK_FILE_HELP)
@agent_options
@click.option("--best-of", metavar="N", type=int, default=1, help="up to N conversations, each in its own checkout")
@click.option("--base", metavar="REF", help="the target branch (default: as for `run`)")
@click.option("--config", metavar="FILE", type=ABSOLUTE_PATH, help="the policy (default: the base's)")
@format_option()
def loop(
    task: str | None,
    task_file: Path | None,
    agent_options: AgentOptions,
    best_of: int,
    base: str | None,
    config: Path | None,
    format_name: str,
) -> int:
    if best_of < 1:
        raise UsageError("--best-of takes 1 or more.", "Correct it.")
    repo = Repository.find(Path.cwd())
    job = Job(
        task=_read_task(task, task_file),
        agent=agent_options.agent(),
        base=find_base(repo, base),
        config=config,
        overrides=agent_options.loop_overrides(),
        best_of=best_of,
    )
    outcome = run_loop(repo, job, show_attempt)
    if format_name == "json":
        print(json.dumps(outcome.to_json(), indent=2))
    else:
        sys.stdout.write(_text(outcome))
    return EXIT_STATUS[outcome.ending]


def _read_task(argument: str | None, task_file: Path | None) -> str:
    if (argument is None) == (task_file is None):
        raise UsageError("The task is missing, or given twice.", "Pass it as one argument, or with --task-file.")
    task = read_task_file(task_file, _LONGEST_TASK) if task_file else argument or ""
    task = task.replace("\r\n", "\n").replace("\0", "").strip()
    if not task or len(task.encode(errors="replace")) > _LONGEST_TASK:
        raise UsageError(f"The task is empty, or over {_LONGEST_TASK:,} bytes.", "Shorten it, or name a file in it.")
    return task


def _spent(outcome: Outcome) -> str:
    spent = []
    if outcome.tokens:
        spent.append(f"{outcome.tokens:,} tokens")
    if outcome.cost:
        spent.append(f"${outcome.cost:.2f}")
    return f"{count(len(outcome.attempts), 'turn')}, {', '.join(spent) or 'no usage reported'}"


def _text(outcome: Outcome) -> str:
    lines = f"{outcome.ending.upper().replace('-', ' ')}  {outcome.reason}".splitlines()
    if outcome.blocker:
        lines += ["The agent says:", *(f"  {line}" for line in outcome.blocker.splitlines())]
    if outcome.ranking[1:]:
        scores = (f"{each['candidate']} ({each['rating']['score']:.2f})" for each in outcome.ranking if each["rating"])
        lines.append(f"conversations that passed, the best first: {', '.join(scores)}")
    lines += [*(f"note: {notice}" for notice in outcome.notices), _spent(outcome)]
    if outcome.run:
        lines.append(f"details: verify-gate archive show {outcome.run}")
    return "".join(f"{printable(line)}\n" for line in lines)
