"""Recording a person's judgement of a run."""

import getpass
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from gate.core.errors import CannotVerify, UsageError
from gate.core.label import LONGEST_NOTE, Label
from gate.core.run import Run
from gate.results.archive.manifest import LABEL
from gate.results.archive.store import Archive
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.files import lock
from gate.system.git import Repository

_PATIENCE_SECONDS = 30
Fields = Mapping[str, Any]
"""Some of `judgement`, `cause` and `note`."""


class LabelConflict(Exception):
    """Someone has changed a field since the person who is editing it saw it."""

    def __init__(self, stored: Label) -> None:
        self.stored = stored


def label_run(repo: Repository, archive: Archive, run: Run, edits: Fields, seen: Fields | None = None) -> Label:
    """Sets the edited fields, and leaves the others. `seen` has the values that the edits are meant to replace."""
    _validate(run, edits)
    redact = Redactor(secret_values({})).text
    edits = {name: value if name == "judgement" else redact(value.strip()) for name, value in edits.items()}
    person = repo.ask("config", "--get", "user.name") or getpass.getuser()

    with lock(archive.state_dir / "labels.lock", _PATIENCE_SECONDS):
        stored = _stored_label(archive, run.id)
        for name, value in (seen or {}).items():
            if name in edits and getattr(stored, name) not in (value, edits[name]):
                raise LabelConflict(stored)
        label = replace(stored, **edits, by=person, at=datetime.now(UTC).isoformat())
        archive.set_label(run.id, label)
    return label


def _validate(run: Run, edits: Fields) -> None:
    judgement = edits.get("judgement")
    wrong = "missed" if run.verdict == "passed" else "false-alarm"
    if judgement not in (None, "right", wrong):
        raise UsageError(f"Run {run.id} is {run.verdict}, so it cannot be `{judgement}`.", f"Use `right` or `{wrong}`.")
    if any(len(edits.get(name, "")) > LONGEST_NOTE for name in ("cause", "note")):
        raise UsageError(f"A cause or note can have {LONGEST_NOTE:,} characters.", "Shorten it.")


def _stored_label(archive: Archive, run_id: str) -> Label:
    try:
        return archive.label_of(run_id) or Label(None)
    except CannotVerify:
        # A person may still be able to read a note in it. The archive passes over a name that starts with a dot.
        folder = archive.runs_dir / run_id
        with suppress(OSError):
            shutil.copyfile(folder / LABEL, folder / f".{LABEL}.damaged")
        return Label(None)
