"""What a person has set for this clone alone: its profile, its waivers, and the shell that installed the hook."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gate.core.errors import UsageError
from gate.core.rules import Profile
from gate.core.text import load_json
from gate.core.waiver import Waiver
from gate.system.files import lock, write_atomically
from gate.system.git import Repository

_VERSION = 1


@dataclass
class CloneSettings:
    profile: Profile | None = None
    path: str = ""
    virtualenv: str | None = None
    waivers: list[Waiver] = field(default_factory=list)


def read_settings(repo: Repository) -> CloneSettings:
    file = repo.state_dir / "clone.json"
    try:
        data = load_json(file.read_bytes())
        if data["version"] != _VERSION:
            raise UsageError(f"{file} has format version {data['version']}.", "Upgrade verify-gate.")
        waivers = [Waiver(**waiver) for waiver in data["waivers"]]
        return CloneSettings(
            "person" if data["profile"] == "person" else None, data["path"], data["virtualenv"], waivers
        )
    except (FileNotFoundError, NotADirectoryError):
        return CloneSettings()
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{file} is damaged ({error!r}).", "Move it away, then run `verify-gate install`.") from error


@contextmanager
def editing_settings(repo: Repository) -> Iterator[CloneSettings]:
    with lock(repo.state_dir / "clone.lock", patience=10):
        settings = read_settings(repo)
        yield settings
        data = {"version": _VERSION, **vars(settings), "waivers": [waiver._asdict() for waiver in settings.waivers]}
        write_atomically(repo.state_dir / "clone.json", json.dumps(data, indent=2).encode())


def restore_path(settings: CloneSettings) -> None:
    """A graphical client starts hooks with a bare PATH, so bring back the folders that `install` saw."""
    ours = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if folder]
    recorded = [folder for folder in settings.path.split(os.pathsep) if folder]
    if not set(recorded) <= set(ours):
        system = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
        chosen = [folder for folder in ours if folder not in system]
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*chosen, *recorded, *ours]))
