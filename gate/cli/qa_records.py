"""`verify-gate qa replay` and `verify-gate qa save`."""

import argparse
import sys
from pathlib import Path

from gate.cli.bot_options import chosen_limits
from gate.cli.output import short_path
from gate.cli.qa_machine import add_machine_options, chosen_confinement
from gate.cli.qa_output import add_output_options, deliver
from gate.core.errors import CannotVerify, UsageError
from gate.core.words import count
from gate.pull_requests.qa.replay import has_redaction, replay, save, worth_saving
from gate.pull_requests.qa.runner import Assignment
from gate.pull_requests.qa.store import load
from gate.pull_requests.shared.safeguards import safeguards_for
from gate.repo.changes import commit_change, tree_change, uncommitted_change
from gate.repo.snapshot import scratch_space
from gate.system.git import Repository


def add_record_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="on an earlier run", metavar="[replay | save]", dest="action")
    purposes = {"replay": "run its scenarios again, with no model", "save": "keep the model's good scenarios as a file"}
    # With no defaults of their own, these leave alone an option that was given before their name.
    again, keeping = (
        commands.add_parser(name, help=text, description=text, argument_default=argparse.SUPPRESS, allow_abbrev=False)
        for name, text in purposes.items()
    )
    for command in (again, keeping):
        command.add_argument("record", nargs="?", default=None, help="its id or its path (default: the newest)")
    subject = again.add_mutually_exclusive_group()
    subject.add_argument("--head", metavar="REF", help="on this commit, not the recorded one")
    subject.add_argument("--working-tree", action="store_true", default=False, help="on the files as they are now")
    again.add_argument("--base", metavar="REF", help="against this commit, not the recorded one")
    add_output_options(again)
    add_machine_options(again)
    keeping.add_argument("--to", metavar="FILE", type=Path, default=None, help="default: in the folder of scenarios")


def replay_record(args: argparse.Namespace, repo: Repository) -> int:
    stored, confine = load(repo, args.record), chosen_confinement(args)
    # An uncommitted subject is not kept, since it can hold secrets.
    head = args.head or (stored.head if stored.is_committed and not args.working_tree else None)
    base = args.base or stored.base
    for commit in filter(None, (head, base)):
        if repo.resolve(commit) is None:
            raise CannotVerify(f"`{commit}` is not a commit in this clone.", "Fetch it, or pass --head and --base.")
    base = base and repo.resolve(base)
    with scratch_space(repo) as temp:
        change = commit_change(repo, head, base) if head else uncommitted_change(repo, base, temp, staged=False)
        safeguards = safeguards_for(repo, change)
        record = replay(
            Assignment(repo, change, safeguards, chosen_limits(args, safeguards.policy.qa), confine, temp), stored
        )
    return deliver(args, repo, record)


def save_record(args: argparse.Namespace, repo: Repository) -> int:
    stored = load(repo, args.record)
    groups, path = worth_saving(stored), args.to
    if path is None:
        if repo.is_bare or not (head := repo.resolve("HEAD")):
            raise UsageError("There is no checkout here to save the scenarios in.", "Name a file with --to.")
        policy = safeguards_for(repo, tree_change(repo, head, head, head)).policy
        name = "".join(letter if letter.isalnum() else " " for letter in groups[0][0].scenario.name.lower())
        path = repo.root / policy.qa.scenarios / f"{'-'.join(name.split())[:50] or 'saved'}.toml"
    for file, plans in zip(save(groups, path.absolute()), groups, strict=True):
        print(f"Saved {count(len(plans), 'scenario')} in {short_path(file)}. Read it, then commit it.")
        if any(map(has_redaction, plans)):
            print("A secret was removed from it. Put a test value in its place.", file=sys.stderr)
    return 0
