"""Whether a run's folder is still what its manifest says. The hashes catch damage, not a forger who rewrites both."""

import hashlib
import re
from pathlib import Path

from gate.core.label import Label
from gate.core.regex import regex
from gate.core.text import load_json

MANIFEST = "manifest.json"
MANIFEST_VERSION = 1
LABEL = "label.json"
PATCH = "change.patch"
FILE_NAME = regex(r"\w[\w.-]{0,127}", re.ASCII)


def listed_files(manifest: bytes) -> dict[str, str]:
    """Each name with its hash. Raises ValueError."""
    try:
        data = load_json(manifest)
        is_newer = data["version"] != MANIFEST_VERSION
        files = {} if is_newer else dict(data["sha256"])
    except (KeyError, TypeError, ValueError):
        raise ValueError("its manifest cannot be read") from None
    if is_newer:
        raise ValueError("a newer gate wrote its manifest")
    if "run.json" not in files or {MANIFEST, LABEL} & files.keys() or not all(map(FILE_NAME.fullmatch, files)):
        raise ValueError("its manifest names a file that no run can have")
    return files


def damage_in(folder: Path) -> list[str]:
    try:
        files = listed_files((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        return ["its manifest is missing" if isinstance(error, OSError) else str(error)]
    present = {file.name for file in folder.iterdir() if file.is_file() and not file.name.startswith(".")}
    return [
        *(f"{name} is missing" for name in sorted(files.keys() - present)),
        *(f"{name} was altered" for name in sorted(files.keys() & present) if sha256(folder / name) != files[name]),
        *(f"{name} was added" for name in sorted(present - files.keys() - {MANIFEST, LABEL})),
        *([f"{LABEL} cannot be read"] if LABEL in present and not _is_label(folder / LABEL) else []),
    ]


def _is_label(file: Path) -> bool:
    try:
        Label.from_json(load_json(file.read_bytes()))
    except ValueError:
        return False
    return True


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
