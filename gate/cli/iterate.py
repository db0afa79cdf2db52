"""`verify-gate iterate`."""

import argparse
import json
import sys
import time
from pathlib import Path

from gate.agents.iterate.branch import Branch
from gate.agents.iterate.driver import Driver
from gate.agents.iterate.fixer import Fixer, Stop
from gate.agents.iterate.journal import Journal, hold, journal_file
from gate.agents.iterate.snapshot import Observer
from gate.agents.loop.outcome import EXIT_STATUS
from gate.cli import iterate_status
from gate.cli.agent_options import add_agent_options, chosen_agent, loop_overrides, show_attempt
from gate.cli.bot_options import not_negative, positive
from gate.core.errors import CannotVerify, UsageError
from gate.forges.connection import connect
from gate.results.reports.wording import printable
from gate.system.git import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", help="have the agent do this first")
    add("--leave", metavar="REASON", help="answer the waiting comments with this, and change nothing for them")
    add("--title", help="of a new pull request (default: the first commit's subject)")
    add("--commit-prefix", metavar="TEXT", default="", help="for the subjects of its commits, such as 'fix: '")
    add("--rounds", metavar="N", type=not_negative(int), default=10, help="of fixes, for this branch (default: 10)")
    add("--timeout-minutes", metavar="N", type=positive(float), default=120, help="for this run (default: 120)")
    add("--poll-seconds", metavar="N", type=positive(float), default=30, help="between looks (default: 30)")
    iterate_status.configure(parser)
    add_agent_options(parser)
    parser.epilog = (
        "With no agent it stops where a fix is needed. `iterate status` only looks, and `iterate install-skill`"
        " installs /iterate. Exit status: 0 ready, 1 stopped, 3 error, 4 no progress, 5 limit."
    )


def execute(args: argparse.Namespace) -> int:
    agent = chosen_agent(args) if args.agent or args.command else None
    if args.task is not None and not (agent and args.task.strip()):
        raise UsageError("--task needs some text, and an agent to do it.", "Add --agent, or drop --task.")
    repo = Repository.find(Path.cwd())
    forge = connect(repo, args.repo, args.forge, args.forge_url)
    branch, redactor = Branch(repo, forge), iterate_status.redactor_for(repo)
    file = journal_file(repo, branch.name)
    with hold(file):
        journal = Journal.load(file)
        if args.leave and journal.fix:
            journal.fix.is_left, journal.fix.last_words = True, redactor.text(args.leave)
        observer = Observer(branch, forge, iterate_status.chosen_settings(args), journal, redactor)
        fixer = Fixer(
            branch,
            journal,
            file,
            agent,
            loop_overrides(args),
            args.rounds,
            args.timeout_minutes,
            time.monotonic(),
            show_attempt,
            args.commit_prefix,
        )
        driver = Driver(branch, forge, observer, fixer, journal, file, redactor, args.title, args.poll_seconds, _say)
        try:
            stop = driver.drive(args.task)
        except CannotVerify as error:
            stop = Stop("error", redactor.text(f"{error.cause}\n{error.next_step}"))
        except KeyboardInterrupt:
            stop = Stop("interrupted", "Run it again to go on.")
    ending = "ready" if stop.ending == "verified" else stop.ending
    if args.format == "json":
        facts = {"ending": ending, "reason": stop.reason, "blocker": stop.blocker, "rounds": journal.rounds}
        cost = None if journal.is_unpriced else journal.cost
        print(
            json.dumps({"schema": 1, **facts, "cost": cost, **(driver.seen.to_json() if driver.seen else {})}, indent=2)
        )
    else:
        said = f"\nThe agent says: {stop.blocker}" if stop.blocker else ""
        sys.stdout.write(
            iterate_status.as_text(driver.seen, f"{ending.upper().replace('-', ' ')}  {stop.reason}{said}")
        )
    return EXIT_STATUS[stop.ending]


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
