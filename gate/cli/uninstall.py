"""`verify-gate uninstall`."""

import argparse
from pathlib import Path

from gate.agents.hooks.dialects import agent_with_hooks
from gate.agents.hooks.settings import uninstall_hooks
from gate.cli.output import short_path
from gate.repo.git_hook import Hook
from gate.system.git import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="NAME", help="that agent's own hooks, not the git hook")
    parser.epilog = "Stored runs and waivers stay."


def execute(args: argparse.Namespace) -> int:
    repo = Repository.find(Path.cwd())
    if args.agent is None:
        print(*Hook(repo).uninstall(), sep="\n")
    elif file := uninstall_hooks(repo.root, agent_with_hooks(args.agent)):
        print(f"Removed the gate's hooks from {short_path(file)}")
    else:
        print(f"No hook of verify-gate's is installed for {args.agent}.")
    return 0
