"""How much of the machine a sandbox may use, and the gauges that tell when it has used more.

The kernel's own limits do not serve: RLIMIT_NPROC spares root, RLIMIT_AS breaks V8, and a control group needs
privileges. So the gate watches from outside.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

Limit = Literal["memory", "processes", "disk"]
Gauge = Callable[[], Limit | None]
"""Gives the limit that is exceeded now, if any."""

MB = 1 << 20
_INTERVAL = 0.02
# A gauge rests this many times as long as it took, so that watching stays cheap.
_REST = 5
_BLOCK = 4096
# A file's times come from a clock that lags a little.
_CLOCK_LAG = 0.02


class Limits(NamedTuple):
    """For all of a sandbox's processes together. The defaults leave room for a build and a browser."""

    memory_mb: int = 16_384
    processes: int = 4096
    """Threads count too."""
    disk_mb: int = 32_768
    """What is written to the writable folder and to the temporary ones."""

    def describe(self, limit: Limit) -> str:
        amounts = {
            "memory": f"{self.memory_mb:,} MB of memory",
            "processes": f"{self.processes:,} processes and threads",
            "disk": f"{self.disk_mb:,} MB of files",
        }
        return f"the sandbox's limit of {amounts[limit]}"


@contextmanager
def watching(gauges: Sequence[Gauge], on_excess: Callable[[Limit], None]) -> Iterator[None]:
    """Each gauge has a thread, so that a slow one does not hold up the others."""
    is_over = threading.Event()

    def watch(gauge: Gauge) -> None:
        pause = _INTERVAL
        while not is_over.wait(pause):
            began = time.thread_time()
            if limit := gauge():
                on_excess(limit)
                return
            pause = max(_INTERVAL, _REST * (time.thread_time() - began))

    threads = [threading.Thread(target=watch, args=[gauge], daemon=True) for gauge in gauges]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        is_over.set()
        for thread in threads:
            thread.join()


class ProcessGauge:
    """The processes of a namespace and their memory, from its own /proc."""

    def __init__(self, root: Path, limits: Limits) -> None:
        self._proc, self._limits = root / "proc", limits

    def __call__(self) -> Limit | None:
        try:
            if not _is_private(self._proc, "/proc"):
                return None
            folders = [f"{self._proc}/{name}" for name in os.listdir(self._proc) if name.isdigit()]
        except OSError:
            return None
        if len(folders) > self._limits.processes:
            return "processes"
        statuses = [_read(f"{folder}/status") for folder in folders]
        if _total(statuses, b"Threads") > self._limits.processes:
            return "processes"
        allowed_kb = self._limits.memory_mb * 1024
        if _total(statuses, b"RssAnon", b"RssShmem", b"VmSwap") <= allowed_kb:
            return None
        # That sum counts a shared page once for each process. The exact one is slower to get.
        exact = [_read(f"{folder}/smaps_rollup") or status for folder, status in zip(folders, statuses, strict=True)]
        return "memory" if _total(exact, b"Pss", b"SwapPss", b"RssAnon", b"RssShmem") > allowed_kb else None


class DiskGauge:
    """What was written to the writable folder, and to the file systems in memory below a namespace's `root`."""

    def __init__(self, folder: Path, limits: Limits, root: Path = Path("/"), in_memory: Sequence[str] = ()) -> None:
        self._folder, self._root, self._in_memory = folder, root, in_memory
        self._allowed = limits.disk_mb * MB
        self._began = time.time() - _CLOCK_LAG
        self._written = 0
        self._least_used = _used(folder)

    def __call__(self) -> Limit | None:
        left = self._allowed - self._temporary()
        used = _used(self._folder)
        self._least_used = min(self._least_used, used)
        # Walking a large folder is slow. There is no need until its whole file system has grown by enough.
        if self._written + used - self._least_used >= left:
            self._written, self._least_used = self._walk(), used
        return "disk" if self._written >= left else None

    def _temporary(self) -> int:
        with suppress(OSError):
            if _is_private(self._root / "proc", "/proc"):
                return sum(_used(Path(f"{self._root}{path}")) for path in self._in_memory)
        return 0

    def _walk(self) -> int:
        written = 0
        for parent, folders, files in os.walk(self._folder):
            for name in (*folders, *files):
                with suppress(OSError):
                    status = os.lstat(os.path.join(parent, name))
                    if status.st_ctime >= self._began:
                        written += max(status.st_blocks * 512, _BLOCK)
        return written


def _is_private(inside: Path, outside: str) -> bool:
    """Until the sandbox is set up, its first process still sees the host's files."""
    return inside.stat().st_dev != os.stat(outside).st_dev


def _used(path: Path) -> int:
    """Of the path's file system. An empty file takes up room too."""
    try:
        usage = os.statvfs(path)
    except OSError:
        return 0
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + (usage.f_files - usage.f_ffree) * _BLOCK


def _read(path: str) -> bytes:
    """Nothing, for a process that has ended."""
    try:
        with open(path, "rb", 0) as file:
            return file.read()
    except OSError:
        return b""


def _total(tables: Sequence[bytes], *names: bytes) -> int:
    total = 0
    for table in tables:
        for name in names:
            _, found, rest = table.partition(b"\n" + name + b":")
            if found:
                total += int(rest.split(maxsplit=1)[0])
    return total
