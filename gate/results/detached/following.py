"""Following a detached run from another process."""

from collections.abc import Callable
from contextlib import suppress

from gate.core.regex import regex
from gate.core.text import decode
from gate.results.detached.record import Record, Records
from gate.results.reports.wording import printable
from gate.system.git import Repository

_PROGRESS = regex(r"verify-gate: \S+: \d+ (?:s|min)\b")


class Follower:
    def __init__(self, repo: Repository, show: Callable[[str], None]) -> None:
        """`show` is given some lines at a time, with no line end after the last."""
        self.records = Records(repo)
        self.progress: str | None = None
        """How far the run last said that it was."""
        self._show = show
        self._bytes_shown: dict[str, int] = {}

    def relay(self, record: Record) -> None:
        """Shows what the run has said since the last call: its progress, and its failures as they happen."""
        start = self._bytes_shown.get(record.log, 0)
        with suppress(FileNotFoundError), self.records.log_of(record).open("rb") as log:
            log.seek(start)
            text, line_end, _unfinished = log.read().rpartition(b"\n")
            self._bytes_shown[record.log] = start + len(text) + len(line_end)
            if text:
                self._show_news([printable(line) for line in decode(text).split("\n")])

    def _show_news(self, lines: list[str]) -> None:
        """Of the progress lines only the latest, since each `wait` starts at the top of the log."""
        progress = [line for line in lines if _PROGRESS.match(line)]
        if progress:
            self.progress = progress[-1].removeprefix("verify-gate: ")
        outdated = set(progress[:-1])
        self._show("\n".join(line for line in lines if line not in outdated))

    def join_or_cancel(self, tree: str) -> None:
        """For a gate in the foreground that is waiting for its turn. It never waits for a run of another tree."""
        record = self.records.latest()
        if record is None or record.is_cancelled or not self.records.is_running(record):
            return
        if record.tree == tree:
            if record.log not in self._bytes_shown:
                self._show("verify-gate: joining the detached run of this tree.")
            self.relay(record)
            return
        with self.records.editing(record.token) as stale:
            if stale:
                stale.is_cancelled = True
                self._show("verify-gate: cancelled the detached run, which was of another tree.")
