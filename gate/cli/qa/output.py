"""Printing QA's result."""

import sys
from pathlib import Path
from typing import NamedTuple

from gate.cli.output import short_path, warn
from gate.pull_requests.qa import reports
from gate.pull_requests.qa.delivery import QaResult


class QaOutput(NamedTuple):
    copy_to: Path | None
    format_name: str


def print_result(result: QaResult, format_name: str) -> int:
    """Returns the exit status, or raises the error that came with the record."""
    for warning in result.warnings:
        warn(warning)
    if format_name == "json":
        sys.stdout.write(result.as_json())
    elif format_name == "markdown":
        sys.stdout.write(reports.markdown(result.record))
    else:
        sys.stdout.write(reports.text(result.record, short_path(result.folder)))
    sys.stdout.flush()
    if result.error:
        raise result.error
    return result.exit_status
