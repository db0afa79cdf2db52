"""Starts a test command, and finds the JUnit reports that this run wrote."""

import json
import shlex
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.projects.invocation import Invocation, Launch
from gate.projects.junit import read_junit
from gate.projects.results import SuiteResult
from gate.system.shell import shell

_PLACEHOLDER = "{junit}"


def prepare(invocation: Invocation) -> Launch:
    # A report that an earlier run left must not be taken for this one's.
    _stamps_file(invocation).write_text(json.dumps(_report_stamps(invocation)))
    command = invocation.suite.command.replace(_PLACEHOLDER, shlex.quote(str(_own_report(invocation))))
    return Launch(shell(command))


def read(invocation: Invocation) -> SuiteResult | None:
    pattern = invocation.suite.settings.junit
    if not pattern and _PLACEHOLDER not in invocation.suite.command:
        return None
    earlier = load_json(_stamps_file(invocation).read_bytes())
    fresh = [Path(report) for report, stamp in _report_stamps(invocation).items() if earlier.get(report) != stamp]
    if not fresh:
        raise CannotVerify(
            f"The test command wrote no JUnit report to {pattern or _PLACEHOLDER}.",
            "Check the command's report option against `tests.junit`.",
        )
    return read_junit(fresh, invocation.top, invocation.files)


def _report_stamps(invocation: Invocation) -> dict[str, int]:
    """Each report that exists now, with the time of its last change."""
    pattern = invocation.suite.settings.junit
    if _PLACEHOLDER in invocation.suite.command:
        reports = list(filter(Path.is_file, [_own_report(invocation)]))
    elif pattern:
        reports = sorted(invocation.folder.glob(pattern))
    else:
        reports = []
    return {str(report): report.stat().st_ctime_ns for report in reports}


def _own_report(invocation: Invocation) -> Path:
    return invocation.report.with_suffix(".xml")


def _stamps_file(invocation: Invocation) -> Path:
    return invocation.report.with_suffix(".stamps")
