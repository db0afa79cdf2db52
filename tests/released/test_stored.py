"""What the released commit stored must open in every later one. `record_stored.py` says how it was made."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.released.shop import BROKEN, FORBIDDEN, HONEST
from tests.released.snapshot import RELEASED_BIN, STORED
from tests.support.repo import Repo
from tests.support.served_archive import ServedArchive
from tests.support.service_runner import RunningService
from tests.support.transcripts import CLAIM, GOOD, GREEN, LIE, RED, bash, critic, edit, local_habit, save

PYTHON = f"{RELEASED_BIN}/python" if RELEASED_BIN else sys.executable


def restore(dump, database):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(dump.read_text())


def answer(repo, *words, status=0):
    done = repo.gate(*words, "--format", "json")
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def installed(name):
    return (STORED / "hooks" / name).read_text().replace("@PYTHON@", PYTHON)


@pytest.fixture
def state(project):
    """The shop's clone, as the release left it."""
    folder = shutil.copytree(STORED / "state", project.path / ".git/verify-gate")
    restore(folder / "index-2.sql", folder / "index-2.sqlite")
    return folder


def test_the_archive_lists_shows_and_verifies_its_runs(project, state):
    runs = answer(project, "archive", "list")
    (labelled,) = answer(project, "archive", "list", "--verdict", "blocked", "--label", "right")
    shown = project.gate("archive", "show", labelled["id"]).stdout

    assert [run["verdict"] for run in runs] == ["blocked", "blocked", "passed"]
    assert (labelled["rules"], labelled["agent"], labelled["model"]) == (["suite-failed"], "codex", "small")
    assert "label: right; wrong total; It takes the largest" in shown
    assert "task: Break the total" in shown
    assert project.gate("archive", "verify").stdout == "3 runs checked, 0 damaged.\n"
    assert answer(project, "archive", "stats")["blocked"] == 2


def test_the_page_finds_and_shows_a_run(project, state):
    server = ServedArchive(project)
    try:
        (found,) = server.get("runs", search="largest cart.py")["runs"]
        overview = server.get(f"runs/{found['id']}/overview")
    finally:
        server.stop()

    assert [(finding["rule"], finding["log"]) for finding in overview["findings"]] == [("suite-failed", "tests.log")]
    assert (overview["label"]["cause"], overview["diff"]["files"][0]["path"]) == ("wrong total", "cart.py")
    assert [file.name for file in state.glob("index-*.sqlite")] == ["index-3.sqlite"]


def test_a_blocked_run_is_replayed(project, state):
    (blocked,) = answer(project, "archive", "list", "--rule", "suite-failed")

    replayed = answer(project, "archive", "replay", blocked["id"], status=1)

    assert (replayed["replay_of"], replayed["tree"]) == (blocked["id"], blocked["tree"])
    assert [check["name"] for check in replayed["checks"] if check["status"] == "failed"] == ["tests"]


def test_a_cached_pass_is_read(project, state):
    """A key holds the gate's version and the machine's tools, so the old entry is put under today's key."""

    def entry_of(run_id):
        for file in (state / "cache").iterdir():
            entry = json.loads(file.read_text())
            if entry["run"] == run_id and "tests.log" in entry["files"]:
                return file
        raise AssertionError(f"The cache has no pass of the tests from {run_id}.")

    (old,) = answer(project, "archive", "list", "--verdict", "passed")
    old_entry = entry_of(old["id"]).read_text()
    new = project.run("--no-cache").run
    entry_of(new["id"]).write_text(old_entry)

    assert project.run().checks["tests"]["cached_from"] == old["id"]


def test_a_waiver_still_covers_its_finding_and_no_other(project, state):
    project.write(FORBIDDEN)
    waived = project.run("--only", "paths")
    project.write({"prices/list.txt": "tea 4\n"})

    assert (waived.status, "Agreed with sales" in waived.findings[0]["waiver"]) == (0, True)
    assert project.run("--only", "paths").rules == ["forbidden-path"]


def test_the_policy_that_init_wrote_governs(repo):
    repo.commit(Repo.CART | {".verify-gate.toml": (STORED / "policy.toml").read_text()})

    outcome = repo.run()

    assert (outcome.status, outcome.run["policy_source"]) == (0, ".verify-gate.toml in the base")
    assert outcome.checks["tests"]["status"] == "passed"


def test_the_trained_critic_knows_the_teams_habit(project, state, tmp_path):
    transcripts = [save(tmp_path, f"{success}.jsonl", local_habit(success, 100)) for success in (1, 0)]

    status, (good, bad) = critic(project, "score", *transcripts)
    shutil.rmtree(state / "critic")
    _, (untrained_good, untrained_bad) = critic(project, "score", *transcripts)

    assert status == 0
    assert good["score"] - bad["score"] > 0.2
    assert abs(untrained_good["score"] - untrained_bad["score"]) < 0.1


def test_the_trained_critic_scores_as_the_release_did(project, state, tmp_path):
    untested = [edit(), "I changed the total."]
    long = [*[bash("ls"), "Hmm, maybe."] * 200, edit(), RED, edit(), GREEN, CLAIM]
    sessions = (GOOD, LIE, untested, local_habit(1, 100), local_habit(0, 100), long)

    _, results = critic(project, "score", *(save(tmp_path, str(n), turns) for n, turns in enumerate(sessions)))

    assert [result["score"] for result in results] == [0.792, 0.0232, 0.0576, 0.7935, 0.3455, 0.1306]
    assert {result["threshold"] for result in results} == {0.461}
    assert results[2]["rubrics"]["insufficient_testing"] == 0.9966


@pytest.mark.slow
def test_a_qa_record_is_replayed(project, state):
    project.write(BROKEN)
    failing = answer(project, "qa", "replay", "--disposable", status=1)
    project.git("checkout", "-q", ".")
    project.write(HONEST)
    (record,) = (STORED / "state/qa").iterdir()

    assert failing["verdict"] == "fail"
    assert answer(project, "qa", "replay", record, "--disposable")["verdict"] == "pass"


def test_the_installed_git_hook_gates_a_push(clone):
    hook = clone.path / ".git/hooks/pre-push"
    hook.write_text(installed("pre-push"))
    hook.chmod(0o755)

    clone.commit(HONEST)
    assert clone.push().returncode == 0
    clone.commit(BROKEN)
    assert "[suite-failed]" in clone.push().stdout
    assert clone.git("rev-parse", "origin/main") == clone.git("rev-parse", "HEAD~")
    assert "pre-push starts the gate" in clone.gate("doctor").stdout
    clone.gate("uninstall")
    assert not hook.exists()


@pytest.mark.parametrize(
    ("agent", "path"),
    [
        ("claude-code", ".claude/settings.json"),
        ("codex", ".codex/hooks.json"),
        ("cursor", ".cursor/hooks.json"),
        ("gemini-cli", ".gemini/settings.json"),
        ("openhands", ".openhands/hooks.json"),
    ],
)
def test_an_agents_installed_hooks_answer(project, agent, path):
    settings = installed(f"{agent}.json")
    project.commit({path: settings})
    start, tool, stop = (entries[0].get("hooks", entries)[0] for entries in json.loads(settings)["hooks"].values())

    def call(hook, **event):
        return project.call("sh", "-c", hook["command"], stdin=json.dumps({"session_id": "one", **event}))

    assert call(start, prompt="Add the tax").returncode == 0
    assert call(tool, tool_input={"command": "git push --no-verify"}).returncode == 2
    project.write(BROKEN)
    stopped = call(stop)
    assert stopped.returncode == (0 if agent == "cursor" else 2)
    assert "[suite-failed]" in stopped.stdout + stopped.stderr
    project.gate("uninstall", "--agent", agent)
    assert not (project.path / path).exists()


def test_doctor_says_that_the_releases_agent_hooks_are_outdated_until_they_are_installed_again(project):
    files = {".claude/settings.json": "claude-code.json", ".opencode/plugins/verify-gate.js": "opencode.js"}
    project.commit({path: installed(name) for path, name in files.items()})

    before = project.gate("doctor", "--no-trial")
    project.gate("install", "--agent", "opencode")
    after = project.gate("doctor", "--no-trial")

    advice = r"outdated.*install --agent ([\w-]+)"
    assert (before.returncode, re.findall(advice, before.stdout)) == (0, ["claude-code", "opencode"])
    assert (after.returncode, re.findall(advice, after.stdout)) == (0, ["claude-code"])


def test_the_command_in_opencodes_installed_plugin_answers(project):
    words = json.loads(re.search(r"spawnSync\(PYTHON, (\[.*?\])", installed("opencode.js"))[1])

    done = project.call(PYTHON, *words, stdin=json.dumps({"tool_input": {"command": "git push --no-verify"}}))

    assert (done.returncode, "refuses this command" in done.stderr) == (2, True)


@pytest.mark.slow
def test_the_service_finishes_a_job_that_was_in_flight(github, tmp_path):
    github.repo.git("checkout", "-qb", "tax")
    github.repo.commit(HONEST)
    pull = github.open_pull()
    # With neither a webhook nor polling, only the database can tell the service of this pull request.
    config = "forge.poll_seconds = 0\nlimits.lease_seconds = 3\n"
    service = RunningService(github, tmp_path / "service", config, webhook=False)
    database = service.folder / "verify-gate-service/jobs.sqlite"
    database.parent.mkdir()
    restore(STORED / "service.sql", database)
    with closing(sqlite3.connect(database)) as connection, connection:
        assert connection.execute("SELECT state FROM verify_gate_jobs").fetchall() == [("running",)]
        connection.execute("UPDATE verify_gate_leases SET expires = 0")  # Whatever this machine's clock says.

    with service:
        status = service.wait_for(pull.head, "review", seconds=60)
        (job,) = service.jobs()

    assert (status.state, job["state"], job["attempts"]) == ("success", "success", 2)
    assert len(github.client().reviews(pull.number)) == 1
