"""Keeping a QA record, posting it on its pull request, and sending its trace."""

from dataclasses import dataclass, field
from pathlib import Path

from gate.core.errors import GateError
from gate.forges.protocol import ForgeError
from gate.pull_requests.qa.pull_requests import Reporter
from gate.pull_requests.qa.record import EXIT_STATUS, Record
from gate.pull_requests.qa.store import as_json, keep, write_record
from gate.pull_requests.qa.tracing import send_trace
from gate.system.git import Repository


@dataclass
class QaResult:
    record: Record
    folder: Path
    """Where the record is kept."""
    comment_url: str | None = None
    warnings: list[str] = field(default_factory=list)
    error: GateError | None = None
    """What stopped the run or its comment. The record is worth showing all the same."""

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error else EXIT_STATUS[self.record.verdict]

    def as_json(self) -> str:
        return as_json(self.record, artifacts=str(self.folder), comment=self.comment_url)


def deliver(
    repo: Repository,
    record: Record,
    copy_to: Path | None,
    reporter: Reporter | None = None,
    evidence_url: str | None = None,
) -> QaResult:
    """The record is kept first, so that a forge that refuses the comment loses nothing."""
    result = QaResult(record, keep(repo, record))
    if copy_to:
        write_record(record, copy_to)
    if reporter:
        _post(result, reporter, evidence_url)
    if problem := send_trace(record):
        result.warnings.append(problem)
    return result


def _post(result: QaResult, reporter: Reporter, evidence_url: str | None) -> None:
    try:
        comment = reporter.post(result.record, evidence_url)
    except GateError as error:
        # QA skips a fork's pull request, and a fork's token cannot write.
        is_expected = isinstance(error, ForgeError) and result.record.verdict == "skipped"
        if not is_expected:
            result.error = error
        return
    if comment:
        result.comment_url = comment.url or None
    else:
        result.warnings.append("The comment was left alone: it holds a newer or fuller report.")
