"""`archive export`, `import` and `pull`."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gate.cli.archive.filters import chosen_filter
from gate.core.errors import UsageError
from gate.core.words import count
from gate.forges.artifacts import Artifacts, host_and_name
from gate.results.archive import exporting
from gate.results.archive.importing import Intake
from gate.results.archive.pulling import pull
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository


def export_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    ids = set(map(archive.full_id, args.ids))
    summaries = [summary for summary in archive.summaries(chosen_filter(args)) if not ids or summary["id"] in ids]
    if args.format == "html" and len(ids) != 1:
        raise UsageError("A page holds one run.", "Name its id, or `last`.")
    with _output(args.output) as output:
        if args.format == "html":
            from gate.results.viewer.page import single_page

            output.write(single_page(archive, ids.pop()))
        elif args.format == "csv":
            exporting.write_csv(archive, summaries, output)
        elif args.format == "swe-bench":
            exporting.write_tasks(archive, summaries, output, (_remote(repo) or ("", repo.root.name))[1])
        else:
            exporting.write_jsonl(archive, summaries, output, with_files=not args.no_files)
    return 3 if archive.unreadable else 0


def import_runs(args: argparse.Namespace, _: Repository, archive: Archive) -> int:
    intake = Intake(archive)
    for path in args.paths:
        intake.take(path)
    return _report(intake, args.format)


def pull_runs(args: argparse.Namespace, repo: Repository, archive: Archive) -> int:
    host, name = _remote(repo) or ("github.com", os.environ.get("GITHUB_REPOSITORY"))
    if not (name := args.repo or name):
        raise UsageError("No remote names a repository on GitHub.", "Pass --repo OWNER/NAME.")
    intake = Intake(archive)
    if left := pull(intake, Artifacts(host, name), from_forks=args.forks):
        print(
            f"Left {count(left, 'artifact')} from forks: a replay would run their code. See --forks.", file=sys.stderr
        )
    return _report(intake, args.format)


def _remote(repo: Repository) -> tuple[str, str] | None:
    return next(filter(None, (host_and_name(repo.text("remote", "get-url", name)) for name in repo.remotes())), None)


def _report(intake: Intake, format_name: str) -> int:
    if format_name == "json":
        print(json.dumps({name: value for name, value in vars(intake).items() if name != "archive"}, indent=2))
    else:
        labels = f", {count(intake.labelled, 'label')} taken" if intake.labelled else ""
        print(f"{count(len(intake.added), 'new run')}, {intake.known:,} already here{labels}.")
    for problem in intake.refused:
        print(printable(f"verify-gate: refused {problem}"), file=sys.stderr)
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
