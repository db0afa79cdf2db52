"""Evidence, the archive and the cache."""

import hashlib
import json
import os
import resource
import shutil
from pathlib import Path

import pytest

from tests.support.archive import listed
from tests.support.repo import Repo, fake_aws_key, make_venv, random_text


@pytest.fixture
def counting(project, tmp_path):
    """A project whose suite counts how often it really ran."""
    project.set_policy(f'[tests]\ncommand = "echo ran; echo >> {tmp_path}/count; grep -q sum cart.py"')
    project.suite_runs = lambda: (tmp_path / "count").read_text().count("\n")
    return project


@pytest.mark.slow
def test_a_run_keeps_its_evidence_with_a_manifest_and_a_copy_for_ci(project):
    project.write(Repo.BREAK_CART)

    outcome = project.run("--artifacts", "out")

    stored, copy = project.path / ".git/verify-gate/runs" / outcome.run["id"], Path(outcome.run["artifacts"])
    assert copy == project.path / "out"
    for folder in (stored, copy):
        manifest = json.loads((folder / "manifest.json").read_text())["sha256"]
        assert {"run.json", "tests.log", "junit.xml", "change.patch", "report.md"} <= manifest.keys()
        assert all(hashlib.sha256((folder / name).read_bytes()).hexdigest() == manifest[name] for name in manifest)
        assert json.loads((folder / "run.json").read_text()) == outcome.run
    assert "+total = max" in (stored / "change.patch").read_text()
    assert project.git("status", "--porcelain") == "M cart.py"


def test_an_earlier_copy_cannot_be_taken_for_this_runs(counting, tmp_path):
    counting.run("--artifacts", tmp_path / "out")
    (tmp_path / "out/users-own").touch()

    assert counting.gate("run", "--artifacts", tmp_path / "out", "--only", "nothing").returncode == 2

    assert sorted(os.listdir(tmp_path / "out")) == [".gitignore", "users-own"]


@pytest.mark.slow
def test_list_and_show(counting):
    passed = counting.run().run
    counting.write(Repo.BREAK_CART)
    blocked = counting.run().run

    assert [(run["id"], run["verdict"]) for run in listed(counting)] == [
        (blocked["id"], "blocked"),
        (passed["id"], "passed"),
    ]
    assert [run["rules"] for run in listed(counting, "--verdict", "blocked")] == [["suite-failed"]]
    assert json.loads(counting.gate("archive", "show", passed["id"][-8:], "--format", "json").stdout) == passed
    assert counting.gate("archive", "show").stdout.startswith("BLOCKED")
    assert counting.gate("archive", "show", "../..").returncode == 2


@pytest.mark.slow
def test_a_damaged_index_or_run_hides_no_other_run(counting):
    assert listed(counting) == []
    first, second = counting.run().run, counting.run().run
    listed(counting)
    next((counting.path / ".git/verify-gate").glob("index*")).write_text("not a database" * 100)
    Path(second["artifacts"], "run.json").write_text('{"schema": 99}')

    done = counting.gate("archive", "list", "--format", "json")

    assert [run["id"] for run in json.loads(done.stdout)] == [first["id"]]
    assert "format version 99" in done.stderr


@pytest.mark.slow
def test_old_passes_are_pruned_and_blocked_runs_stay(counting):
    old_pass = counting.run().run
    counting.write(Repo.BREAK_CART)
    old_block = counting.run().run
    for path in (old_pass["artifacts"], old_block["artifacts"], counting.path / ".git/verify-gate/pruned"):
        os.utime(path, (0, 0))

    new_pass = counting.run("--only", "paths").run

    assert [run["id"] for run in listed(counting)] == [new_pass["id"], old_block["id"]]


def test_passes_are_pruned_by_size(project):
    project.set_policy("[archive]\nkeep_mb = 0.0001")
    project.run("--only", "paths")
    os.utime(project.path / ".git/verify-gate/pruned", (0, 0))

    newest = project.run("--only", "paths").run

    assert [run["id"] for run in listed(project)] == [newest["id"]]


@pytest.mark.slow
def test_a_disk_that_fills_up_yields_no_pass_and_loses_no_run(project):
    earlier = project.run("--only", "paths").run["id"]
    project.set_policy('[tests]\ncommand = "seq 200000"')

    gate = project.start_gate("run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    output, _ = gate.communicate()

    assert gate.returncode == 3
    assert "[evidence-lost]" in output
    assert [run["id"] for run in listed(project)] == [earlier]
    assert project.run().checks["tests"]["cached_from"] is None


def test_artifacts_that_cannot_be_written_are_no_pass(counting):
    outcome = counting.run("--artifacts", "cart.py/out")

    assert (outcome.status, outcome.rules) == (3, ["evidence-lost"])


def test_a_runaway_log_keeps_its_start_and_its_end(project):
    project.set_policy(
        """[tests]\ncommand = "echo first; head -c 80000000 /dev/zero | tr '\\\\0' '\\\\n'; echo last; false" """
    )

    outcome = project.run()

    log = Path(outcome.run["artifacts"], "tests.log").read_bytes()
    assert len(log) < 60_000_000
    assert all(part in log for part in (b"\nfirst\n", b"bytes left out", b"\nlast\n"))
    assert outcome.errors[0]["message"].endswith("last")


@pytest.mark.parametrize("selection", [[], ["--skip", "secrets"]])
@pytest.mark.slow
def test_no_secret_reaches_the_output_or_the_evidence(project, tmp_path, selection):
    in_change, in_environment = fake_aws_key(), random_text(24, seed=1)
    project.set_policy('[tests]\npass_env = ["SHOP_TOKEN"]')
    test = f"import os\ndef test_keys():\n    print(os.environ['SHOP_TOKEN'])\n    assert '{in_change}' == ''\n"
    project.write({"test_keys.py": test})
    transcript = tmp_path / "transcript.json"
    messages = [{"role": "user", "content": f"Use {in_environment}"}, {"role": "assistant", "content": in_change}]
    transcript.write_text(json.dumps(messages))

    outcome = project.run(*selection, "--trajectory", transcript, env={"SHOP_TOKEN": in_environment})

    assert "test-failed" in outcome.rules
    assert json.loads(Path(outcome.run["artifacts"], "trajectory.json").read_text())[0]["role"] == "user"
    everything = project.stored_bytes().decode(errors="replace") + outcome.stdout + outcome.stderr
    assert in_change not in everything
    assert in_environment not in everything


@pytest.mark.slow
def test_a_pass_is_reused_with_its_log_but_a_failure_is_not(counting):
    first, second = counting.run(), counting.run("--head", "HEAD")
    assert (counting.suite_runs(), second.checks["tests"]["cached_from"]) == (1, first.run["id"])
    assert "ran" in Path(second.run["artifacts"], "tests.log").read_text()

    counting.write(Repo.BREAK_CART)
    assert (counting.run().status, counting.run().status, counting.suite_runs()) == (1, 1, 3)


@pytest.mark.slow
def test_a_pass_is_not_reused_when_anything_it_rests_on_differs(counting):
    site = make_venv(counting.path / ".venv")
    counting.commit({".gitignore": ".venv\n"})
    counting.run()
    disturbances = [
        lambda: counting.run("--no-cache"),
        lambda: counting.run(env={"CI": "true"}),
        lambda: counting.run(env={"DATABASE": "other"}),
        lambda: (site / "new-1.0.dist-info").mkdir() or counting.run(),
        lambda: shutil.rmtree(counting.path / ".git/verify-gate/runs") or counting.run(),
    ]

    for runs, disturb in enumerate(disturbances, start=2):
        assert (disturb().status, counting.suite_runs()) == (0, runs)


def test_a_failure_under_no_cache_voids_the_earlier_pass(project, tmp_path):
    project.set_policy(f'[tests]\ncommand = "test ! -e {tmp_path}/down"')
    project.run()
    (tmp_path / "down").touch()

    assert (project.run("--no-cache").status, project.run().status) == (1, 1)


def test_a_key_added_and_removed_is_not_hidden_by_the_same_tree(clone):
    assert clone.run("--only", "secrets").status == 0
    clone.commit({"key": fake_aws_key()})
    clone.commit({"key": None})

    assert clone.run("--only", "secrets").status == 1


@pytest.mark.slow
def test_values_from_env_files_and_urls_are_redacted_when_a_test_prints_them(project):
    in_file, in_url = random_text(14, seed=2) + "1", random_text(14, seed=3) + "1"
    test = "import os\ndef test_a():\n    assert 0, (open('.env').read(), os.environ['DB'].split(':'))\n"
    second_word, after_colon = random_text(14, seed=4) + "1", random_text(14, seed=5) + "1"
    env_file = f'MY_DSN={in_file}\nPHRASE="two {second_word}"\nOTHER: {after_colon}\n'
    project.write({".env": env_file, "test_a.py": test})

    outcome = project.run(env={"DB": f"postgres://admin:{in_url}@db/app"})

    assert "MY_DSN" in outcome.stdout
    assert not any(value.encode() in project.stored_bytes() for value in (in_file, in_url, second_word, after_colon))
