"""The project's commands: in their own process group, with a time limit, and never outliving the gate."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from gate.core.errors import CannotVerify
from gate.core.words import heading
from gate.system import reaper
from gate.system.watchdog import Watchdog

GRACE_SECONDS = 2
_STRAGGLERS_SECONDS = 1
_POLL_SECONDS = 0.05
_CHUNK = 1 << 16


class Process:
    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self._child = child
        self._started = time.monotonic()
        self._ended: float | None = None
        self.has_timed_out = False
        # `Popen.wait(timeout)` polls, and would add up to 50 ms to every command.
        self._waiter = threading.Thread(target=self._await_end, daemon=True)
        self._waiter.start()

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._child.returncode

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._started

    @contextmanager
    def limited_to(self, seconds: float) -> Iterator[None]:
        """It is interrupted after that long, even while the gate is busy elsewhere, or else at the block's end."""
        timer = threading.Timer(seconds, self._time_out)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self.interrupt(GRACE_SECONDS)

    def wait(self, seconds: float) -> None:
        self._waiter.join(seconds)

    def wind_down(self, seconds: float) -> None:
        """Asks for an orderly end, for up to that long. A process that does not listen for SIGURG ignores it."""
        deadline = time.monotonic() + seconds
        while self.status is None and time.monotonic() < deadline:
            reaper.signal_group(self._child.pid, signal.SIGURG)
            self.wait(_POLL_SECONDS)

    def interrupt(self, grace: float) -> None:
        """As Ctrl-C would, which lets fixtures tidy up and pytest say where it was. After `grace` it is killed."""
        if self.status is None:
            try:
                reaper.signal_group(self._child.pid, signal.SIGINT)
                self.wait(grace)
                self._await_group()
            finally:
                reaper.signal_group(self._child.pid, signal.SIGKILL)

    def _await_group(self) -> None:
        """A shell may end at once, while the runner that it started is still removing its files."""
        deadline = time.monotonic() + _STRAGGLERS_SECONDS
        with suppress(OSError):
            while self.status is not None and time.monotonic() < deadline:
                os.killpg(self._child.pid, 0)
                time.sleep(_POLL_SECONDS)

    def _await_end(self) -> None:
        self._child.wait()
        self._ended = time.monotonic()

    def _time_out(self) -> None:
        self.has_timed_out = self.status is None
        self.interrupt(GRACE_SECONDS)


class Supervisor:
    """Runs commands whose output all goes to `sink`. What they leave running, such as a database, ends on exit."""

    def __init__(self, sink: Callable[[bytes], None], temp: Path, held_lock: IO[bytes]) -> None:
        self._sink = sink
        self._token = os.urandom(8).hex()
        self._groups: list[int] = []
        self._sink_error: Exception | None = None
        # The next suite must wait until this one is really gone.
        self._watchdog = Watchdog(reaper.command(self._token, temp), [held_lock.fileno()])
        self._output, self._input = os.pipe()
        self._closing = threading.Event()
        self._pump = threading.Thread(target=self._copy_output, daemon=True)
        self._pump.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        reaper.reap(self._groups, self._token)
        os.close(self._input)
        self._closing.set()
        self._pump.join()
        os.close(self._output)
        self._watchdog.dismiss()
        if self._sink_error and kind is None:
            raise self._sink_error

    def run(
        self, command: Sequence[str], folder: Path, env: Mapping[str, str], timeout: float, *, label: str
    ) -> int | None:
        """The exit status, or None when the time ran out."""
        process = self.start(command, folder, env, label=label)
        try:
            process.wait(timeout)
            return process.status
        finally:
            process.interrupt(GRACE_SECONDS)

    def start(self, command: Sequence[str], folder: Path, env: Mapping[str, str], *, label: str) -> Process:
        os.write(self._input, heading(label).encode(errors="replace"))
        try:
            child = subprocess.Popen(
                command,
                cwd=folder,
                env={**env, "PWD": str(folder), reaper.MARKER: self._token},
                stdin=subprocess.DEVNULL,
                stdout=self._input,
                stderr=self._input,
                start_new_session=True,
            )
        except OSError as error:
            raise CannotVerify(f"Cannot start {command[0]}: {error.strerror}.", "Install it.", "no-runner") from error
        self._groups.append(child.pid)
        self._watchdog.watch(child.pid)
        return Process(child)

    def _copy_output(self) -> None:
        last_reads = 64  # More than a pipe holds; a process that escaped must not keep the gate here.
        while last_reads:
            closing = self._closing.is_set()
            if not select.select([self._output], [], [], 0 if closing else 0.2)[0]:
                if closing:
                    return
                continue
            chunk = os.read(self._output, _CHUNK)
            if not chunk:
                return
            last_reads -= closing
            try:
                if self._sink_error is None:
                    self._sink(chunk)
            except Exception as error:  # Keep draining, or the command would hang on a full pipe.
                self._sink_error = error
