"""What a worker and a job's process tell each other, through files in the attempt's scratch folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from gate.core.text import load_json
from gate.pull_requests.service.config import Automation

State = Literal["queued", "running", "success", "failure", "broken", "cancelled"]
_REQUEST_FILE = "request.json"
_ENDING_FILE = "ending.json"


@dataclass(frozen=True)
class JobRequest:
    automation: Automation
    forge_kind: str
    forge_url: str
    repository: str
    number: int
    head: str
    is_trusted: bool
    """Someone with write access asked for it, on this very commit."""
    accepts_scenarios: bool
    allowance: float
    """In dollars. 0 for a job that uses no model."""
    queue_branch: str = ""
    """The merge group's branch, where `head` is the commit of one."""


class Ending(NamedTuple):
    state: State
    summary: str
    detail: str = ""
    cost: float | None = None
    """None when that is not known. The job's whole allowance then counts as spent."""


def write_request(folder: Path, request: JobRequest) -> None:
    (folder / _REQUEST_FILE).write_text(json.dumps(asdict(request)))


def read_request(folder: Path) -> JobRequest:
    return msgspec.convert(load_json((folder / _REQUEST_FILE).read_bytes()), JobRequest)


def write_ending(folder: Path, ending: Ending) -> None:
    (folder / _ENDING_FILE).write_text(json.dumps(ending))


def read_ending(folder: Path) -> Ending | None:
    """None if the process ended before it had written one."""
    try:
        return msgspec.convert(load_json((folder / _ENDING_FILE).read_bytes()), Ending)
    except (OSError, ValueError, msgspec.ValidationError):
        return None
