"""Leaving the caller: a copy of this process goes on, which nothing of the caller's can hold up or end."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def go_on_in_background(log: Path, status: int) -> None:
    """Returns only in the copy, whose output goes to `log`. The process that the caller started exits with `status`.

    The copy takes over the open files, locks and temporary folders, so the first process tidies nothing up.
    No other thread may be running.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    has_left, to_first = os.pipe()
    if os.fork():
        try:
            os.close(to_first)
            os.read(has_left, 1)  # Until then, a kill of the caller's process group would take the copy too.
        finally:
            os._exit(status)

    os.setsid()
    nothing = os.open(os.devnull, os.O_RDONLY)
    for source, standard in ((nothing, 0), (output, 1), (output, 2)):
        os.dup2(source, standard)
    _close_inherited_files()
    for descriptor in (nothing, output, has_left, to_first):
        os.close(descriptor)


def _close_inherited_files() -> None:
    """A caller that reads a pipe to its end would wait for the copy. No file that Python opens is inheritable."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # The listing's own descriptor is closed by now.
            if descriptor > 2 and os.get_inheritable(descriptor):
                os.close(descriptor)
