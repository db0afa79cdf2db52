"""Records on disk, beside the gate's other evidence."""

import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal

from gate.core.errors import UsageError
from gate.core.schema import read_as
from gate.core.stored import from_stored
from gate.core.text import load_json
from gate.pull_requests.qa.record import RECORD_SCHEMA, ClaimKind, Outcome, Record
from gate.pull_requests.qa.record_json import record_to_json
from gate.pull_requests.qa.reports import markdown
from gate.pull_requests.qa.scenario import Plan
from gate.pull_requests.qa.scenario_files import check_scenario, check_setup, well_formed
from gate.system.files import remove_tree, write_atomically
from gate.system.git import Repository

_KEPT_RECORDS = 100
_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


@dataclass(frozen=True)
class StoredClaim:
    number: int
    text: str
    kind: ClaimKind
    status: str
    source: str = ""
    is_contested: bool = False
    said: Literal["holds", "fails", "unknown"] | None = None
    note: str = ""


@dataclass(frozen=True)
class StoredTrial:
    claim: int
    plan: Plan
    outcome: Outcome
    discounted: str | None = None
    withdrawn: str | None = None


@dataclass(frozen=True)
class Stored:
    """What replaying and saving need of a record. It may have come from anywhere, so it is checked."""

    id: str
    claims: tuple[StoredClaim, ...]
    trials: tuple[StoredTrial, ...]
    is_committed: bool
    base: str | None = None
    head: str | None = None
    tree: str | None = None
    task: str = ""

    @property
    def can_be_replayed(self) -> bool:
        return bool(self.trials) or any(claim.kind == "example" for claim in self.claims)


def new_record() -> Record:
    return Record(f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}", time.time())


def redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return redact(value) if value else value
    if isinstance(value, list | tuple):
        return type(value)(redacted(item, redact) for item in value)
    if isinstance(value, dict):
        return {redact(key): redacted(item, redact) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        # The harness redacted each step as it recorded it.
        names = (each.name for each in fields(value) if not (isinstance(value, Record) and each.name == "steps"))
        return replace(value, **{name: redacted(getattr(value, name), redact) for name in names})
    return value


def as_json(record: Record, **further: object) -> str:
    return json.dumps(record_to_json(record) | further, indent=1) + "\n"


def keep(repo: Repository, record: Record) -> Path:
    folder = repo.state_dir / "qa" / record.id
    write_record(record, folder)
    for old in _folders(repo)[:-_KEPT_RECORDS]:
        remove_tree(old)
    return folder


def write_record(record: Record, folder: Path) -> None:
    for name, image in record.screenshots.items():
        write_atomically(folder / name, image, durable=False)
    write_atomically(folder / "report.md", markdown(record).encode(), durable=False)
    write_atomically(folder / "record.json", as_json(record).encode())


def load(repo: Repository, name: str | None) -> Stored:
    """By its path, its id or the start of that. With no name, the newest that ran a scenario."""
    if name and os.path.exists(name):
        return _read(Path(name, "record.json") if os.path.isdir(name) else Path(name))
    for folder in reversed(_folders(repo)):
        if folder.name.startswith(name or "") and ((stored := _read(folder / "record.json")).can_be_replayed or name):
            return stored
    cause = f"There is no QA record `{name}` here." if name else "No QA run here has run a scenario."
    raise UsageError(cause, "Run `verify-gate qa`, or give the path of a record that you downloaded from CI.")


def _folders(repo: Repository) -> list[Path]:
    records = (path for path in (repo.state_dir / "qa").glob("*/record.json") if _ID.fullmatch(path.parent.name))
    return [path.parent for path in sorted(records, key=lambda path: path.stat().st_mtime_ns)]


def _read(path: Path) -> Stored:
    try:
        table = well_formed(load_json(path.read_bytes()))
        if table["schema"] > RECORD_SCHEMA:
            raise UsageError(f"its schema, {table['schema']}, is newer than this gate reads.", "Upgrade verify-gate.")
        # A plan will be run, so it gets the same checks as a scenario file.
        for index, trial in enumerate(table["trials"]):
            trial["plan"] = read_as(Plan, trial["plan"], f"record.trials[{index}].plan")
        stored = from_stored(Stored, table)
        numbers = [claim.number for claim in stored.claims]
        if numbers != list(range(1, len(numbers) + 1)) or any(trial.claim not in numbers for trial in stored.trials):
            raise ValueError
        for index, trial in enumerate(stored.trials):
            check_setup(trial.plan.setup)
            check_scenario(trial.plan.scenario, f"trials[{index}]")
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.next_step) from None
    except (OSError, ValueError, LookupError, TypeError):
        raise UsageError(f"{path} is not a QA record.", "Give a record.json, or the folder that holds it.") from None
    return stored
