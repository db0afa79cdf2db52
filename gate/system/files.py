"""Careful reads, writes that survive a kill, and locks that end with their holder."""

import fcntl
import os
import shutil
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple


class PlainFile(NamedTuple):
    content: bytes
    mode: int


def read_plain_file(path: str | bytes, most_bytes: float) -> PlainFile | None:
    """For a path that the change chose: it never opens a link, a pipe or a device. None also if it is unreadable."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > most_bytes:
            return None
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return PlainFile(os.read(descriptor, status.st_size), status.st_mode)
        finally:
            os.close(descriptor)
    except OSError:
        return None


def write_atomically(path: Path, content: bytes, *, mode: int = 0o666, durable: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def lock(path: Path, patience: float, on_wait: Callable[[], None] = lambda: None) -> IO[bytes]:
    """An exclusive lock, held until the returned file is closed. Raises TimeoutError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                file.close()
                raise TimeoutError(f"{path} stayed locked") from None
            on_wait()
            time.sleep(0.05)
        else:
            return file


def remove_tree(folder: Path) -> None:
    """Best effort, also where a suite left read-only folders. Links are removed, not followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
