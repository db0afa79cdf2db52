"""Has the released program store one of everything, and copies that into `stored/`. See `record.sh`.

These are written as tests only to use the suite's fixtures. pytest does not collect this file unless it is named.
"""

import re
import shutil
import signal
import socket
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.released.shop import BROKEN, FORBIDDEN, HONEST, open_shop, training_data
from tests.released.snapshot import RELEASED_BIN, STORED
from tests.support.repo import Repo
from tests.support.service_runner import RunningService

AGENTS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "cursor": ".cursor/hooks.json",
    "gemini-cli": ".gemini/settings.json",
    "openhands": ".openhands/hooks.json",
    "opencode": ".opencode/plugins/verify-gate.js",
}


@pytest.fixture
def shop():
    """In a folder with a plain name, because a run records its own path under a hash."""
    assert RELEASED_BIN, "Run record.sh."
    folder = Path(tempfile.gettempdir(), "released")
    folder.mkdir()
    repo = open_shop(Repo.create(folder / "shop"))
    repo.env["PATH"] = "/usr/bin:/bin"
    yield repo
    shutil.rmtree(folder)


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        lines = "\n".join(connection.iterdump()).splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


def emptied(name):
    shutil.rmtree(STORED / name, ignore_errors=True)
    (STORED / name).mkdir(parents=True)
    return STORED / name


def test_record_the_clones_state(shop):
    passed = shop.run("--agent", "codex", "--task", "Open the shop").run["id"]
    shop.gate("archive", "label", passed, "right")
    shop.write(BROKEN)
    blocked = shop.run("--agent", "codex", "--model", "small", "--task", "Break the total").run["id"]
    shop.gate("archive", "label", blocked, "right", "--cause", "wrong total", "--note", "It takes the largest")
    assert shop.gate("qa", "--disposable").returncode == 1
    shop.git("checkout", "-q", ".")
    shop.write(FORBIDDEN)
    shop.run("--only", "paths")
    assert shop.at_terminal("waive", "--reason", "Agreed with sales", typed="y\n")[0] == 0
    data = training_data(shop.path.parent / "data")
    assert shop.gate("critic", "train", "--from-scratch", "--force", "--data", data).returncode == 0
    shop.gate("archive", "list")

    state = shop.path / ".git/verify-gate"
    target = emptied("state")
    for file in state.rglob("*"):
        copy = target / file.relative_to(state)
        if file.suffix == ".sqlite":
            copy.with_suffix(".sql").write_text(dump(file))
        elif file.is_file() and file.suffix != ".lock" and file.name != "pruned":
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def test_record_the_policy_that_init_writes(shop):
    shop.commit({".verify-gate.toml": None, **Repo.CART})

    shop.gate("init")

    shutil.copyfile(shop.path / ".verify-gate.toml", STORED / "policy.toml")


def test_record_the_hooks(shop):
    target = emptied("hooks")
    shop.gate("install")
    files = {"pre-push": ".git/hooks/pre-push"}
    for agent, path in AGENTS.items():
        shop.gate("install", "--agent", agent)
        files[agent + Path(path).suffix] = path
    for name, path in files.items():
        text = (shop.path / path).read_text()
        (target / name).write_text(re.sub(re.escape(RELEASED_BIN) + r"/python[\d.]*", "@PYTHON@", text))


def test_record_a_service_that_was_killed_in_a_job(github, tmp_path):
    fetching, killed = threading.Event(), threading.Event()

    def hold_the_fetch():
        fetching.set()
        killed.wait(120)

    with RunningService(github, tmp_path / "service", "forge.poll_seconds = 0") as service:
        github.repo.git("checkout", "-qb", "tax")
        github.repo.commit(HONEST)
        github.repo.git("push", "-qu", "origin", "tax")
        github.server.before_git = hold_the_fetch
        github.api("author", "POST", "pulls", {"head": "tax", "base": "main", "title": "Add the tax"})
        assert fetching.wait(60)
        service.stop(signal.SIGKILL)
    killed.set()

    text = dump(service.folder / "verify-gate-service/jobs.sqlite")
    (STORED / "service.sql").write_text(text.replace(f"{socket.gethostname()}-", "host-"))
