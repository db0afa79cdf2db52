"""The gate's own format, in which the archive keeps a trajectory: a header line, then one line a step."""

import json
from collections.abc import Iterable, Iterator
from typing import get_args

from gate.core.errors import CannotVerify
from gate.core.trajectory import StepKind, Trajectory
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_records, as_text
from gate.critic.transcripts.tools import Call

FILE_NAME = "steps.jsonl"
_MARK, _VERSION = "verify_gate_steps", 1


def recognises(record: Record) -> bool:
    return _MARK in record


def lines(trajectory: Trajectory) -> Iterator[str]:
    header = {
        _MARK: _VERSION,
        "format": trajectory.format,
        "folder": trajectory.folder,
        "shows_passing_runs": trajectory.shows_passing_runs,
        "is_live": trajectory.is_live,
        "losses": [loss._asdict() for loss in trajectory.losses],
    }
    yield json.dumps(header) + "\n"
    for step in trajectory.steps:
        record = {
            "number": step.number,
            "kind": step.kind,
            "text": step.text,
            "fingerprint": step.fingerprint,
            "output": step.output,
            "failed": step.failed,
            "target": step.target,
            "removed": step.removed,
            "added": step.added,
            "thought": step.thought,
        }
        yield json.dumps(record) + "\n"


def read(records: Iterable[Record], builder: Builder) -> None:
    for record in records:
        if _MARK in record:
            if record[_MARK] != _VERSION:
                raise CannotVerify("A newer gate wrote these steps.", "Upgrade verify-gate.")
            builder.folder = as_text(record.get("folder"))
            builder.shows_passing_runs = record.get("shows_passing_runs") is not False
            _read_losses(record, builder)
        for kind in get_args(StepKind):
            if record.get("kind") == kind:
                number, output, failed = (record.get(name) for name in ("number", "output", "failed"))
                builder.skip_to(number if isinstance(number, int) else 0)
                builder.think(as_text(record.get("thought")))
                builder.add(
                    Call(kind, *(as_text(record.get(name)) for name in Call._fields[1:])),
                    as_text(record.get("fingerprint")),
                    None if output is None else as_text(output),
                    None if failed is None else bool(failed),
                )


def _read_losses(header: Record, builder: Builder) -> None:
    for loss in as_records(header.get("losses")):
        step = loss.get("after_step")
        if isinstance(step, int):
            builder.lose(as_text(loss.get("where")), is_at_end=loss.get("is_at_end") is True, after_step=step)
