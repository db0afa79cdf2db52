"""Ends the processes that a check started. Run as a script, it tidies up after a gate that was killed."""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gate.system.files import remove_tree

MARKER = "VERIFY_GATE_PROCESS"
"""Every descendant inherits this variable, so a daemon that left its process group can still be found."""


def command(token: str, folder: Path | str) -> list[str]:
    """Ends the processes marked with `token`, and any groups that are added as arguments, then removes `folder`."""
    return [sys.executable, "-EPm", __name__, token, str(folder)]


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def reap(groups: Iterable[int], token: str) -> None:
    for group in groups:
        signal_group(group, signal.SIGKILL)
    for _ in range(5):  # A process may fork between the look and the kill.
        strays = _marked_processes(token)
        for process in strays:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(process, signal.SIGKILL)
        if not strays:
            return


def _marked_processes(token: str) -> list[int]:
    import psutil  # Only a run that started a process pays for the import.

    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # It has ended, or is someone else's.
            if process.environ().get(MARKER) == token:
                found.append(process.pid)
    return found


if __name__ == "__main__":
    reap(map(int, sys.argv[3:]), sys.argv[1])
    remove_tree(Path(sys.argv[2]))
