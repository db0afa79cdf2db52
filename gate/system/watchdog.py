"""A small process that outlives a killed gate, to tidy up after it."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

# Collects further arguments until its input closes. Without "done", it then runs the command.
_SCRIPT = 'while read -r line; do [ "$line" = done ] && exit; set -- "$@" "$line"; done; exec "$@"'


class Watchdog:
    def __init__(self, command: Sequence[str], held_files: Sequence[int] = ()) -> None:
        """Runs `command` if the gate ends without dismissing it. `held_files` stay open until that is over."""
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            pass_fds=held_files,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()

    def watch(self, group: int) -> None:
        """Adds a process group to the command's arguments."""
        assert self._process.stdin is not None
        self._process.stdin.write(b"%d\n" % group)

    def dismiss(self) -> None:
        self._process.communicate(b"done\n")

    def set_off(self) -> None:
        self._process.communicate()


@contextmanager
def finally_running(command: Sequence[str]) -> Iterator[None]:
    """Runs `command` on leaving, and also when the gate is killed."""
    watchdog = Watchdog(command)
    try:
        yield
    finally:
        watchdog.set_off()
