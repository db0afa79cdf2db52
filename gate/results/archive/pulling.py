"""Fetching the runs that CI made."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.forges.artifacts import Artifacts
from gate.results.archive.importing import MOST_BYTES, Intake
from gate.system.files import write_atomically

_VERSION = 1
_MOST_FAILURES = 5


def pull(intake: Intake, artifacts: Artifacts, *, from_forks: bool) -> int:
    """How many artifacts from forks were left. One that was taken is never fetched again, even if since pruned."""
    file, taken = intake.archive.state_dir / "pulled.json", set[str]()
    with suppress(OSError, ValueError, KeyError, TypeError):
        data = load_json(file.read_bytes())
        taken = set(data["artifacts"]) if data["version"] == _VERSION else taken
    left = failures = 0
    try:
        for artifact in list(artifacts.listed()):
            if (key := f"{artifacts.url}/{artifact.id}") in taken:
                continue
            if artifact.is_from_fork and not from_forks:
                left += 1
                continue
            refused = len(intake.refused)
            with tempfile.NamedTemporaryFile(prefix="verify-gate-") as packed:
                try:
                    artifacts.download(artifact, packed, MOST_BYTES)
                except CannotVerify as error:
                    if (failures := failures + 1) >= _MOST_FAILURES:
                        raise
                    intake.refused.append(f"{artifact.name}: {error.cause} {error.next_step}")
                    continue
                intake.take(Path(packed.name), artifact.name)
            # A gate that ended without a verdict uploads only a report.
            if intake.refused[refused:] == [f"{artifact.name}: it holds no run"]:
                intake.refused.pop()
            if len(intake.refused) == refused:
                taken.add(key)
    finally:
        write_atomically(file, json.dumps({"version": _VERSION, "artifacts": sorted(taken)}).encode())
    return left
