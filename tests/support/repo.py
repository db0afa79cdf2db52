"""Real git repositories and the real command, cut off from the machine's own settings."""

import contextlib
import io
import json
import os
import pty
import random
import shutil
import string
import subprocess
import sys
import time
import venv
from pathlib import Path
from typing import ClassVar
from unittest import mock

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
GATE = str(BIN / "verify-gate")


def need(what, present):
    """Skip when something optional is absent. `.ci/run` installs it all, and there a skip is a failure."""
    if not present:
        (pytest.fail if os.environ.get("VERIFY_GATE_NO_SKIPS") else pytest.skip)(f"needs {what}")
    return present


def need_program(name):
    return need(name, shutil.which(name, path=f"{BIN}{os.pathsep}{os.environ['PATH']}"))


def need_python(variable):
    return need(f"an interpreter named in {variable}", os.environ.get(variable))


def make_venv(folder, with_pytest=True):
    """A real virtualenv, which can borrow this one's pytest. Returns its site-packages."""
    venv.create(folder, symlinks=True)
    (site,) = Path(folder).glob("lib/*/site-packages")
    if with_pytest:
        (site / "zz_pytest.pth").write_text(f"{Path(pytest.__file__).parent.parent}\n")
    return site


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def random_text(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def git_3_defaults(folder):
    """Variables under which git finds no bare repository by its folder, and makes new ones with SHA-256."""
    (folder / "gitconfig").write_text("[safe]\nbareRepository = explicit\n")
    return {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "GIT_DEFAULT_HASH": "sha256"}


def fake_aws_key(seed=0):
    return "AK" + "IA" + random_text(16, string.ascii_uppercase + "234567", seed)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Outcome:
    """The result of `verify-gate run --format json`."""

    def __init__(self, done):
        assert done.stdout, done.stderr
        self.status = done.returncode
        self.stdout, self.stderr = done.stdout, done.stderr
        self.run = json.loads(done.stdout)
        self.checks = {check["name"]: check for check in self.run["checks"]}
        self.findings = [finding for check in self.run["checks"] for finding in check["findings"]]
        self.errors = [finding for finding in self.findings if finding["severity"] == "error"]
        self.rules = [finding["rule"] for finding in self.errors]

    def __repr__(self):
        return f"<status {self.status}: {self.stdout}{self.stderr}>"


class Repo:
    CART: ClassVar = {
        ".gitignore": "__pycache__/\n",
        "cart.py": "total = sum\n",
        "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n",
    }
    BREAK_CART: ClassVar = {"cart.py": "total = max\n"}

    def __init__(self, path, env):
        self.path = Path(path)
        self.env = dict(env)

    @classmethod
    def create(cls, path):
        home, temp = path.parent / "home", path.parent / "temp"
        for folder in (path, home, temp):
            folder.mkdir(parents=True, exist_ok=True)
        (home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        )
        env = {
            "HOME": str(home),
            "TMPDIR": str(temp),
            "PATH": os.pathsep.join([str(BIN), str(Path(shutil.which("git")).parent), os.defpath]),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
            # The suites under test need none of the plug-ins installed here, and start faster without.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            # The other cores have tests of their own, and NumPy's idle threads would only spin.
            "OMP_NUM_THREADS": "1",
        }
        repo = cls(path, env)
        repo.git("init", "-q")
        return repo

    def call(self, *command, env=None, cwd=None, stdin=""):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.path,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=240,
        )
        assert 'gate/cli/__init__.py", line' not in done.stderr, done.stderr  # no traceback, ever
        return done

    def git(self, *args, **options):
        done = self.call("git", *args, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text, bytes, or None to delete."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def set_policy(self, text):
        return self.commit({".verify-gate.toml": text}, "Set the policy")

    def add_origin(self):
        self.origin = Repo(self.path.parent / "origin.git", self.env)
        self.git("init", "-q", "--bare", self.origin.path)
        self.git("remote", "add", "origin", self.origin.path.as_uri())

    def push(self, *args, **options):
        return self.call("git", "push", *(args or ("origin", "HEAD")), **options)

    def gate(self, *args, **options):
        return self.call(GATE, *args, **options)

    def run(self, *args, **options):
        return Outcome(self.gate("run", "--format", "json", *args, **options))

    def start_gate(self, *args, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([GATE, *args], cwd=self.path, env=self.env, **pipes | options)

    def at_terminal(self, *args, typed="", env=None):
        """Run the gate on a pseudo-terminal. Returns its status and all that it showed."""
        ours, theirs = pty.openpty()
        env = self.env | {"TERM": "xterm"} | (env or {})
        process = subprocess.Popen([GATE, *args], cwd=self.path, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        os.write(ours, typed.encode() + b"\x04")  # the end of input, so that an unexpected question cannot hang
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # Linux reports the closed terminal as an error
            pass
        os.close(ours)
        return process.wait(), shown.decode()

    def stored_bytes(self):
        """Everything that the gate has kept, for checking that a secret is not in it."""
        files = (self.path / ".git" / "verify-gate").rglob("*")
        return b"\n".join(path.read_bytes() for path in files if path.is_file())


class InProcess(Repo):
    """The command line in this process, which spares each run the five seconds of importing litellm."""

    def gate(self, *args, env=None):
        from gate.cli import main

        stdout, stderr = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env | (env or {}), clear=True),
            mock.patch("signal.signal"),
            contextlib.chdir(self.path),
            contextlib.redirect_stdout(stdout),
            contextlib.redirect_stderr(stderr),
        ):
            status = main([str(word) for word in args])
        return subprocess.CompletedProcess(args, status, stdout.getvalue(), stderr.getvalue())
