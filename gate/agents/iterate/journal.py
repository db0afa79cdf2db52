"""What `iterate` must remember across a kill. All else is read again from git and the forge."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from gate.core.digest import digest
from gate.core.errors import CannotVerify, UsageError
from gate.core.stored import from_stored
from gate.core.text import load_json
from gate.system.files import lock, write_atomically
from gate.system.git import Repository

JOURNAL_VERSION = 1


@dataclass
class Fix:
    """One round of feedback, from the moment that it is handed over until its threads are answered."""

    start: str
    task: str
    message: str
    """For the commit."""
    threads: list[int] = field(default_factory=list)
    is_needed: bool = True
    """False when it holds only comments that may be left as they are."""
    is_task: bool = False
    """It is the user's own request, and no feedback."""
    is_done: bool = False
    is_left: bool = False
    """Whoever had it has decided to change nothing."""
    last_words: str = ""

    def to_json(self) -> dict[str, Any]:
        return {
            "start": self.start,
            "task": self.task,
            "message": self.message,
            "threads": self.threads,
            "is_needed": self.is_needed,
            "is_task": self.is_task,
            "is_done": self.is_done,
            "is_left": self.is_left,
            "last_words": self.last_words,
        }


@dataclass
class CommitProgress:
    """What has been done about one commit."""

    commit: str = ""
    since: float = 0.0
    target: str = ""
    asked: list[str] = field(default_factory=list)
    before_asking: dict[str, list[str]] = field(default_factory=dict)
    """By layer, the attempts that its checks had made by then."""
    reruns: dict[str, list[str]] = field(default_factory=dict)
    """By check, the attempts that were run again."""

    def to_json(self) -> dict[str, Any]:
        return {
            "commit": self.commit,
            "since": self.since,
            "target": self.target,
            "asked": self.asked,
            "before_asking": self.before_asking,
            "reruns": self.reruns,
        }


@dataclass
class Journal:
    pull: int | None = None
    rounds: int = 0
    cost: float = 0.0
    tokens: int = 0
    is_unpriced: bool = False
    """The agent has run, and reported no cost."""
    tasks_begun: list[str] = field(default_factory=list)
    fix: Fix | None = None
    watch: CommitProgress = field(default_factory=CommitProgress)

    @classmethod
    def load(cls, file: Path) -> "Journal":
        try:
            data = load_json(file.read_bytes())
            if (version := data.pop("version")) != JOURNAL_VERSION:
                raise ValueError(f"it has format version {version}, and this gate reads {JOURNAL_VERSION}")
            return from_stored(cls, data)
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            next_step = "If a newer gate wrote it, upgrade. Otherwise delete it: only the counts of rounds are lost."
            raise CannotVerify(f"Cannot read {file}: {error}.", next_step) from None

    def save(self, file: Path) -> None:
        data = {
            "version": JOURNAL_VERSION,
            "pull": self.pull,
            "rounds": self.rounds,
            "cost": self.cost,
            "tokens": self.tokens,
            "is_unpriced": self.is_unpriced,
            "tasks_begun": self.tasks_begun,
            "fix": self.fix.to_json() if self.fix else None,
            "watch": self.watch.to_json(),
        }
        write_atomically(file, json.dumps(data, indent=2).encode())

    def save_if_unused(self, file: Path) -> None:
        with suppress(UsageError), hold(file):
            replace(Journal.load(file), watch=self.watch).save(file)


def hold(file: Path) -> IO[bytes]:
    try:
        return lock(file.with_suffix(".lock"), 0.5)
    except TimeoutError:
        raise UsageError(
            "Another `iterate` is driving this branch.", "Follow it with `verify-gate iterate status`."
        ) from None


def journal_file(repo: Repository, branch: str) -> Path:
    return repo.state_dir / "iterate" / f"{digest(branch)[:16]}.json"
