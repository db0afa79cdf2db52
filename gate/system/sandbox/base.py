"""What every kind of sandbox offers."""

import os
import select
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.core.text import decode
from gate.system.sandbox.limits import Limit, Limits

MAX_OUTPUT = 4_000_000
PRIVATE_HOME = "/home/sandbox"
BASIC_VARIABLES = {"HOME": PRIVATE_HOME, "TMPDIR": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb"}
_CUT = b"\n[... output left out ...]\n"
_KILLED = 128 + signal.SIGKILL
DEFAULT_LIMITS = Limits()


class Process(subprocess.Popen[bytes]):
    exceeded: Limit | None = None
    """The limit for which the gate ended it."""

    def end_for(self, limit: Limit) -> None:
        self.exceeded = self.exceeded or limit
        self.kill()


class Finished(NamedTuple):
    status: int | None
    """None when the time ran out."""
    output: str
    """Standard output and error together. Of more than `MAX_OUTPUT` bytes, the start and the end."""
    limit: Limit | None = None
    """The limit that ended it. The output's last line says so too."""


class Access(NamedTuple):
    """All that a command gets of the host."""

    folder: Path
    env: Mapping[str, str]
    readable: tuple[Path, ...]
    network: bool
    limits: Limits = DEFAULT_LIMITS


class Sandbox(ABC):
    name: str
    has_host_programs = True
    """False where commands see an image's programs in place of this machine's."""

    @abstractmethod
    def start(self, command: Sequence[str], access: Access) -> AbstractContextManager[Process]:
        """With a pipe for its input, and one for all its output. On leaving, every process inside has ended."""

    def run(
        self,
        command: Sequence[str],
        folder: Path,
        *,
        timeout: float,
        env: Mapping[str, str] = MappingProxyType({}),
        readable: Iterable[Path] = (),
        network: bool = False,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Finished:
        """`folder` is the working directory and the only writable host path. Paths are the same inside."""
        deadline = time.monotonic() + timeout
        access = Access(folder.absolute(), env, tuple(path.absolute() for path in readable), network, limits)
        with self.start(command, access) as process:
            assert process.stdin is not None
            process.stdin.close()
            output = _read_output(process, deadline)
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            status, limit = process.returncode, process.exceeded or self.limit_behind(process.returncode)
        if limit is None:
            return Finished(status, decode(output))
        # A command that was ended for a limit has failed, even if it was just about to succeed.
        return Finished(status or _KILLED, f"{decode(output)}\nEnded by {limits.describe(limit)}.\n", limit)

    def limit_behind(self, status: int | None) -> Limit | None:
        """The limit that the kernel enforced, as far as an exit status tells."""
        return "disk" if status == 128 + signal.SIGXFSZ else None


@contextmanager
def piped(
    command: Sequence[str], env: Mapping[str, str], folder: Path | None = None, pass_fds: Sequence[int] = ()
) -> Iterator[Process]:
    try:
        process = Process(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
            pass_fds=pass_fds,
        )
    except OSError as error:
        raise CannotVerify(f"Cannot start {command[0]}: {error.strerror}.", "Install it.") from error
    with process:
        try:
            yield process
        finally:
            process.kill()


def _read_output(process: Process, deadline: float) -> bytes:
    assert process.stdout is not None
    kept, was_cut, half = bytearray(), False, MAX_OUTPUT // 2
    while (left := deadline - time.monotonic()) > 0:
        has_ended = process.poll() is not None
        if select.select([process.stdout], [], [], 0 if has_ended else min(left, 0.2))[0]:
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                break
            kept += chunk
            if len(kept) > MAX_OUTPUT:
                del kept[half:-half]
                was_cut = True
        elif has_ended:  # What it left running still holds the pipe.
            break
    return bytes(kept[:half] + _CUT + kept[half:] if was_cut else kept)
