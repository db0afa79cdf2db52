"""One run's folder. It is built aside and appears in the archive whole, or not at all."""

import fcntl
import itertools
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from gate.core.text import load_json
from gate.results.archive.logs import Log
from gate.results.archive.manifest import MANIFEST, MANIFEST_VERSION, sha256
from gate.system.files import lock, remove_tree, write_atomically

if TYPE_CHECKING:
    from gate.secrets.redaction import Redactor

# The archive passes over files whose names start with a dot.
_UNFINISHED, _LOCK = ".unfinished.json", ".lock"


def new_run_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + os.urandom(4).hex()


class Evidence:
    """A failed write does not stop the checks: it is kept in `failure`, and costs the run its pass."""

    def __init__(self, state_dir: Path, run_id: str) -> None:
        self.run_id = run_id
        self.folder = state_dir / "runs" / run_id
        self.failure: OSError | None = None
        self.names: list[str] = []
        self.draft = state_dir / "drafts" / run_id
        self._lock: IO[bytes] | None = None
        with self._noting_failure():
            self.draft.mkdir(parents=True)
        with suppress(OSError):  # Some file systems have no locks. There a killed run leaves no record.
            self._lock = lock(self.draft / _LOCK, 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # A second Ctrl-C can cut the storing short. The draft is then left as a kill would leave it.
        if kind is not KeyboardInterrupt:
            remove_tree(self.draft)
        if self._lock:
            self._lock.close()

    def add(self, name: str, pieces: Iterable[str]) -> None:
        """For text that is already redacted."""
        with self._writer(name) as write:
            for piece in pieces:
                write(piece.encode(errors="backslashreplace"))

    @contextmanager
    def log(self, name: str, redactor: "Redactor") -> Iterator[Log]:
        with self._writer(name) as write:
            log = Log(write, redactor)
            try:
                yield log
            finally:
                log.close()

    def unused_name(self, stem: str, suffix: str) -> str:
        stems = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        return next(name for name in stems if name + suffix not in self.names)

    def reuse(self, run_id: str, names: Iterable[str]) -> None:
        for name in names:
            with self._noting_failure():
                earlier = self.folder.with_name(run_id) / name
                try:
                    os.link(earlier, self.draft / name)
                except OSError:
                    shutil.copyfile(earlier, self.draft / name)
                self.names.append(name)

    def seal(self) -> None:
        with self._noting_failure():
            _seal(self.draft, self.names)

    def export(self, destination: Path) -> None:
        """A copy for CI to upload. It replaces an earlier run's copy, and never touches other files.

        Raises `OSError`. The verdict is written last, so a copy that failed has none.
        """
        withdraw_export(destination)
        if not destination.exists():
            # So that a folder inside the checkout cannot end up in the pull request.
            write_atomically(destination / ".gitignore", b"*\n", durable=False)
        try:
            for name in [MANIFEST, *sorted(self.names, key=lambda name: name == "run.json")]:
                (destination / name).unlink(missing_ok=True)
                shutil.copyfile(self.draft / name, destination / name)
        except OSError:
            withdraw_export(destination)
            raise

    def publish(self) -> None:
        with self._noting_failure():
            _publish(self.draft, self.folder)

    def keep_in_case_of_kill(self, run_json: str) -> None:
        """The record that `publish_abandoned` gives the archive, if this process ends without publishing."""
        if self._lock:
            with suppress(OSError):
                write_atomically(self.draft / _UNFINISHED, run_json.encode(errors="backslashreplace"), durable=False)

    @contextmanager
    def _writer(self, name: str) -> Iterator[Callable[[bytes], None]]:
        file = None

        def write(data: bytes) -> None:
            if file and not self.failure:
                with self._noting_failure():
                    file.write(data)

        with self._noting_failure():
            file = (self.draft / name).open("wb")
            if name not in self.names:
                self.names.append(name)
        try:
            yield write
        finally:
            if file:
                with self._noting_failure(), file:
                    file.flush()
                    os.fsync(file.fileno())

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error


def publish_abandoned(state_dir: Path) -> None:
    """Moves the drafts of killed runs into the archive. A draft is locked for as long as its gate lives."""
    for record in state_dir.glob(f"drafts/*/{_UNFINISHED}"):
        draft = record.parent
        with suppress(OSError), (draft / _LOCK).open("r+b") as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            write_atomically(draft / "run.json", record.read_bytes())
            for report in ("report.md", "report.sarif"):  # They may tell of a verdict that was never given.
                (draft / report).unlink(missing_ok=True)
            _seal(draft, [name for name in os.listdir(draft) if name != MANIFEST and not name.startswith(".")])
            _publish(draft, state_dir / "runs" / draft.name)


def _seal(draft: Path, names: Iterable[str]) -> None:
    manifest = {"version": MANIFEST_VERSION, "sha256": {name: sha256(draft / name) for name in sorted(names)}}
    write_atomically(draft / MANIFEST, json.dumps(manifest, indent=2).encode())


def _publish(draft: Path, folder: Path) -> None:
    folder.parent.mkdir(exist_ok=True)
    draft.rename(folder)
    for name in (_UNFINISHED, _LOCK):
        (folder / name).unlink(missing_ok=True)


def withdraw_export(destination: Path) -> None:
    """Remove an earlier run's copy, so that its verdict cannot be taken for this run's."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        for name in [*load_json((destination / MANIFEST).read_bytes())["sha256"], MANIFEST]:
            (destination / Path(name).name).unlink(missing_ok=True)
