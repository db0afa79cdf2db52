"""`verify-gate uninstall`."""

from pathlib import Path

import click

from gate.agents.hooks.dialects import agent_with_hooks
from gate.agents.hooks.settings import uninstall_hooks
from gate.cli.commands import Command
from gate.cli.output import short_path
from gate.repo import installation
from gate.system.git import Repository


@click.command(cls=Command, epilog="Stored runs and waivers stay.")
@click.option("--agent", metavar="NAME", help="that agent's own hooks, not the git hook")
def uninstall(agent: str | None) -> int:
    """Remove the git hooks, or an agent's own hooks."""
    repo = Repository.find(Path.cwd())
    if agent is None:
        print(*installation.uninstall(repo), sep="\n")
    elif file := uninstall_hooks(repo.root, agent_with_hooks(agent)):
        print(f"Removed the gate's hooks from {short_path(file)}")
    else:
        print(f"No hook of verify-gate's is installed for {agent}.")
    return 0
