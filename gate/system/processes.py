"""The project's commands: in their own process group, with a time limit, and never outliving the gate."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from gate.core.errors import CannotVerify
from gate.core.words import heading
from gate.system import reaper
from gate.system.watchdog import Watchdog

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2
# A suite that is stopped early is not hung, and may have containers or a database to take down.
_TEARDOWN_SECONDS = 10
_INTERRUPTED = 128 + signal.SIGINT
_CHUNK = 1 << 16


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
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        timeout: float,
        *,
        label: str,
        should_stop: Callable[[], bool] = bool,
    ) -> int | None:
        """The exit status, or None when the time ran out. `should_stop` is asked all along, and can interrupt it."""
        os.write(self._input, heading(label).encode(errors="replace"))
        try:
            process = subprocess.Popen(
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
        self._groups.append(process.pid)
        self._watchdog.watch(process.pid)
        # `wait(timeout)` polls, and would add up to 50 ms to every command.
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        deadline = time.monotonic() + timeout
        grace = _GRACE_SECONDS
        try:
            while True:
                waiter.join(min(_POLL_SECONDS, deadline - time.monotonic()))
                if not waiter.is_alive() or time.monotonic() >= deadline:
                    return process.returncode
                if should_stop():
                    grace = _TEARDOWN_SECONDS
                    return _INTERRUPTED
        finally:
            if process.returncode is None:
                reaper.signal_group(process.pid, signal.SIGINT)  # Lets fixtures tidy up and pytest say where it was.
                waiter.join(grace)
                reaper.signal_group(process.pid, signal.SIGKILL)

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
