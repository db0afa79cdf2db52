"""Every run reaches the archive, however it ends, and with no secret in its names."""

import csv
import io
import json
import signal

import pytest

from tests.support.repo import wait_until
from tests.support.secrets import LINE, github_token


def archived(repo):
    return json.loads(repo.gate("archive", "list", "--format", "json").stdout)


@pytest.mark.parametrize(("files", "status", "verdict"), [({"a.txt": "a"}, 3, "error"), ({"a.py": LINE}, 1, "blocked")])
def test_a_run_whose_artifacts_cannot_be_written_is_archived(project, tmp_path, files, status, verdict):
    project.write(files)
    (tmp_path / "file").touch()

    outcome = project.run("--only", "secrets", "--artifacts", tmp_path / "file/out")

    (run,) = archived(project)
    assert (outcome.status, run["id"], run["verdict"]) == (status, outcome.run["id"], verdict)
    assert "evidence-lost" in run["rules"]
    assert project.gate("archive", "verify").returncode == 0


@pytest.mark.parametrize(
    ("number", "files", "status", "verdict"),
    [
        (signal.SIGINT, {}, 3, "error"),
        (signal.SIGTERM, {"a.py": LINE}, 1, "blocked"),
        (signal.SIGKILL, {}, -9, "error"),
        (signal.SIGKILL, {"a.py": LINE}, -9, "blocked"),
    ],
)
def test_an_interrupted_run_is_archived_with_what_it_had_found(project, tmp_path, number, files, status, verdict):
    project.set_policy(f"[tests]\ncommand = 'echo so far; touch {tmp_path}/begun; sleep 60'")
    project.write(files)
    gate = project.start_gate("run")
    wait_until((tmp_path / "begun").exists)
    assert archived(project) == []  # A run that is alive is not taken for an abandoned one.

    gate.send_signal(number)
    gate.communicate()

    (run,) = archived(project)
    assert (gate.returncode, run["verdict"], "interrupted" in run["rules"]) == (status, verdict, True)
    assert project.gate("archive", "verify").returncode == 0
    assert not (project.path / ".git/verify-gate/cache").exists()
    if number == signal.SIGTERM:
        assert project.gate("archive", "replay", "last", "--only", "secrets").returncode == 1
    assert number == signal.SIGKILL or b"\nso far\n" in project.stored_bytes()


@pytest.mark.slow
def test_a_token_in_the_name_of_the_branch_model_or_agent_is_neither_shown_nor_stored(clone):
    tokens = [github_token(seed) for seed in range(3)]
    clone.git("switch", "-qc", f"fix/{tokens[0]}")
    clone.commit({"a.py": LINE})
    clone.set_policy("[tests]\nenabled = false")
    clone.gate("install")

    outcome = clone.run("--only", "secrets", "--model", tokens[1], "--agent", tokens[2])
    pushed = clone.push()

    everything = outcome.stdout + pushed.stdout + pushed.stderr + clone.stored_bytes().decode(errors="replace")
    assert (outcome.run["branch"], len(archived(clone))) == ("fix/[REDACTED]", 2)
    assert not [token for token in tokens if token in everything]


def test_the_csv_export_holds_no_control_character(project):
    project.run("--only", "paths", "--model", "a\x1b[2Jb\x07\r\u202e")

    (row,) = csv.DictReader(io.StringIO(project.gate("archive", "export", "--format", "csv").stdout))

    assert row["model"] == r"a\x1b[2Jb\x07\r\u202e"
