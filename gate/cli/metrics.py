"""`verify-gate metrics`."""

import sys
from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.options.forge import forge_options
from gate.cli.options.values import PATH, positive
from gate.pull_requests.metrics.formats import FORMATS
from gate.pull_requests.metrics.measuring import measure
from gate.pull_requests.shared.targets import ForgeAddress
from gate.results.archive.index import moment
from gate.system.files import write_atomically
from gate.system.git import Repository


@click.command(cls=Command)
@click.option("--since", metavar="WHEN", default="90d", help="a date, or an age such as 12w (default: 90d)")
@click.option(
    "--limit", metavar="N", type=positive(int), default=100, help="of the newest pull requests (default: 100)"
)
@click.option("--agent", "agents", metavar="LOGIN", multiple=True, help="this account is an agent's; repeatable")
@click.option("--bot", "bots", metavar="LOGIN", multiple=True, help="this one posts our reviews, as an App does")
@click.option("--format", "format_name", type=click.Choice(FORMATS), help="default: by --output's name, or else text")
@click.option("--output", "files", metavar="FILE", type=PATH, multiple=True, help="such as metrics.html; repeatable")
@forge_options
def metrics(
    since: str,
    limit: int,
    agents: tuple[str, ...],
    bots: tuple[str, ...],
    format_name: str | None,
    files: tuple[Path, ...],
    forge: ForgeAddress,
) -> int:
    start = moment(since)
    repo = Repository.find(Path.cwd())
    report = measure(repo, forge.connect(repo), start, limit, agents, bots)
    for file in files:
        render = FORMATS.get(format_name or file.suffix[1:].lower(), FORMATS["text"])
        write_atomically(file, render(report).encode())
        print(f"Wrote {file}.", file=sys.stderr)
    if not files:
        sys.stdout.write(FORMATS[format_name or "text"](report))
    return 0
