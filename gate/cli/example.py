"""`verify-gate example`."""

from pathlib import Path

import click

from gate.cli.commands import Command
from gate.core.errors import CannotVerify, UsageError
from gate.engine.examples import find_example, pin, run_again
from gate.results.reports.wording import printable
from gate.system.git import Repository


@click.command(cls=Command, epilog="ID is the start of a finding's id, as its next step gives it.")
@click.argument("name", metavar="ID")
@click.option("--pin", "pins", is_flag=True, help="add it to the tests, expecting what the change gives")
@click.option("--before", is_flag=True, help="with --pin: expect what the base gave")
def example(name: str, pins: bool, before: bool) -> int:
    if before and not pins:
        raise UsageError("--before says what a pinned test expects.", "Add --pin.")
    repo = Repository.find(Path.cwd())
    run, finding = find_example(repo, name)
    assert finding.example
    if pins:
        file = pin(repo, finding, expects_old=before)
        print(printable(f"Added a test to {file.relative_to(repo.root)}."))
        return 0

    for line in finding.example.code.split("\n"):
        print(printable(f"    {line}"))
    result = run_again(repo, run, finding.example)
    shown = [each.example for each in result.findings if each.example]
    if not shown:
        reason = result.findings[0].message if result.findings else result.summary
        raise CannotVerify(f"It was not run again: {reason}.", "Run the code above yourself.")
    print(printable(f"on the base:         {shown[-1].before}"))
    print(printable(f"in the working tree: {shown[-1].after}"))
    return 0
