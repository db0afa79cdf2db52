"""The real `verify-gate serve` as a process, and a real PostgreSQL for it."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tests.support.forge_servers import free_port
from tests.support.repo import GATE, need, need_program, wait_until

FINAL = ("success", "failure", "broken")


class RunningService:
    """Serves `hosted` as its `bot`. Several with one `folder` share their settings and, on SQLite, their database."""

    def __init__(self, hosted, folder, config="version = 1", *, role="all", env=None, webhook=True):
        need("the extra `serve`", find_spec("dbos"))
        self.hosted, self.folder, self.role = hosted, Path(folder), role
        self.secret, self.status_token = secrets.token_hex(16), secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{free_port()}"
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "verify-gate-service.toml").write_text(config.replace("REPOSITORY", hosted.name))
        self._log = self.folder / f"log-{secrets.token_hex(4)}"
        own = {"VERIFY_GATE_WEBHOOK_SECRET": self.secret, "VERIFY_GATE_STATUS_TOKEN": self.status_token}
        path = os.pathsep.join(filter(None, (hosted.repo.env["PATH"], os.path.dirname(shutil.which("bwrap") or ""))))
        self.env = hosted.repo.env | hosted.env("bot") | own | {"PATH": path} | (env or {})
        if webhook and role != "worker":
            hosted.add_webhook(f"{self.url}/webhook", self.secret)

    def __enter__(self):
        command = [GATE, "serve", "--role", self.role, "--listen", self.url.removeprefix("http://")]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        ready = "Working as" if self.role == "worker" else "Listening on"
        wait_until(lambda: ready in self.log or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.log
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.log)
        assert "Traceback" not in self.log

    @property
    def log(self):
        return self._log.read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def commands(self):
        """The process ids of the jobs that it is running."""
        listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
        return list(map(int, re.findall(rf"^ *(\d+) +{self.process.pid} .*service\.job_process", listing, re.M)))

    def request(self, path, body=None, headers=None):
        try:
            answer = urlopen(Request(self.url + path, body, headers or {}), timeout=30)
        except HTTPError as error:
            answer = error
        with answer:
            return answer.status, answer.read().decode()

    def page(self, path):
        return self.request(path, headers={"Authorization": f"Bearer {self.status_token}"})[1]

    def jobs(self):
        """Oldest first."""
        return json.loads(self.page("/status.json"))["jobs"][::-1]

    def wait_for(self, commit, kind, states=FINAL, seconds=120):
        """The commit status of that job, once it is in one of these states."""
        client, deadline = self.hosted.client("maintainer"), time.monotonic() + seconds
        while time.monotonic() < deadline:
            for check in client.checks(commit):
                if check.name == f"verify-gate/{kind}" and check.state in states:
                    return check
            time.sleep(0.2)
        raise AssertionError(f"No {states} status for the {kind}.\n{self.log}")


class Postgres:
    def __init__(self):
        self._programs = Path(need_program("initdb")).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="verify-gate-postgres-"))
        self._as_user = {"user": "nobody"} if os.getuid() == 0 else {}  # It refuses to run as root.
        self._port, self.password = free_port(), secrets.token_hex(12)
        self.url = f"postgresql://gate:{self.password}@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        (self._folder / "password").write_text(self.password)
        if self._as_user:
            shutil.chown(self._folder, **self._as_user)
        self._run("initdb", "--username=gate", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-E", "UTF8")
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "--log=log", "-o", f"-p {self._port} -h 127.0.0.1 -c unix_socket_directories=''")

    def stop(self):
        """As in a crash: it must replay its log to come back."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *words):
        env = {"PGDATA": str(self._folder / "data"), "PATH": os.defpath}
        command = [self._programs / program, *words]
        subprocess.run(command, cwd=self._folder, env=env, check=True, stdout=subprocess.DEVNULL, **self._as_user)
