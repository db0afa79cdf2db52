"""The outcome of each archived run that has a transcript. Kept beside the archive, since passed runs are pruned."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.run import Run
from gate.core.stored import from_stored
from gate.core.text import load_json
from gate.critic.training.examples import Example
from gate.critic.transcripts import read_trajectory, stored
from gate.results.archive.manifest import PATCH
from gate.results.archive.store import Archive, transcript_in
from gate.results.archive.survival import Fate, patch_lines
from gate.system.files import lock, write_atomically
from gate.system.git import Repository

Basis = Literal["survival", "merged"]

WEEKS = 2.0
_VERSION = 1
_WEEK = 7 * 24 * 3600
# Code is rewritten for many reasons. Only losing most of it within weeks says that it was wrong.
_STILL_STANDING = 0.5


@dataclass(frozen=True)
class MergeOutcome:
    merged: bool | None = None
    """None while it may yet be."""
    merge_commit: str | None = None
    survival: float | None = None
    """The share of the change's lines that stood at the merge."""
    later_survival: float | None = None
    person: bool | None = None

    def success(self, basis: Basis) -> bool | None:
        if self.person is not None:
            return self.person
        if basis == "merged" or not self.merged:
            return self.merged
        return self.survival == 1 and (self.later_survival is None or self.later_survival >= _STILL_STANDING)

    def to_json(self) -> dict[str, Any]:
        return {
            "merged": self.merged,
            "merge_commit": self.merge_commit,
            "survival": self.survival,
            "later_survival": self.later_survival,
            "person": self.person,
        }


class Outcomes:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._folder = repo.state_dir / "critic"
        self._file = self._folder / "outcomes.json"
        self._archive = Archive(repo.state_dir)
        self.by_run: dict[str, MergeOutcome] = {}
        self.problems: list[str] = []

    def update(self, target: str, weeks: float) -> None:
        with self._editing():
            for run_id in sorted(self._archive.ids()):
                try:
                    if self._keep_steps(run_id):
                        run = self._archive.load(run_id)
                        self.by_run[run_id] = replace(self._derive(run, target, weeks * _WEEK), person=self._said(run))
                except CannotVerify as error:
                    self.problems.append(f"Run {run_id}: {error.cause}")

    def examples(self, basis: Basis) -> list[Example]:
        """The same work may have been gated many times. It counts once: as a person labelled it, else as last gated."""
        found = {}
        for run_id in sorted(self.by_run, key=lambda run_id: (self.by_run[run_id].person is not None, run_id)):
            try:
                trajectory = read_trajectory(self._steps_path(run_id))
            except CannotVerify as error:
                self.problems.append(f"Run {run_id}: {error.cause}")
                continue
            # Runs of one session share their opening, and must not be split between fitting and testing.
            task = digest(trajectory.steps[0].text)[:12]
            example = Example(trajectory, "archive", "archive", task, self.by_run[run_id].success(basis))
            found[example.digest] = example
        return list(found.values())

    def _said(self, run: Run) -> bool | None:
        """A person labels the gate's verdict. What the work deserved follows from that."""
        label = self._archive.label_of(run.id)
        deserved = label.deserved(run.verdict) if label and label.judgement else "error"
        return None if deserved == "error" else deserved == "passed"

    def _derive(self, run: Run, target: str, patience: float) -> MergeOutcome:
        patch = self._archive.runs_dir / run.id / PATCH
        if not (patch.is_file() and run.diff_start):
            return MergeOutcome()
        with patch.open("rb") as file:
            lines = patch_lines(file)
        if not lines:
            return MergeOutcome()
        fate = Fate(self._repo, run.diff_start, lines, target)
        landing = fate.landing(run.head if run.subject == "commit" else None)
        if landing is None:
            is_overdue = time.time() > datetime.fromisoformat(run.started).timestamp() + patience
            return MergeOutcome(False if is_overdue else None)
        due = landing.time + patience
        later = round(fate.at_time(landing, due), 4) if time.time() >= due else None
        return MergeOutcome(True, landing.commit, round(fate.at_landing(landing), 4), later)

    def _steps_path(self, run_id: str) -> Path:
        return self._folder / "steps" / f"{run_id}.jsonl"

    def _keep_steps(self, run_id: str) -> bool:
        """False for a run with no transcript. An older archive has the transcript but not its steps."""
        source, kept = transcript_in(self._archive.runs_dir / run_id), self._steps_path(run_id)
        if source and not kept.exists():
            write_atomically(kept, "".join(stored.lines(read_trajectory(source))).encode())
        return kept.exists()

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with lock(self._folder / "lock", patience=60):
            with suppress(FileNotFoundError):
                self.by_run = self._parse(self._file.read_bytes())
            yield
            runs = {run_id: outcome.to_json() for run_id, outcome in sorted(self.by_run.items())}
            write_atomically(self._file, json.dumps({"version": _VERSION, "runs": runs}, indent=1).encode())

    def _parse(self, content: bytes) -> dict[str, MergeOutcome]:
        try:
            data = load_json(content)
            if data["version"] != _VERSION:
                raise ValueError(f"it has version {data['version']}, and this gate reads {_VERSION}")
            return from_stored(dict[str, MergeOutcome], data["runs"])
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            next_step = "If a newer gate wrote it, upgrade. Otherwise delete it, and lose the pruned runs' outcomes."
            raise CannotVerify(f"{self._file} cannot be read: {error}.", next_step) from error
