"""The options that `qa` and `qa replay` share."""

from pathlib import Path

import click

from gate.cli.options import option, option_group
from gate.cli.options.values import PATH
from gate.cli.qa.output import QaOutput
from gate.core.errors import UsageError
from gate.pull_requests.qa.sandbox_choice import SandboxChoice


def _output(artifacts: Path | None, format_name: str | None) -> QaOutput:
    """A folder that cannot be made is refused before the run, which may be long and cost money."""
    for path in (artifacts, *artifacts.parents) if artifacts else ():
        if path.exists() and not path.is_dir():
            raise UsageError(f"A file is in the way of {artifacts}.", "Give --artifacts a folder.")
    return QaOutput(artifacts, format_name or "text")


output_options = option_group(
    "output",
    _output,
    option("--artifacts", metavar="DIR", type=PATH, help="also copy the record here"),
    option("--format", "format_name", type=click.Choice(("text", "json", "markdown")), help="default: text"),
)
sandbox_options = option_group(
    "sandbox",
    SandboxChoice,
    option("--disposable", is_flag=True, help="this machine is thrown away afterwards: run even with no sandbox"),
    option("--pass-env", metavar="NAME", multiple=True, help="let this variable in, such as a package index's address"),
    option("--readable", type=PATH, multiple=True, help="let commands read this path"),
    title="The sandbox",
)
