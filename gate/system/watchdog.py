"""A small process that outlives a killed gate, to end what it started and remove its scratch folder."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from gate.system import reaper

# Collects process groups until its input closes. Without "done", the gate was killed, and the reaper takes over.
_SCRIPT = 'while read -r line; do [ "$line" = done ] && exit; set -- "$@" "$line"; done; exec "$@"'


class Watchdog:
    def __init__(self, folder: Path, token: str, held_files: Sequence[int] = ()) -> None:
        """`token` is the `reaper.MARKER` of the processes to end. `held_files` stay open until they are gone."""
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "sh", sys.executable, "-EPm", reaper.__name__, token, str(folder)],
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
        assert self._process.stdin is not None
        self._process.stdin.write(b"%d\n" % group)

    def dismiss(self) -> None:
        self._process.communicate(b"done\n")
