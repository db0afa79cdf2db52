"""A Docker or Podman container, for machines without bubblewrap. Commands see the image's programs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gate.system.sandbox.base import BASIC_VARIABLES, PRIVATE_HOME, Access, Process, Sandbox, piped
from gate.system.watchdog import finally_running

_ISOLATION = ("--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only", "--pids-limit=4096")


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
        with finally_running(removal), piped(words, os.environ) as process:
            yield process

    def _options(self, access: Access) -> list[str]:
        options = [*_ISOLATION, f"--user={os.getuid()}:{os.getgid()}", f"--workdir={access.folder}"]
        if self.name == "podman":
            # Podman would pass on the host's proxy settings, which can hold a password.
            options += ["--http-proxy=false", *(["--userns=keep-id"] if os.getuid() else [])]
        if not access.network:
            options.append("--network=none")
        options += [f"--tmpfs={path}:rw,exec,mode=1777" for path in ("/tmp", PRIVATE_HOME)]
        options.append(_mount(access.folder))
        options += [f"{_mount(path)},readonly" for path in dict.fromkeys(access.readable) if path.exists()]
        return options + [f"--env={name}={value}" for name, value in {**BASIC_VARIABLES, **access.env}.items()]


def _mount(path: Path) -> str:
    quoted = str(path).replace('"', '""')  # The option is a line of CSV.
    return f'--mount=type=bind,"source={quoted}","target={quoted}"'
