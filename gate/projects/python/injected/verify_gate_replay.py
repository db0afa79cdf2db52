"""Makes the calls that the gate sends, and says what each one did. The gate's `calls/workers.py` has the protocol.

It imports the project once. The calls run in forked children, so one that crashes or hangs costs only itself.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import socket
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import verify_gate_guard
from verify_gate_outcomes import Caller

MARK = b"verify-gate-outcome "
# A built-in function cannot be interrupted, so the child is ended. That counts as this much work.
_STUCK_SECONDS = 3
_WORK_WHEN_STUCK = 600_000
_WORK_WHEN_ENDED = 60_000
_MOST_MEMORY = 192 << 20


def _line(outcome: dict[str, Any]) -> bytes:
    return MARK + json.dumps(outcome).encode() + b"\n"


class Child:
    """A fork that makes calls until one of them ends it. What the project sets up on first use stays set up."""

    def __init__(self, caller: Caller) -> None:
        ours, theirs = socket.socketpair()
        self._id = os.fork()
        if self._id == 0:
            try:
                ours.close()
                _make_calls(caller, theirs)
            finally:
                os._exit(0)
        theirs.close()
        ours.settimeout(_STUCK_SECONDS)
        self._socket, self._answers = ours, ours.makefile("rb")
        self.is_alive = True

    def answers(self, calls: list[dict[str, Any]], is_careful: bool) -> Iterator[bytes]:
        """At least one. Fewer than the calls if one of them ended the child."""
        try:
            self._socket.sendall(json.dumps([calls, is_careful]).encode() + b"\n")
            for _ in calls:
                line = self._answers.readline()
                if not line.endswith(b"\n"):
                    raise ConnectionError
                yield line
        except OSError as error:
            self.end()
            yield _line(
                {"kind": "unfit", "work": _WORK_WHEN_ENDED if isinstance(error, ConnectionError) else _WORK_WHEN_STUCK}
            )

    def end(self) -> None:
        if self.is_alive:
            self.is_alive = False
            os.kill(self._id, signal.SIGKILL)
            os.waitpid(self._id, 0)
            self._answers.close()
            self._socket.close()


def _make_calls(caller: Caller, connection: socket.socket) -> None:
    _limit_memory()
    verify_gate_guard.refuse_programs()
    if "asyncio" in sys.modules:  # To make a new event loop takes longer than most calls.
        asyncio: Any = sys.modules["asyncio"]
        asyncio.run = asyncio.new_event_loop().run_until_complete
    for line in connection.makefile("rb"):
        calls, is_careful = json.loads(line)
        for call in calls:
            connection.sendall(_line(caller.outcome(call, is_careful)))


def _limit_memory() -> None:
    """A huge argument then gives a MemoryError, long before the sandbox would end the whole worker."""
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as usage:
        limit = int(usage.read().split()[0]) * resource.getpagesize() + _MOST_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def serve(orders: dict[str, Any], batches: BinaryIO, answers: BinaryIO) -> None:
    caller = Caller(orders)
    child = None
    for line in batches:
        batch = json.loads(line)
        calls, is_careful = batch["calls"], batch["is_careful"]
        has_imported = caller.import_for(calls)
        while calls:
            if child and (is_careful or has_imported):
                child.end()
            if child is None or not child.is_alive:
                child, has_imported = Child(caller), False
            lines = list(child.answers(calls[:1] if is_careful else calls, is_careful))
            answers.writelines(lines)
            calls = calls[len(lines) :]
        answers.flush()


def main() -> None:
    with open(sys.argv.pop(), "rb") as file:
        orders = json.load(file)
    # The project's code must neither read the gate's batches nor write among the answers.
    with open(os.dup(0), "rb") as batches, open(os.dup(1), "wb") as answers:
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        if orders["needs_guard"]:
            verify_gate_guard.install()
        sys.path[:1] = orders["roots"]
        os.chdir(orders["folder"])
        warnings.simplefilter("ignore")
        time.sleep = lambda _: None
        serve(orders, batches, answers)


if __name__ == "__main__":
    main()
