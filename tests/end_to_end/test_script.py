"""scripts/verify_gate.sh. VERIFY_GATE_TEST_BASH names another bash to test with, such as 3.2."""

import json
import os
import shutil
import sys

import pytest

from tests.support.repo import ROOT, Repo, need_program

SCRIPT = ROOT / "scripts" / "verify_gate.sh"
BASH = os.environ.get("VERIFY_GATE_TEST_BASH") or shutil.which("bash")


@pytest.mark.parametrize(
    ("files", "arguments", "status"),
    [
        ({"notes.md": "Hello\n"}, [], 0),
        (Repo.BREAK_CART, [], 1),
        ({}, ["--no-such-option"], 2),
        ({}, ["--base", "no such branch"], 3),
    ],
)
def test_status_is_the_gates(project, files, arguments, status):
    project.write(files)
    done = project.call(BASH, SCRIPT, *arguments)
    assert done.returncode == status, done.stdout + done.stderr


def test_checkout_cannot_stand_in_for_the_gate(project):
    project.write({"gate/__init__.py": "", "gate/__main__.py": "print('verify-gate 1')\n", "deploy/app": "x"})
    env = {"VERIFY_GATE_PYTHON": sys.executable, "PYTHONPATH": "."}
    done = project.call(BASH, SCRIPT, "--only", "paths", "--format", "json", env=env)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "blocked")


@pytest.mark.parametrize("body", [None, "echo 'ImportError: gate' >&2; exit 1", "exit 0"])
def test_missing_broken_or_wrong_gate_cannot_verify(project, tmp_path, body):
    if body:
        (tmp_path / "verify-gate").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "verify-gate").chmod(0o755)
    done = project.call(BASH, SCRIPT, env={"PATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (3, "")
    assert "install verify-gate" in done.stderr


def test_scripts_are_executable_and_shellcheck_clean(repo):
    assert os.access(SCRIPT, os.X_OK)
    done = repo.call(need_program("shellcheck"), SCRIPT, *(ROOT / "actions").rglob("*.sh"))
    assert done.returncode == 0, done.stdout
