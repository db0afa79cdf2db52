"""One run's folder. It is built aside and appears in the archive whole, or not at all."""

import itertools
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.text import load_json
from gate.results.archive.logs import Log
from gate.results.archive.manifest import MANIFEST, MANIFEST_VERSION, sha256
from gate.system.files import remove_tree, write_atomically

if TYPE_CHECKING:
    from gate.secrets.redaction import Redactor


def new_run_id() -> str:
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + os.urandom(4).hex()


class Evidence:
    """A failed write does not stop the checks: it is kept in `failure`, and costs the run its pass."""

    def __init__(self, state_dir: Path, run_id: str) -> None:
        self.run_id = run_id
        self.folder = state_dir / "runs" / run_id
        self.failure: OSError | None = None
        self.names: list[str] = []
        self._draft = state_dir / "drafts" / run_id
        with self._noting_failure():
            self._draft.mkdir(parents=True)

    def add(self, name: str, pieces: Iterable[str]) -> None:
        """For text that is already redacted."""
        with self._writer(name) as write:
            for piece in pieces:
                write(piece.encode(errors="backslashreplace"))

    @contextmanager
    def log(self, name: str, redactor: "Redactor") -> Iterator[Log]:
        with self._writer(name) as write:
            log = Log(write, redactor)
            yield log
            log.close()

    def unused_name(self, stem: str, suffix: str) -> str:
        stems = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        return next(name for name in stems if name + suffix not in self.names)

    def reuse(self, run_id: str, names: Iterable[str]) -> None:
        for name in names:
            with self._noting_failure():
                earlier = self.folder.with_name(run_id) / name
                try:
                    os.link(earlier, self._draft / name)
                except OSError:
                    shutil.copyfile(earlier, self._draft / name)
                self.names.append(name)

    def seal(self) -> None:
        with self._noting_failure():
            files = {name: sha256(self._draft / name) for name in sorted(self.names)}
            manifest = {"version": MANIFEST_VERSION, "sha256": files}
            write_atomically(self._draft / MANIFEST, json.dumps(manifest, indent=2).encode())

    def export(self, destination: Path) -> None:
        """A copy for CI to upload. It replaces an earlier run's copy, and never touches other files."""
        with self._noting_failure():
            withdraw_export(destination)
            if not destination.exists():
                # So that a folder inside the checkout cannot end up in the pull request.
                write_atomically(destination / ".gitignore", b"*\n", durable=False)
            for name in sorted([*self.names, MANIFEST], key=lambda name: name == "run.json"):
                (destination / name).unlink(missing_ok=True)
                shutil.copyfile(self._draft / name, destination / name)

    def publish(self) -> None:
        with self._noting_failure():
            self.folder.parent.mkdir(exist_ok=True)
            self._draft.rename(self.folder)

    def discard_draft(self) -> None:
        remove_tree(self._draft)

    @contextmanager
    def _writer(self, name: str) -> Iterator[Callable[[bytes], None]]:
        file = None

        def write(data: bytes) -> None:
            if file and not self.failure:
                with self._noting_failure():
                    file.write(data)

        with self._noting_failure():
            file = (self._draft / name).open("wb")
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


def withdraw_export(destination: Path) -> None:
    """Remove an earlier run's copy, so that its verdict cannot be taken for this run's."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        for name in [*load_json((destination / MANIFEST).read_bytes())["sha256"], MANIFEST]:
            (destination / Path(name).name).unlink(missing_ok=True)
