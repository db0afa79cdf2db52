"""`verify-gate iterate status`, and the options that it shares with `iterate`."""

import argparse
import json
import sys
from pathlib import Path

from gate.agents.iterate.branch import Branch
from gate.agents.iterate.discovery import LAYERS
from gate.agents.iterate.journal import Journal, journal_file
from gate.agents.iterate.snapshot import Observer, Settings, Snapshot
from gate.cli.bot_options import add_forge_options, not_negative
from gate.core.words import suggest
from gate.forges.connection import connect
from gate.repo.current import policy_in_force
from gate.results.reports.wording import printable
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--base", metavar="BRANCH", help="the target of a new pull request (default: the default branch)")
    add("--layers", metavar="a,b", type=_layers, help="of ci, review and qa, or `none` (default: those that it finds)")
    add("--reviewer", metavar="LOGIN", action="append", default=[], help="also ask and wait for this one; repeatable")
    add("--trust", metavar="LOGIN", action="append", default=[], help="heed this account too; repeatable")
    add(
        "--reruns", metavar="N", type=not_negative(int), default=3, help="of a check that gives no verdict (default: 3)"
    )
    add(
        "--start-seconds",
        metavar="N",
        type=not_negative(float),
        default=600,
        help="for a layer to start (default: 600)",
    )
    settle = "for unforeseen checks to appear, and for feedback to gather (default: 45)"
    add("--settle-seconds", metavar="N", type=not_negative(float), default=45, help=settle)
    add("--format", choices=("text", "json"), default="text")
    add_forge_options(parser)


def execute(args: argparse.Namespace) -> int:
    repo = Repository.find(Path.cwd())
    forge = connect(repo, args.repo, args.forge, args.forge_url)
    branch = Branch(repo, forge)
    file = journal_file(repo, branch.name)
    journal = Journal.load(file)
    watched = journal.watch
    seen = Observer(branch, forge, chosen_settings(args), journal, redactor_for(repo)).look()
    if journal.watch is not watched:
        journal.save_if_unused(file)  # Or the time for a layer to start would begin anew at every look.
    sys.stdout.write(
        json.dumps(seen.to_json(), indent=2) + "\n"
        if args.format == "json"
        else as_text(seen, f"next: {seen.action}. {seen.reason}")
    )
    return 0


def chosen_settings(args: argparse.Namespace) -> Settings:
    base = args.base and args.base.removeprefix("origin/")
    people = (tuple(login.removeprefix("@") for login in logins) for logins in (args.reviewer, args.trust))
    return Settings(base, args.layers, next(people), next(people), args.reruns, args.start_seconds, args.settle_seconds)


def redactor_for(repo: Repository) -> Redactor:
    policy = policy_in_force(repo, None)
    return Redactor(secret_values(policy.tests.env), policy.secrets.rules)


def as_text(seen: Snapshot | None, headline: str) -> str:
    lines = headline.splitlines()
    if seen:
        lines += [f"{seen.pull.url} ({'draft' if seen.pull.is_draft else 'not a draft'})"] if seen.pull else []
        lines += (f"{layer.name:7} {layer.state.replace('_', ' '):12} {layer.detail}" for layer in seen.layers)
        lines += (f"note: {notice}" for notice in seen.notices)
        for each in seen.feedback:
            lines += ["", each.source, *(f"  | {line}" for line in each.text.splitlines())]
    return "".join(f"{printable(line)}\n" for line in lines)


def _layers(text: str) -> tuple[str, ...]:
    names = text.lower().replace(",", " ").split()
    for name in names or [text]:
        if name not in (*LAYERS, "none"):
            raise argparse.ArgumentTypeError(f"there is no layer `{name}`. {suggest(name, (*LAYERS, 'none'))}")
    return tuple(name for name in names if name != "none")
