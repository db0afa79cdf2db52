"""The record of a worktree's latest detached run.

No process id is kept, and no process signals another. A run is alive while it holds a lock on its log, and it
cancels itself once the record no longer asks for its tree.
"""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from gate.core.text import load_json
from gate.system.files import lock, write_atomically
from gate.system.git import Repository

POLL_SECONDS = 0.05
_VERSION = 1
_LOCK_PATIENCE = 10


@dataclass
class Record:
    token: str
    """Tells this run from every other."""
    log: str
    """The name of the file with its standard error. Runs of one tree that overlap share it."""
    run: dict[str, Any]
    """As JSON: what is known of the run, and in the end all of it."""
    is_finished: bool = False
    is_cancelled: bool = False
    refusal: list[str] | None = None
    """The cause and the next step, if it ended in misuse or bad configuration."""

    @property
    def tree(self) -> str | None:
        tree: str | None = self.run.get("tree")
        return tree


class Records:
    def __init__(self, repo: Repository) -> None:
        # Each worktree has its own git directory, which `git worktree remove` deletes.
        self._folder = repo.git_path("verify-gate/detached")
        self._file = self._folder / "latest.json"

    def latest(self) -> Record | None:
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            data = load_json(self._file.read_bytes())
            if data["version"] == _VERSION:
                return Record(**data["record"])
        return None

    def log_of(self, record: Record) -> Path:
        return self._folder / record.log

    def is_running(self, record: Record) -> bool:
        try:
            with self.log_of(record).open("r+b") as log:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False
        return False

    def add(self, token: str, run: dict[str, Any]) -> tuple[Record, IO[bytes]]:
        """Makes a run the latest, which cancels any of another tree. It is alive until the returned file is closed."""
        record = Record(token, f"{token}.log", run)
        with lock(self._folder / "lock", _LOCK_PATIENCE):
            earlier = self.latest()
            if earlier and earlier.tree == record.tree and not earlier.is_cancelled and self.is_running(earlier):
                record.log = earlier.log  # That run goes on, and this one will take its results.
            held = self.log_of(record).open("a+b")
            fcntl.flock(held, fcntl.LOCK_SH)
            self._write(record)
            for log in self._folder.glob("*.log"):
                if log.name != record.log:
                    log.unlink()
        return record, held

    @contextmanager
    def editing(self, token: str) -> Iterator[Record | None]:
        """The latest record, which is saved after the block. None if another run has taken its place."""
        if not self._file.exists():
            yield None  # The worktree has been removed, and must not come back.
            return
        with lock(self._folder / "lock", _LOCK_PATIENCE):
            record = self.latest()
            if record is None or record.token != token:
                yield None
                return
            yield record
            self._write(record)

    def _write(self, record: Record) -> None:
        data = {"version": _VERSION, "record": vars(record)}
        write_atomically(self._file, json.dumps(data).encode(), durable=False)
