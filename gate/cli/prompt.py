"""`verify-gate prompt`."""

import re
from pathlib import Path

import click

from gate.cli.commands import Command
from gate.cli.options import Decorator, OptionalValue
from gate.cli.options.values import ABSOLUTE_PATH
from gate.cli.output import short_path
from gate.core.errors import UsageError
from gate.repo.current import policy_in_force
from gate.results.reports.briefing import rules_of
from gate.system.files import write_atomically
from gate.system.git import Repository

_BEGIN, _END = b"<!-- verify-gate:begin -->", b"<!-- verify-gate:end -->"


def _file_option(name: str, meaning: str) -> Decorator:
    help_text = f"{meaning} this file (default: AGENTS.md)"
    return click.option(name, cls=OptionalValue, alone="", metavar="[FILE]", help=help_text)


@click.command(cls=Command, exclusive=("--write", "--check"))
@click.option("--base", metavar="REF", help="the branch whose policy applies (default: as for `run`)")
@click.option("--config", metavar="FILE", type=ABSOLUTE_PATH, help="the policy (default: the base's)")
@_file_option("--write", "keep the text up to date in")
@_file_option("--check", "exit with 1 if it is stale in")
def prompt(base: str | None, config: Path | None, write: str | None, check: str | None) -> int:
    repo = Repository.find(Path.cwd())
    text = rules_of(policy_in_force(repo, base, config))
    if write is None and check is None:
        print(text, end="")
        return 0
    file = Path(write or check or repo.root / "AGENTS.md").resolve()
    before = file.read_bytes() if file.exists() else b""
    after = _with_section(before, text, file)
    if after == before:
        print(f"{short_path(file)} is up to date.")
    elif write is None:
        print(f"{short_path(file)} is out of date. Run `verify-gate prompt --write`.")
        return 1
    else:
        write_atomically(file, after, mode=file.stat().st_mode if file.exists() else 0o666)
        print(f"Updated {short_path(file)}.")
    return 0


def _with_section(content: bytes, text: str, file: Path) -> bytes:
    if b"\0" in content:
        raise UsageError(f"{file} is not UTF-8 text.", "Save it as UTF-8.")
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    section = b"\n".join([_BEGIN, text.encode() + _END]).replace(b"\n", newline)
    marks = re.findall(b"|".join([_BEGIN, _END]), content)
    if marks == [_BEGIN, _END]:
        return content.partition(_BEGIN)[0] + section + content.partition(_END)[2]
    if marks:
        raise UsageError(f"{file} has a stray verify-gate marker.", "Leave one `begin` and one `end`, or neither.")
    if not content:
        return section + newline
    gap = newline if content.endswith(b"\n") else 2 * newline
    return content + gap + section + newline
