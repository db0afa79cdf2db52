"""Passes that still hold. An entry points at the run that earned it, and is void once that run is gone."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.findings import CheckResult
from gate.core.run import check_from_json, check_to_json
from gate.core.text import load_json
from gate.system.files import write_atomically

_VERSION = 1


class Entry(NamedTuple):
    run_id: str
    files: list[str]
    result: CheckResult
    """As the check gave it, before any profile or waiver."""
    notes: Any = None
    """JSON that its owner needs besides."""


def is_void(file: Path) -> bool:
    """Whether an entry's run is gone. A suite's entry lists its tests, so it is too large to leave lying."""
    with suppress(OSError), file.open("rb") as entry:
        run = re.search(rb'"run": "([\w-]+)"', entry.read(100))
        return run is not None and not (file.parent.parent / "runs" / run[1].decode()).exists()
    return False


class Cache:
    def __init__(self, state_dir: Path, *, trusted: bool) -> None:
        self._state_dir = state_dir
        self.is_trusted = trusted
        self._pending: dict[str, Entry] = {}
        self.has_joined_a_block = False
        """This run has taken a block from one that it waited for."""

    def get(self, key: str, *, stored_after: float | None = None) -> Entry | None:
        if self.is_trusted:
            with suppress(OSError, ValueError, KeyError, TypeError):
                data = load_json((self._state_dir / "cache" / key).read_bytes())
                if stored_after is not None and not stored_after <= data["stored"] <= time.time():
                    return None
                folder = self._state_dir / "runs" / data["run"]
                if data["version"] == _VERSION and all(
                    (folder / name).exists() for name in ["run.json", *data["files"]]
                ):
                    return Entry(data["run"], data["files"], check_from_json(data["result"]), data.get("notes"))
        return None

    def remember(self, key: str, entry: Entry) -> None:
        self._pending[key] = entry

    def discard_pending(self) -> None:
        self._pending.clear()

    def forget(self, key: str) -> None:
        with suppress(OSError):
            (self._state_dir / "cache" / key).unlink()

    def save(self) -> None:
        """Only once the run's evidence is in the archive."""
        for key, (run_id, files, result, notes) in self._pending.items():
            data = {"version": _VERSION, "run": run_id, "files": files, "result": check_to_json(result)}
            data["stored"] = time.time()
            data["notes"] = notes
            with suppress(OSError):
                write_atomically(self._state_dir / "cache" / key, json.dumps(data).encode(), durable=False)
