"""One sandbox, kept open for the steps of one scenario."""

import base64
import json
import os
import select
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gate.core.text import decode, load_json
from gate.pull_requests.qa.expectations import Seen, misses
from gate.pull_requests.qa.scenario import Step
from gate.system.sandbox.base import DEFAULT_LIMITS, Access, Process, Sandbox
from gate.system.sandbox.toolchains import installation, program_paths
from gate.system.sandbox.unconfined import Unconfined

_INSIDE = Path(__file__).resolve().parent / "inside"
_BROWSERS = ("chromium", "google-chrome", "google-chrome-stable", "chromium-browser")
_GRACE_SECONDS = 30
_PAGE_PATIENCE = 5
_MAX_ANSWER = 64_000_000


class SessionLost(Exception):
    """The sandbox ended, or stopped answering."""


@dataclass(frozen=True)
class Confinement:
    """The sandbox, and what the machine's owner lets into it."""

    sandbox: Sandbox
    env: Mapping[str, str] = field(default_factory=dict)
    readable: tuple[Path, ...] = ()

    @property
    def can_shut_network(self) -> bool:
        return not isinstance(self.sandbox, Unconfined)

    @contextmanager
    def open(self, folder: Path, *, network: bool, with_browser: bool = False) -> Iterator["SandboxSession"]:
        python, env, readable = "python3", dict[str, str](), [_INSIDE, *self.readable]
        packages, programs = list[str](), list[str]()
        if self.sandbox.has_host_programs:
            python = sys.executable
            readable += self._python_paths
            if with_browser:
                packages = [str(Path(s.origin).parents[1]) for s in [find_spec("playwright")] if s and s.origin]
                programs = list(filter(None, map(shutil.which, _BROWSERS)))
                env["PLAYWRIGHT_BROWSERS_PATH"] = _playwright_browsers()
                readable += [*map(Path, (*packages, *env.values(), "/var/cache/fontconfig"))]
                readable += [path for program in programs for path in program_paths(program)]
                readable += [path for program in programs for path in installation(Path(program).resolve().parent)]
        else:
            programs = [f"/usr/bin/{name}" for name in _BROWSERS]
        command = [python, "-I", "-B", str(_INSIDE / "executor.py")]
        with self.sandbox.start(command, Access(folder, env, tuple(readable), network)) as process:
            yield SandboxSession(process, packages, programs)

    @cached_property
    def _python_paths(self) -> list[Path]:
        return program_paths(sys.executable) + program_paths(f"{sys.base_prefix}/bin/python3")


class SandboxSession:
    def __init__(self, process: Process, packages: Sequence[str], programs: Sequence[str]) -> None:
        self._process = process
        self._browser: dict[str, Any] | None = {"packages": packages, "programs": programs}

    def order(self, action: str, **arguments: Any) -> dict[str, Any]:
        assert self._process.stdin is not None
        order_id = os.urandom(12).hex()
        line = memoryview(f"{json.dumps({'id': order_id, 'do': action, 'with': arguments})}\n".encode())
        try:
            while line:
                line = line[os.write(self._process.stdin.fileno(), line) :]
        except BrokenPipeError:
            pass  # Reading tells why.
        return self._answer(f"\n{order_id} ".encode(), arguments.get("timeout", _GRACE_SECONDS) + _GRACE_SECONDS)

    def perform(
        self, step: Step, values: Mapping[str, str], timeout: float, left: Callable[[], float], *, outline: bool = False
    ) -> Seen:
        if step.kind == "run":
            return Seen(**self.order("run", command=step.run, env=dict(values), timeout=timeout))
        if step.kind == "request":
            method, path = step.method_and_path
            is_json = (step.body or "").lstrip()[:1] in ("{", "[")
            kind = "application/json" if is_json else "application/x-www-form-urlencoded"
            headers = ({"Content-Type": kind} if step.body else {}) | {k.title(): v for k, v in step.headers.items()}
            path = quote(path, safe="/?&=%:@+,;!$'()*[]")
            return Seen(
                **self.order("request", method=method, path=path, headers=headers, body=step.body, timeout=timeout)
            )
        return self._on_page(step, timeout, left, outline)

    def _on_page(self, step: Step, timeout: float, left: Callable[[], float], outline: bool) -> Seen:
        if self._browser is not None:
            if failure := self.order("open_browser", **self._browser):
                return Seen(**failure)
            self._browser = None
        done = self.order("page", method="act", kind=step.kind, target=step.target, value=step.value, timeout=timeout)
        deadline = time.monotonic() + min(_PAGE_PATIENCE if step.wait is None else step.wait, left())
        # What must not happen can happen late, so a stated wait is watched to its end.
        is_watched, has_held = bool(step.wait and (step.lacks or step.clean_console)), False
        while True:
            seen = Seen(**self.order("page", method="read", within=step.within) | done)
            holds = not misses(replace(step, status=seen.status), seen)
            is_settled = (holds and not is_watched) or (has_held and any(part in seen.text for part in step.lacks))
            if is_settled or done.get("problem") or seen.obstacle or time.monotonic() > deadline:
                break
            has_held = has_held or holds
            time.sleep(0.05)
        rest = self.order("page", method="capture", with_outline=outline)
        return replace(
            seen,
            console_errors=tuple(rest.get("console_errors", ())),
            screenshot=base64.b64decode(rest["screenshot"]) if "screenshot" in rest else None,
            whole_text=rest.get("whole_text", ""),
            outline=rest.get("outline", ""),
        )

    def _answer(self, opening: bytes, patience: float) -> dict[str, Any]:
        assert self._process.stdout is not None
        received, deadline = bytearray(), time.monotonic() + patience
        while len(received) < _MAX_ANSWER:
            if not select.select([self._process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                break
            if not (chunk := os.read(self._process.stdout.fileno(), 1 << 20)):
                if self._process.exceeded:
                    raise SessionLost(f"it was ended by {DEFAULT_LIMITS.describe(self._process.exceeded)}")
                said = decode(received).strip().rpartition("\n")[2][:300]
                raise SessionLost(f"the sandbox ended{f': {said}' if said else ''}")
            received += chunk
            if b"\n" in chunk and (start := received.find(opening)) >= 0:
                line, end, _ = received[start + len(opening) :].partition(b"\n")
                if end:
                    try:
                        return dict(load_json(line))
                    except ValueError:
                        break
        raise SessionLost("the sandbox stopped answering")


def _playwright_browsers() -> str:
    cache = "Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or ".cache"
    return os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or str(Path.home() / cache / "ms-playwright")
