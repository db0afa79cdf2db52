"""Keeping, tracing and printing a QA record."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from gate.cli.output import short_path
from gate.core.errors import UsageError
from gate.pull_requests.qa import reports
from gate.pull_requests.qa.record import EXIT_STATUS, Record
from gate.pull_requests.qa.store import as_json, keep, write_record
from gate.pull_requests.qa.tracing import send_trace
from gate.system.git import Repository


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--artifacts", metavar="DIR", type=_folder, help="also copy the record here")
    parser.add_argument("--format", choices=("text", "json", "markdown"))


def _folder(text: str) -> Path:
    """Refused before the run, which may be long and cost money."""
    if any(each.exists() and not each.is_dir() for each in (Path(text), *Path(text).parents)):
        raise UsageError(f"A file is in the way of {text}.", "Give --artifacts a folder.")
    return Path(text)


def deliver(args: argparse.Namespace, repo: Repository, record: Record, post: Callable[[], str | None] = str) -> int:
    """The record is kept before it is posted, and printed even if the forge refuses it."""
    folder, address = keep(repo, record), None
    if args.artifacts:
        write_record(record, args.artifacts)
    try:
        address = post() or None
    finally:
        if problem := send_trace(record):
            print(f"verify-gate: {problem}", file=sys.stderr)
        if args.format == "json":
            sys.stdout.write(as_json(record, artifacts=str(folder), comment=address))
        else:
            is_markdown = args.format == "markdown"
            sys.stdout.write(reports.markdown(record) if is_markdown else reports.text(record, short_path(folder)))
        sys.stdout.flush()
    return EXIT_STATUS[record.verdict]
