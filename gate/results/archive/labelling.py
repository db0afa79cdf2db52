"""Recording a person's judgement of a run."""

import getpass
from datetime import UTC, datetime

from gate.core.errors import UsageError
from gate.core.label import LONGEST_NOTE, Judgement, Label
from gate.core.run import Run
from gate.results.archive.store import Archive
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository


def label_run(
    repo: Repository, archive: Archive, run: Run, judgement: Judgement | None, cause: str, note: str
) -> Label:
    if (judgement, run.verdict == "passed") in (("false-alarm", True), ("missed", False)):
        other = "missed" if run.verdict == "passed" else "false-alarm"
        raise UsageError(f"Run {run.id} is {run.verdict}, so it cannot be `{judgement}`.", f"Use `right` or `{other}`.")
    if max(len(cause), len(note)) > LONGEST_NOTE:
        raise UsageError(f"A cause or note can have {LONGEST_NOTE:,} characters.", "Shorten it.")
    redact = Redactor(secret_values({})).text
    person = repo.ask("config", "--get", "user.name") or getpass.getuser()
    label = Label(judgement, redact(cause.strip()), redact(note.strip()), person, datetime.now(UTC).isoformat())
    archive.set_label(run.id, label)
    return label
