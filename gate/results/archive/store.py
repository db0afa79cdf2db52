"""Finding, reading and labelling stored runs."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from gate.core.errors import CannotVerify, UsageError
from gate.core.label import Label
from gate.core.run import Run
from gate.core.text import load_json
from gate.results.archive import index
from gate.results.archive.evidence import publish_abandoned
from gate.results.archive.index import Entry, Filter, Index, Summary
from gate.results.archive.manifest import LABEL, PATCH
from gate.results.archive.search import searchable
from gate.system.files import write_atomically

Answer = TypeVar("Answer")
_HEADLINE = 160


class Archive:
    def __init__(self, state_dir: Path) -> None:
        self.state_dir = state_dir
        self.runs_dir = state_dir / "runs"
        self.unreadable: list[str] = []
        publish_abandoned(state_dir)

    def ids(self) -> list[str]:
        try:
            return [name for name in os.listdir(self.runs_dir) if name[0] != "."]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def load(self, run_id: str) -> Run:
        try:
            return read_run((self.runs_dir / run_id / "run.json").read_bytes())
        except (OSError, ValueError) as error:
            next_step = f"If a newer gate wrote it, upgrade. Otherwise restore or delete {self.runs_dir / run_id}."
            raise CannotVerify(f"Run {run_id} cannot be read: {error}.", next_step) from error

    def find(self, name: str) -> Run:
        return self.load(self.full_id(name))

    def full_id(self, name: str) -> str:
        """From the start or end of an id, or `last`."""
        if name == "last":
            matches = [str(summary["id"]) for summary in self.summaries(limit=1)]
        else:
            matches = [run_id for run_id in self.ids() if name and (run_id.startswith(name) or run_id.endswith(name))]
        if len(matches) != 1:
            problem = f"{len(matches)} runs match" if matches else "No run matches"
            raise UsageError(f"{problem} `{name}`.", "Take an id from `verify-gate archive list`.")
        return matches[0]

    def label_of(self, run_id: str) -> Label | None:
        file = self.runs_dir / run_id / LABEL
        try:
            return Label.from_json(load_json(file.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise CannotVerify(f"The label of run {run_id} cannot be read: {error}.", "Label it again.") from error

    def set_label(self, run_id: str, label: Label) -> None:
        write_atomically(self.runs_dir / run_id / LABEL, json.dumps(label.to_json(), indent=2).encode())
        # The index notices runs that come and go, but no edit inside a run's folder.
        try:
            with closing(Index(str(self.state_dir / index.FILE_NAME))) as opened:
                opened.update(self._entry(run_id))
        except sqlite3.Error:
            index.discard(self.state_dir / index.FILE_NAME)

    def summaries(self, chosen: Filter | None = None, limit: int | None = None, offset: int = 0) -> list[Summary]:
        """Newest first."""
        return list(map(json.loads, self.ask(lambda opened: opened.texts(chosen or Filter(), limit, offset))))

    def unlabelled(self, chosen: Filter) -> list[Summary]:
        """The runs on which nobody has left a judgement, a cause or a note."""
        summaries = self.summaries(replace(chosen, label="none"))
        return [summary for summary in summaries if not (summary["cause"] or summary["note"])]

    def ask(self, question: Callable[[Index], Answer]) -> Answer:
        file = self.state_dir / index.FILE_NAME
        index.discard(self.state_dir / index.OLD_FILE_NAME)
        try:
            return self._ask(str(file) if self.runs_dir.is_dir() else ":memory:", question)
        except sqlite3.Error as error:
            if not isinstance(error, sqlite3.OperationalError):  # Damaged, rather than busy, read-only or full.
                index.discard(file)
            return self._ask(":memory:", question)

    def _ask(self, place: str, question: Callable[[Index], Answer]) -> Answer:
        self.unreadable = []
        with closing(Index(place)) as opened:
            if self.runs_dir.is_dir():
                opened.follow(self.runs_dir, self.ids, self._entry_if_readable)
            return question(opened)

    def _entry_if_readable(self, run_id: str) -> Entry | None:
        try:
            return self._entry(run_id)
        except CannotVerify as error:
            self.unreadable.append(error.cause)
            return None

    def _entry(self, run_id: str) -> Entry:
        run = replace(self.load(run_id), id=run_id)
        summary, label = self.summary_and_label(run_id, run)
        found_by = searchable(run, label or Label(None), self.runs_dir / run_id / PATCH)
        return Entry(summary, found_by, _comparable_score(run))

    def summary_and_label(self, run_id: str, run: Run) -> tuple[Summary, Label | None]:
        """With the label as its file has it now, and not as the index does."""
        try:
            label = self.label_of(run_id)
        except CannotVerify as error:
            self.unreadable.append(error.cause)
            # Still a label, so the run is not pruned.
            return _summary(run_id, run, Label(None)) | {"label": "unreadable"}, None
        return _summary(run_id, run, label or Label(None)), label


def _summary(run_id: str, run: Run, label: Label) -> Summary:
    names = ("verdict", "started", "subject", "ref", "branch", "tree", "base", "partial", "empty", "seconds")
    first = next((finding for finding in run.findings if finding.severity == "error"), None)
    return {
        "id": run_id,
        **{name: getattr(run, name) for name in names},
        **{name: getattr(run.origin, name) for name in ("agent", "model", "series", "attempt")},
        "rules": run.blocking_rules,
        "warnings": sorted({finding.rule for finding in run.findings if finding.severity == "warning"}),
        "waived": sorted({finding.rule for finding in run.findings if finding.waiver}),
        "tested": any(check.name == "tests" and check.ran for check in run.checks),
        "headline": first.message.partition("\n")[0][:_HEADLINE] if first else "",
        "path": first.path if first else None,
        "label": label.judgement,
        "cause": label.cause,
        "note": label.note,
    }


def _comparable_score(run: Run) -> tuple[str, str, str, float] | None:
    """A replay only scores an earlier session again."""
    if run.opinion is None or run.opinion.scored is None or run.replay_of:
        return None
    scored = run.opinion.scored
    return scored.critic, scored.format, scored.session, run.opinion.score


def transcript_in(folder: Path) -> Path | None:
    """A run's steps, or else the copy of its transcript."""
    return next((file for pattern in ("steps.jsonl", "trajectory.*") for file in folder.glob(pattern)), None)


def read_run(content: bytes) -> Run:
    """Raises ValueError. An imported run may come from anywhere, so every field has its type checked."""
    try:
        run = Run.from_json(load_json(content))
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is damaged ({error!r})") from error
    if run.origin.attempt is not None and not 0 < run.origin.attempt < 10**9:  # The index stores it as an integer.
        raise ValueError("its attempt is out of range")
    return run
