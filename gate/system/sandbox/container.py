"""A Docker or Podman container, for machines without bubblewrap. Commands see the image's programs."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gate.system.sandbox.base import BASIC_VARIABLES, PRIVATE_HOME, Access, Process, Sandbox, piped
from gate.system.sandbox.limits import MB, DiskGauge, Limit, Limits, watching
from gate.system.watchdog import finally_running

_ISOLATION = ("--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only")


def image_name() -> str:
    return os.environ.get("VERIFY_GATE_SANDBOX_IMAGE") or "python:3.12"


class Container(Sandbox):
    has_host_programs = False

    def __init__(self, engine: str, program: str) -> None:
        self.name, self._program = engine, program

    @contextmanager
    def start(self, command: Sequence[str], access: Access) -> Iterator[Process]:
        name = f"verify-gate-{os.urandom(8).hex()}"
        # Never pulled: that would be a download that nobody asked for.
        words = [self._program, "run", "--rm", "--interactive", "--pull=never", f"--name={name}"]
        words += [*self._options(access), "--entrypoint=", image_name(), *command]
        # A container outlives the client that started it.
        removal = [self._program, "rm", "--force", *(["--time=0"] if self.name == "podman" else []), name]
        # An engine has no limit for a folder of the host.
        gauge = DiskGauge(access.folder, access.limits)
        with finally_running(removal), piped(words, os.environ) as process, watching([gauge], process.end_for):
            yield process

    def limit_behind(self, status: int | None) -> Limit | None:
        return "memory" if status == 128 + signal.SIGKILL else super().limit_behind(status)

    def _options(self, access: Access) -> list[str]:
        options = [*_ISOLATION, f"--user={os.getuid()}:{os.getgid()}", f"--workdir={access.folder}"]
        if self.name == "podman":
            # Podman would pass on the host's proxy settings, which can hold a password.
            options += ["--http-proxy=false", *(["--userns=keep-id"] if os.getuid() else [])]
        if not access.network:
            options.append("--network=none")
        options += _limited(access.limits)
        options.append(_mount(access.folder))
        options += [f"{_mount(path)},readonly" for path in dict.fromkeys(access.readable) if path.exists()]
        return options + [f"--env={name}={value}" for name, value in {**BASIC_VARIABLES, **access.env}.items()]


def _limited(limits: Limits) -> list[str]:
    memory, disk = f"{limits.memory_mb}m", f"{limits.disk_mb}m"
    options = [f"--memory={memory}", f"--memory-swap={memory}", f"--pids-limit={limits.processes}"]
    options += [f"--ulimit=fsize={limits.disk_mb * MB}", f"--shm-size={disk}"]
    return options + [f"--tmpfs={path}:rw,exec,mode=1777,size={disk}" for path in ("/tmp", PRIVATE_HOME)]


def _mount(path: Path) -> str:
    quoted = str(path).replace('"', '""')  # The option is a line of CSV.
    return f'--mount=type=bind,"source={quoted}","target={quoted}"'
