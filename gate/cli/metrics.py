"""`verify-gate metrics`."""

import argparse
import sys
from pathlib import Path

from gate.cli.bot_options import add_forge_options, positive
from gate.forges.connection import connect
from gate.pull_requests.metrics.formats import FORMATS
from gate.pull_requests.metrics.measuring import measure
from gate.results.archive.index import moment
from gate.system.files import write_atomically
from gate.system.git import Repository


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", metavar="WHEN", default="90d", help="a date, or an age such as 12w (default: 90d)")
    add("--limit", metavar="N", type=positive(int), default=100, help="of the newest pull requests (default: 100)")
    add("--agent", metavar="LOGIN", action="append", default=[], help="this account is an agent's; repeatable")
    add("--bot", metavar="LOGIN", action="append", default=[], help="this one posts our reviews, as an App does")
    add("--format", choices=FORMATS, help="default: by the name of --output, or else text")
    add("--output", metavar="FILE", type=Path, action="append", default=[], help="such as metrics.html; repeatable")
    add_forge_options(parser)


def execute(args: argparse.Namespace) -> int:
    since, repo = moment(args.since), Repository.find(Path.cwd())
    report = measure(
        repo, connect(repo, args.repo, args.forge, args.forge_url), since, args.limit, args.agent, args.bot
    )
    for file in args.output:
        render = FORMATS.get(args.format or file.suffix[1:].lower(), FORMATS["text"])
        write_atomically(file, render(report).encode())
        print(f"Wrote {file}.", file=sys.stderr)
    if not args.output:
        sys.stdout.write(FORMATS[args.format or "text"](report))
    return 0
