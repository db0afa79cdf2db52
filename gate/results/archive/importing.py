"""Taking in runs from elsewhere. No name from outside becomes a path until it has been checked."""

import base64
import hashlib
import io
import os
import posixpath
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from gate.core.errors import GateError, UsageError
from gate.core.label import Label
from gate.core.regex import regex
from gate.core.text import decode, load_json
from gate.results.archive import index
from gate.results.archive.manifest import LABEL, MANIFEST, damage_in, listed_files
from gate.results.archive.store import Archive, read_run
from gate.system.files import remove_tree

EXPORT_VERSION = 1
MOST_BYTES = 500_000_000
"""Of one run, unpacked."""
_LONGEST_RECORD = 50_000_000
_RUN_ID = regex(r"\d{8}-\d{6}-[0-9a-f]{8}", re.ASCII)
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
Opener = Callable[[str], IO[bytes]]
"""Opens one of a run's files by name."""


@dataclass
class Intake:
    archive: Archive
    added: list[str] = field(default_factory=list)
    known: int = 0
    labelled: int = 0
    refused: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {"added": self.added, "known": self.known, "labelled": self.labelled, "refused": self.refused}

    def take(self, source: Path, name: str | None = None) -> None:
        """A folder of evidence or of such folders, a zip of either, or an export in JSON Lines."""
        if not source.exists():
            raise UsageError(f"{source} does not exist.", "Check its path.")
        name, seen = name or str(source), False
        try:
            for place, attempt in self._parts(source):
                seen = True
                try:
                    attempt()
                except (*_UNREADABLE, GateError) as error:
                    self.refused.append(f"{name}{place}: {_why(error)}")
        except _UNREADABLE as error:
            self.refused.append(f"{name}: {_why(error)}")
        else:
            self.refused += [] if seen else [f"{name}: it holds no run"]

    def _parts(self, source: Path) -> Iterator[tuple[str, Callable[[], None]]]:
        if source.is_dir():
            for manifest in sorted(source.rglob(MANIFEST)):
                if (manifest.parent / "run.json").exists():
                    place = f"/{manifest.parent.relative_to(source)}".removesuffix("/.")
                    yield place, lambda: self._run(lambda name: _plain_file(manifest.parent / name))  # noqa: B023
        elif zipfile.is_zipfile(source):
            with zipfile.ZipFile(source) as packed:
                for entry in packed.namelist():
                    folder, name = posixpath.split(entry)
                    if name == MANIFEST:
                        yield "", lambda: self._run(lambda name: packed.open(posixpath.join(folder, name)))  # noqa: B023
        else:
            with source.open("rb") as lines:
                for number, line in enumerate(iter(lambda: lines.readline(2 * MOST_BYTES), b""), 1):
                    if line.strip():
                        if not decode(line[:1000]).lstrip().startswith("{"):
                            raise ValueError(f"line {number} is not part of an export, and this is no zip or folder")
                        yield f":{number}", lambda: self._exported(load_json(line))  # noqa: B023

    def _exported(self, row: dict[str, Any]) -> None:
        if row.get("export") != EXPORT_VERSION:
            raise ValueError("it is not an export in JSON Lines, or a newer gate wrote it")
        if "files" in row:
            run_id = self._store(lambda name: io.BytesIO(base64.b64decode(row["files"][name])))
        elif not (_RUN_ID.fullmatch(run_id := row["id"]) and (self.archive.runs_dir / run_id).is_dir()):
            raise ValueError("it was exported without its files, and the run is not here")
        else:
            self.known += 1
        self._label(run_id, row.get("label"))

    def _run(self, opener: Opener) -> None:
        run_id = self._store(opener)
        try:
            label = _whole(opener, LABEL)
        except (FileNotFoundError, KeyError):
            return
        self._label(run_id, load_json(label))

    def _store(self, opener: Opener) -> str:
        manifest = _whole(opener, MANIFEST)
        files = listed_files(manifest)
        run_id = read_run(_whole(opener, "run.json")).id
        if not _RUN_ID.fullmatch(run_id):
            raise ValueError("its id is malformed")
        folder = self.archive.runs_dir / run_id
        if folder.exists() and not damage_in(folder):
            if listed_files((folder / MANIFEST).read_bytes()) != files:
                raise ValueError(f"a different run {run_id} is already here")
            self.known += 1
            return run_id
        draft = self.archive.state_dir / "drafts" / f"import-{os.urandom(4).hex()}"
        draft.mkdir(parents=True)
        try:
            room = MOST_BYTES
            for name, expected in files.items():
                room -= _copy(opener, name, expected, draft, room)
            (draft / MANIFEST).write_bytes(manifest)
            folder.parent.mkdir(exist_ok=True)
            if folder.exists():
                self._set_aside(folder, draft)
            draft.rename(folder)
        finally:
            remove_tree(draft)
        self.added.append(run_id)
        return run_id

    def _set_aside(self, damaged: Path, draft: Path) -> None:
        """The sound copy takes its place, and its label if that is whole."""
        with suppress(GateError):
            if self.archive.label_of(damaged.name):
                shutil.copy(damaged / LABEL, draft)
        damaged.rename(draft.with_name(f"{draft.name}-damaged"))
        index.discard(self.archive.state_dir / index.FILE_NAME)

    def _label(self, run_id: str, data: object) -> None:
        """The later of two labels stands."""
        if data is not None:
            theirs, ours = Label.from_json(data), self.archive.label_of(run_id)
            if ours is None or theirs.at > ours.at:
                self.archive.set_label(run_id, theirs)
                self.labelled += 1


def _copy(opener: Opener, name: str, expected: str, draft: Path, room: int) -> int:
    digest, size = hashlib.sha256(), 0
    with opener(name) as source, (draft / name).open("xb") as target:
        while chunk := source.read(1 << 20):
            if (size := size + len(chunk)) > room:
                raise ValueError(f"it unpacks to over {MOST_BYTES // 10**6} MB")
            digest.update(chunk)
            target.write(chunk)
    if digest.hexdigest() != expected:
        raise ValueError(f"{name} does not match its hash")
    return size


def _whole(opener: Opener, name: str) -> bytes:
    with opener(name) as file:
        if len(content := file.read(_LONGEST_RECORD + 1)) > _LONGEST_RECORD:
            raise ValueError(f"{name} is too large")
    return content


def _plain_file(path: Path) -> IO[bytes]:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise ValueError(f"{path.name} is not a plain file")
    return path.open("rb")


def _why(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)
