"""Runs to learn from or to measure on."""

import csv
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate.core.digest import digest
from gate.core.errors import UsageError
from gate.core.trajectory import Trajectory
from gate.critic.scoring.features import Features, characters_written
from gate.critic.scoring.work import Piece, last_piece
from gate.critic.transcripts import Redact, read_trajectory
from gate.critic.transcripts.records import open_text

_LABELS = "labels.csv"
_OUTCOMES = {
    **dict.fromkeys(("1", "1.0", "true", "yes"), True),
    **dict.fromkeys(("0", "0.0", "false", "no"), False),
    "": None,
}
_SHAPE = "Give it the columns path and success, and if you like set, agent and task."


@dataclass(frozen=True)
class Example:
    trajectory: Trajectory
    set: str
    """Runs of one agent on one kind of work. Only runs of the same set are compared."""
    agent: str
    """Whose sets are left out together."""
    task: str
    success: bool | None

    @cached_property
    def piece(self) -> Piece:
        """The work that the outcome belongs to."""
        return last_piece(self.trajectory)

    @cached_property
    def features(self) -> Features:
        return Features(self.piece.trajectory)

    @cached_property
    def digest(self) -> str:
        return digest([(step.kind, step.text) for step in self.piece.trajectory.steps])[:12]

    @property
    def length(self) -> int:
        return characters_written(self.features)


def read_examples(place: Path, redact: Redact | None = None) -> list[Example]:
    """From a table of labels, or a folder with one. The paths in it start from the table's own folder."""
    table = place / _LABELS if place.is_dir() else place
    examples = []
    for line, row in _rows(table):
        if (outcome := row["success"].lower()) not in _OUTCOMES:
            raise UsageError(f"Line {line} of {table}: `success` is {outcome!r}.", "Write 1, 0, or nothing.")
        if not row["path"] or "\0" in row["path"]:
            raise UsageError(f"Line {line} of {table} has no path.", "Name the transcript, or remove the line.")
        trajectory = read_trajectory(table.parent / row["path"], redact=redact)
        name, task = row.get("set") or trajectory.format, row.get("task") or row["path"]
        examples.append(Example(trajectory, name, row.get("agent") or name, task, _OUTCOMES[outcome]))
    return examples


def _rows(table: Path) -> list[tuple[int, dict[str, str]]]:
    try:
        with open_text(table) as file:
            text = file.read()
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        filled = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except OSError as error:
        raise UsageError(f"Cannot read {table}: {error.strerror}.", f"Write that table. {_SHAPE}") from error
    except csv.Error as error:
        raise UsageError(f"{table} is not a table: {error}.", _SHAPE) from error
    names = [name.lower() for name in filled[0][1]] if filled else []
    if missing := [name for name in ("path", "success") if name not in names]:
        raise UsageError(f"The first line of {table} does not name the column `{missing[0]}`.", _SHAPE)
    return [(line, dict(zip(names, row + [""] * len(names), strict=False))) for line, row in filled[1:]]
