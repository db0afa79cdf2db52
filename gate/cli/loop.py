"""`verify-gate loop`."""

import argparse
import json
import sys
from pathlib import Path

from gate.agents.loop.driver import Job, run_loop
from gate.agents.loop.outcome import EXIT_STATUS, Outcome
from gate.cli.agent_options import add_agent_options, chosen_agent, loop_overrides, show_attempt
from gate.core.errors import UsageError
from gate.core.text import decode_saved
from gate.core.words import count
from gate.repo.base import find_base
from gate.results.reports.wording import printable
from gate.system.git import Repository

# With the rules and the feedback, the prompt must fit one argument of a command.
_LONGEST_TASK = 100_000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", nargs="?", help="what the agent is to do")
    add("--task-file", metavar="FILE", type=Path, help="read the task from here")
    add_agent_options(parser)
    add("--best-of", metavar="N", type=int, default=1, help="up to N conversations, each in its own checkout")
    add("--base", metavar="REF", help="the target branch (default: as for `run`)")
    add("--config", metavar="FILE", type=lambda text: Path(text).absolute(), help="the policy (default: the base's)")
    add("--format", choices=("text", "json"), default="text")
    parser.epilog = "exit status: " + ", ".join(f"{status} {ending}" for ending, status in EXIT_STATUS.items())


def execute(args: argparse.Namespace) -> int:
    if args.best_of < 1:
        raise UsageError("--best-of takes 1 or more.", "Correct it.")
    repo = Repository.find(Path.cwd())
    job = Job(
        _task(args), chosen_agent(args), find_base(repo, args.base), args.config, loop_overrides(args), args.best_of
    )
    outcome = run_loop(repo, job, show_attempt)
    if args.format == "json":
        print(json.dumps(outcome.to_json(), indent=2))
    else:
        sys.stdout.write(_text(outcome))
    return EXIT_STATUS[outcome.ending]


def _task(args: argparse.Namespace) -> str:
    if (args.task is None) == (args.task_file is None):
        raise UsageError("The task is missing, or given twice.", "Pass it as one argument, or with --task-file.")
    task: str = args.task or ""
    if args.task_file:
        try:
            with args.task_file.open("rb") as file:
                data = file.read(2 * _LONGEST_TASK + 3)
        except OSError as error:
            raise UsageError(f"Cannot read {args.task_file}: {error.strerror}.", "Check its path.") from None
        task = decode_saved(data, "replace")
    task = task.replace("\r\n", "\n").replace("\0", "").strip()
    if not task or len(task.encode(errors="replace")) > _LONGEST_TASK:
        raise UsageError(f"The task is empty, or over {_LONGEST_TASK:,} bytes.", "Shorten it, or name a file in it.")
    return task


def _spent(outcome: Outcome) -> str:
    spent = [f"{outcome.tokens:,} tokens"] * bool(outcome.tokens) + [f"${outcome.cost:.2f}"] * bool(outcome.cost)
    return f"{count(len(outcome.attempts), 'turn')}, {', '.join(spent) or 'no usage reported'}"


def _text(outcome: Outcome) -> str:
    lines = f"{outcome.ending.upper().replace('-', ' ')}  {outcome.reason}".splitlines()
    if outcome.blocker:
        lines += ["The agent says:", *(f"  {line}" for line in outcome.blocker.splitlines())]
    lines += [*(f"note: {notice}" for notice in outcome.notices), _spent(outcome)]
    if outcome.run:
        lines.append(f"details: verify-gate archive show {outcome.run}")
    return "".join(f"{printable(line)}\n" for line in lines)
