"""No sandbox, for a machine that is thrown away afterwards. It only withholds the environment, and tidies up."""

import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gate.system import reaper
from gate.system.sandbox.base import BASIC_VARIABLES, Access, Process, Sandbox, piped
from gate.system.sandbox.toolchains import find_toolchains
from gate.system.watchdog import finally_running


class Unconfined(Sandbox):
    name = "none"

    def __init__(self) -> None:
        self._variables = BASIC_VARIABLES | find_toolchains([]).variables

    @contextmanager
    def start(self, command: Sequence[str], access: Access) -> Iterator[Process]:
        token, private = os.urandom(8).hex(), tempfile.mkdtemp(prefix="verify-gate-home-")
        env = {**self._variables, "HOME": private, "TMPDIR": private, **access.env, reaper.MARKER: token}
        with finally_running(reaper.command(token, private)), piped(command, env, access.folder) as process:
            try:
                yield process
            finally:
                reaper.signal_group(process.pid, signal.SIGKILL)
