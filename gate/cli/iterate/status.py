"""`verify-gate iterate status`."""

import json
import sys
from pathlib import Path

import click

from gate.agents.iterate.request import look_once
from gate.agents.iterate.snapshot import Settings, Snapshot
from gate.cli.commands import Command
from gate.cli.iterate.options import layer_options
from gate.cli.options import format_option
from gate.cli.options.forge import forge_options
from gate.pull_requests.shared.targets import ForgeAddress
from gate.results.reports.wording import printable
from gate.system.git import Repository


@click.command(cls=Command)
@layer_options
@format_option()
@forge_options
def status(settings: Settings, format_name: str, forge: ForgeAddress) -> int:
    repo = Repository.find(Path.cwd())
    seen = look_once(repo, forge.connect(repo), settings)
    if format_name == "json":
        print(json.dumps(seen.to_json(), indent=2))
    else:
        sys.stdout.write(as_text(seen, f"next: {seen.action}. {seen.reason}"))
    return 0


def as_text(seen: Snapshot | None, headline: str) -> str:
    lines = headline.splitlines()
    if seen:
        if seen.pull:
            lines.append(f"{seen.pull.url} ({'draft' if seen.pull.is_draft else 'not a draft'})")
        lines += (f"{layer.name:7} {layer.state.replace('_', ' '):12} {layer.detail}" for layer in seen.layers)
        lines += (f"note: {notice}" for notice in seen.notices)
        for each in seen.feedback:
            lines += ["", each.source, *(f"  | {line}" for line in each.text.splitlines())]
    return "".join(f"{printable(line)}\n" for line in lines)
