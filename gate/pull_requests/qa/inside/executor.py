"""Carries out the harness's orders inside one sandbox, so that a server and its clients share a private network.

An order is a line of JSON. Its answer is a line that starts with the order's random id.
"""

from __future__ import annotations

import ctypes
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from string import Template
from typing import Any

MAX_OUTPUT = 1_000_000
_PR_SET_DUMPABLE = 4


class Job:
    """A shell command, and what it prints."""

    def __init__(self, command: str, folder: str, env: dict[str, str]) -> None:
        shell = ["/bin/bash", "-e", "-o", "pipefail"] if os.path.exists("/bin/bash") else ["/bin/sh", "-e"]
        self._reading, self._writing = os.pipe()
        self._mark, self._marked = os.urandom(16), threading.Event()
        self._pending, self._taken, self._was_cut = bytearray(), b"", False
        self.process = subprocess.Popen(
            [*shell, "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=self._writing,
            stderr=self._writing,
            start_new_session=True,
        )
        threading.Thread(target=self._collect, daemon=True).start()

    def wait(self, timeout: float) -> int | None:
        waiter = threading.Thread(target=self.process.wait, daemon=True)  # `wait(timeout)` would poll.
        waiter.start()
        waiter.join(timeout)
        status = self.process.returncode
        if status is None:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        return status

    def take_output(self) -> dict[str, Any]:
        """All since the last time. A background process can keep the pipe open, so a mark stands for its end."""
        self._marked.clear()
        os.write(self._writing, self._mark)
        self._marked.wait()
        was_cut, self._was_cut = self._was_cut, False
        return {"output": self._taken.decode(errors="replace"), "was_cut": was_cut}

    def _collect(self) -> None:
        while True:
            self._pending += os.read(self._reading, 1 << 16)
            end = self._pending.find(self._mark, -(1 << 17))
            if end >= 0:
                self._taken = bytes(self._pending[:end])
                del self._pending[: end + len(self._mark)]
                self._marked.set()
            elif len(self._pending) > MAX_OUTPUT:
                del self._pending[MAX_OUTPUT // 2 : -MAX_OUTPUT // 2]
                self._was_cut = True


class Executor:
    def __init__(self) -> None:
        self._folder, self._env = "", dict(os.environ)
        self._port = 0
        self._server: Job | None = None
        self._cookies: dict[str, str] = {}
        self._browser: Any = None

    def begin(
        self, folder: str, given: dict[str, str], env: dict[str, str], first_on_path: list[str], port: int | None
    ) -> dict[str, Any]:
        self._folder, self._port = folder, port or _free_port()
        self._env.update(given, PORT=str(self._port), PWD=folder)
        for name, value in env.items():
            self._env[name] = Template(value).safe_substitute(self._env)
        self._env["PATH"] = os.pathsep.join([*first_on_path, self._env.get("PATH", os.defpath)])
        return {"port": self._port}

    def run(self, command: str, env: dict[str, str], timeout: float) -> dict[str, Any]:
        job = Job(command, self._folder, {**self._env, **env})
        status = job.wait(timeout)
        return {"status": status, "problem": _late(timeout) if status is None else None, **job.take_output()}

    def start(self, command: str, ready: str | None, timeout: float) -> dict[str, Any]:
        if self._is_ready(None, 1):
            return {"obstacle": f"another program already listens on port {self._port}"}
        self._server = server = Job(command, self._folder, self._env)
        deadline, problem = time.monotonic() + timeout, None
        while problem is None and not self._is_ready(ready, max(deadline - time.monotonic(), 0.1)):
            if server.process.poll():  # Status 0 may be a server that went into the background.
                problem = "the server ended before it was ready"
            elif time.monotonic() > deadline:
                problem = f"the server was not ready on port {self._port} within {timeout:.3g} s"
            time.sleep(0.02)
        return {"status": server.process.poll(), "problem": problem, **server.take_output()}

    def server_log(self) -> dict[str, Any]:
        return self._server.take_output() if self._server else {}

    def request(self, method: str, path: str, headers: dict[str, str], body: str | None, timeout: float) -> Any:
        import http.client

        cookies = {"Cookie": "; ".join(self._cookies.values())} if self._cookies else {}
        connection = http.client.HTTPConnection("localhost", self._port, timeout=timeout)
        content, deadline = b"", time.monotonic() + timeout
        try:
            connection.request(method, path, None if body is None else body.encode(), {**cookies, **headers})
            response = connection.getresponse()
            while len(content) <= MAX_OUTPUT and (chunk := response.read1(1 << 16)):
                content += chunk
                if time.monotonic() > deadline:
                    return {"problem": _late(timeout), "output": content.decode(errors="replace")}
        except (OSError, ValueError, http.client.HTTPException) as error:
            return {"problem": f"no answer: {error}"}
        finally:
            connection.close()
        for cookie in response.headers.get_all("Set-Cookie") or []:
            self._cookies[cookie.partition("=")[0]] = cookie.partition(";")[0]
        try:
            text = content.decode(response.headers.get_content_charset() or "utf-8", "replace")
        except LookupError:
            text = content.decode(errors="replace")
        seen = "".join(f"{name}: {value}\n" for name, value in response.getheaders())
        return {"status": response.status, "output": text, "headers": seen, "was_cut": len(content) > MAX_OUTPUT}

    def open_browser(self, packages: list[str], programs: list[str]) -> dict[str, Any]:
        sys.path += packages
        try:
            module = runpy.run_path(os.path.join(os.path.dirname(__file__), "browser.py"))
        except ImportError:
            return {"obstacle": "Playwright is not installed (verify-gate's extra `qa` has it)"}
        self._browser = module["Browser"](programs, f"http://localhost:{self._port}")
        return {}

    def page(self, method: str, **arguments: Any) -> Any:
        return getattr(self._browser, method)(**arguments)

    def _is_ready(self, path: str | None, timeout: float) -> bool:
        if path is not None:
            return bool(self.request("GET", path, {}, None, timeout).get("status", 500) < 400)
        with suppress(OSError), socket.create_connection(("localhost", self._port), timeout):
            return True
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _late(timeout: float) -> str:
    return f"it did not finish within {timeout:.3g} s"


def main() -> None:
    # The code under test runs as the same user, and must not reach into the process that observes it.
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    executor = Executor()
    for line in sys.stdin.buffer:
        order = json.loads(line)
        try:
            answer = getattr(executor, order["do"])(**order["with"])
        except Exception as error:
            answer = {"obstacle": str(error).strip().partition("\n")[0] or type(error).__name__}
        print(f"\n{order['id']} {json.dumps(answer)}", flush=True)


if __name__ == "__main__":
    main()
