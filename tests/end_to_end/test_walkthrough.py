"""docs/walkthrough.md, typed at a terminal as it is written, on an application with a virtualenv and a remote."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import tomllib

import httpx
import pytest
import yaml

from gate.core.policy_parser import parse_policy
from tests.support.manual import apply_diff
from tests.support.repo import ROOT, make_venv, need_program, random_text
from tests.support.workflow_runner import ACTION, Runner

BLOCKS = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs/walkthrough.md").read_text())
WORKFLOW = dict(BLOCKS)["yaml"]
SHOP = {
    ".gitignore": ".venv/\n.env\n__pycache__/\n",
    "requirements.txt": "pytest\n",
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_cart.py": (
        '"""The cart."""\nfrom shop.cart import total\n\n\n'
        "def test_total():\n    assert total([2, 3]) == 5\n\n\n"
        "def test_single():\n    assert total([4]) == 4\n"
    ),
    # The stand-in for an agent does what its task says.
    "run-agent.sh": '#!/bin/sh\nexec sh -ec "$1"\n',
}
RUN_ID = r"\d{8}-\d{6}-[0-9a-f]{8}"
QUESTION = re.compile(r"(?m)^(.*\[y/N\] |Reason: )(.*)")
SERVER_LINK = re.compile(r"http://127\.0\.0\.1:\S+(?=\s)")


@pytest.fixture
def shop(repo):
    repo.write(SHOP | {".env": f"SHOP_SECRET={random_text(24)}\n"})
    (repo.path / "run-agent.sh").chmod(0o755)
    make_venv(repo.path / ".venv")
    repo.commit()
    repo.add_origin()
    repo.git("push", "-qu", "origin", "main")
    return repo


def typed_at_terminal(repo, command, questions):
    """The status, and all that the terminal showed. A server's link is opened, and the server then gets Ctrl-C."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    env = repo.env | {"TERM": "dumb", "GIT_PAGER": "cat"}
    process = subprocess.Popen(["sh", "-c", command], cwd=repo.path, env=env, start_new_session=True, **streams)
    os.close(theirs)
    shown, is_stopped = "", False
    try:
        while chunk := read_terminal(ours):
            shown += chunk.decode().replace("\r", "")
            if questions and shown.endswith(questions[0][0]):
                os.write(ours, f"{questions.pop(0)[1]}\n".encode())
            if not is_stopped and (link := SERVER_LINK.match(shown)):
                assert httpx.get(link[0], trust_env=False, follow_redirects=True).status_code == 200
                os.killpg(process.pid, signal.SIGINT)
                is_stopped = True
    except BaseException:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    finally:
        os.close(ours)
        status = process.wait()
    return 0 if is_stopped else status, shown


def read_terminal(descriptor):
    assert select.select([descriptor], [], [], 240)[0], "the command waits for an answer that the page does not give"
    try:
        return os.read(descriptor, 65536)
    except OSError:  # Linux reports the closed terminal as an error.
        return b""


def pattern_of(output):
    """`...` stands for anything. Hashes and the clone's path differ from the page's, and so does a line's width."""
    pattern = ""
    for word in output.split():
        if word == "...":
            pattern += ".*?"
            continue
        word = re.escape(word).replace(r"\.\.\.", ".*").replace("/home/you/shop", r"\S+")
        word = re.sub(r"^\d{8}\\-\d{6}\\-[0-9a-f]{8}$", lambda _: f"({RUN_ID})", word)
        pattern += re.sub(r"^[0-9a-f]{7}\b", "[0-9a-f]{7}", word) + r"\s*"
    return re.compile(pattern, re.S)


@pytest.mark.slow
def test_the_commands_give_the_output_that_the_page_shows(shop):
    real_ids, pushes = {}, []
    for language, block in BLOCKS:
        if language == "diff":
            apply_diff(shop, block)
        if language != "console":
            continue
        for command, output in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
            command = re.sub(RUN_ID, lambda shown_id: real_ids[shown_id[0]], command)

            status, shown = typed_at_terminal(shop, command, QUESTION.findall(output))

            is_refused = command.startswith("git push") and "error [" in output
            assert status == int(is_refused), f"$ {command}\n{shown}"
            if output:
                found = pattern_of(output).fullmatch(shown)
                assert found, f"$ {command}\n{shown}"
                for shown_id, real_id in zip(re.findall(RUN_ID, output), found.groups(), strict=True):
                    assert real_ids.setdefault(shown_id, real_id) == real_id
            if command.startswith("git push"):
                pushes.append("try-the-gate" in shop.origin.git("branch"))

    assert pushes == [False, False, False, True, False]
    assert (shop.git("branch"), shop.git("status", "--porcelain")) == ("* main", "")


def test_the_policy_is_valid():
    assert parse_policy(tomllib.loads(dict(BLOCKS)["toml"]), "policy").tests.command == "make check"


@pytest.mark.slow
def test_the_workflow_opens_a_pull_request_only_for_a_pass(shop, tmp_path):
    def run(task, folder):
        return Runner(shop, tmp_path / folder, inputs={"task": task}).run(yaml.safe_load(WORKFLOW))

    blocked = run("echo 'total = max' > shop/cart.py", "blocked")
    passed = run("""echo 'def test_receipt(): open("receipt.txt", "w").close()' > tests/test_receipt.py""", "passed")

    assert (blocked.pull_request, "test-failed" in blocked.jobs["agent"].summary) == (None, True)
    assert "PASSED" in passed.pull_request["body"], passed.jobs["agent"].log
    assert shop.origin.git("diff", "--name-only", "main", passed.pull_request["branch"]) == "tests/test_receipt.py"


def test_the_workflow_is_actionlint_clean(repo):
    shutil.copytree(ACTION, repo.path / "action")
    repo.write({".github/workflows/agent.yml": WORKFLOW.replace("OWNER/verify-gate/actions/gate@REF", "./action")})

    done = repo.call(need_program("actionlint"), "-shellcheck", need_program("shellcheck"))

    assert done.returncode == 0, done.stdout + done.stderr
