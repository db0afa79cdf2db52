"""`archive export`, `import` and `pull`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from gate.cli.archive.options import filter_options, pass_archive
from gate.cli.commands import Command
from gate.cli.options import format_option
from gate.cli.options.values import PATH
from gate.cli.output import warn
from gate.core.errors import UsageError
from gate.core.words import count
from gate.forges.artifacts import Artifacts, host_and_name
from gate.results.archive import exporting, pulling
from gate.results.archive.importing import Intake
from gate.results.archive.index import Filter
from gate.results.archive.store import Archive
from gate.system.git import Repository


@click.command(cls=Command, epilog="With no ID, it writes all the runs that the filters choose.")
@click.argument("names", metavar="[ID]...", nargs=-1)
@format_option(("jsonl", "swe-bench", "csv", "html"))
@filter_options()
@click.option("--output", "-o", "file", metavar="FILE", type=PATH, help="default: standard output")
@click.option("--no-files", is_flag=True, help="JSON Lines without the evidence: enough to share labels")
@pass_archive
def export(
    repo: Repository,
    archive: Archive,
    names: tuple[str, ...],
    format_name: str,
    chosen: Filter,
    file: Path | None,
    no_files: bool,
) -> int:
    ids = set(map(archive.full_id, names))
    summaries = [summary for summary in archive.summaries(chosen) if not ids or summary["id"] in ids]
    if format_name == "html" and len(ids) != 1:
        raise UsageError("A page holds one run.", "Name its id, or `last`.")
    with _output(file) as output:
        if format_name == "html":
            from gate.results.viewer.page import exported_page

            output.write(exported_page(repo, archive, ids.pop()))
        elif format_name == "csv":
            exporting.write_csv(archive, summaries, output)
        elif format_name == "swe-bench":
            exporting.write_tasks(archive, summaries, output, (_remote(repo) or ("", repo.root.name))[1])
        else:
            exporting.write_jsonl(archive, summaries, output, with_files=not no_files)
    return 3 if archive.unreadable else 0


@click.command(cls=Command, epilog="PATH is a folder, a zip or a JSON Lines file.")
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@format_option()
@pass_archive
def import_runs(_: Repository, archive: Archive, paths: tuple[Path, ...], format_name: str) -> int:
    intake = Intake(archive)
    for path in paths:
        intake.take(path)
    return _report(intake, format_name)


@click.command(cls=Command)
@format_option()
@click.option("--repo", "repository", metavar="OWNER/NAME", help="default: the first remote's")
@click.option("--forks", is_flag=True, help="also runs of pull requests from forks, whose code a replay would run")
@pass_archive
def pull(repo: Repository, archive: Archive, format_name: str, repository: str | None, forks: bool) -> int:
    host, name = _remote(repo) or ("github.com", os.environ.get("GITHUB_REPOSITORY"))
    name = repository or name
    if not name:
        raise UsageError("No remote names a repository on GitHub.", "Pass --repo OWNER/NAME.")
    intake = Intake(archive)
    if left := pulling.pull(intake, Artifacts(host, name), from_forks=forks):
        print(
            f"Left {count(left, 'artifact')} from forks: a replay would run their code. See --forks.", file=sys.stderr
        )
    return _report(intake, format_name)


def _remote(repo: Repository) -> tuple[str, str] | None:
    return next(filter(None, (host_and_name(repo.text("remote", "get-url", name)) for name in repo.remotes())), None)


def _report(intake: Intake, format_name: str) -> int:
    if format_name == "json":
        print(json.dumps(intake.to_json(), indent=2))
    else:
        labels = f", {count(intake.labelled, 'label')} taken" if intake.labelled else ""
        print(f"{count(len(intake.added), 'new run')}, {intake.known:,} already here{labels}.")
    for problem in intake.refused:
        warn(f"refused {problem}")
    return 2 if intake.refused else 0


@contextmanager
def _output(file: Path | None) -> Iterator[IO[str]]:
    """A failed export leaves an earlier one as it was."""
    if file is None:
        yield sys.stdout
        return
    draft = file if file.exists() and not file.is_file() else file.with_name(f".{file.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as output:
            yield output
        if draft != file:
            draft.replace(file)
    finally:
        if draft != file:
            draft.unlink(missing_ok=True)
