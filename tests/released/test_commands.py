"""Every command's exit statuses, and the keys of the JSON that it prints. `record.sh` runs these on the release."""

import json
from importlib.util import find_spec

import pytest

from tests.released.shop import BROKEN, FORBIDDEN, HONEST, training_data
from tests.released.snapshot import SNAPSHOTS, assert_keeps_keys
from tests.support.archive import ArtifactServer
from tests.support.repo import InProcess, need
from tests.support.service_runner import RunningService
from tests.support.transcripts import GOOD, LIE, save

PASSED, BLOCKED, MISUSE, COULD_NOT_VERIFY = 0, 1, 2, 3
JSON = ("--format", "json")
FIX = "sh -c 'echo total = sum > cart.py'"


def ends_with(status, repo, *words, **options):
    """Runs the command, checks its exit status, and gives its output."""
    done = repo.gate(*words, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_every_command_has_help_and_refuses_an_unknown_option(repo):
    repo = InProcess(repo.path, repo.env)
    for command in ["", *json.loads((SNAPSHOTS / "options.json").read_text())]:
        assert f"verify-gate {command}" in ends_with(PASSED, repo, *command.split(), "-h")
        assert ends_with(MISUSE, repo, *command.split(), "--no-such-option") == ""


def test_a_missing_or_unknown_command_is_misuse(repo):
    for words in ([], ["absent"], ["archive"], ["archive", "absent"], ["critic"], ["hook"], ["qa", "absent"]):
        assert ends_with(MISUSE, repo, *words) == ""


def test_run(project, tmp_path):
    transcript = save(tmp_path, "lie.jsonl", LIE)
    passed = ends_with(PASSED, project, "run", *JSON)
    cached = ends_with(PASSED, project, "run", *JSON)
    project.write(BROKEN | FORBIDDEN)
    origin = ("--agent", "codex", "--model", "small", "--task", "Fix it", "--trajectory", transcript)
    blocked = ends_with(BLOCKED, project, "run", *JSON, *origin)
    ends_with(MISUSE, project, "run", "--only", "absent")
    error = ends_with(COULD_NOT_VERIFY, project, "run", "--base", "absent", *JSON)

    assert_keeps_keys("run", passed, cached, blocked, error)


def test_setting_up(project):
    for words in (["install"], ["install", "--agent", "codex"], ["init"], ["doctor"], ["waive", "--list"]):
        ends_with(PASSED, project, *words)
    for words in (["uninstall"], ["uninstall", "--agent", "codex"], ["iterate", "install-skill"]):
        ends_with(PASSED, project, *words)
    project.write({".agents/skills/iterate/SKILL.md": "Another skill.\n"})
    for words in (["install", "--agent", "absent"], ["uninstall", "--agent", "absent"], ["iterate", "install-skill"]):
        ends_with(MISUSE, project, *words)
    for words in (["waive"], ["waive", "--revoke", "absent"], ["doctor", "--config", "absent.toml"]):
        ends_with(MISUSE, project, *words)
    ends_with(COULD_NOT_VERIFY, project, "doctor", "--base", "absent")


def test_prompt(project):
    ends_with(PASSED, project, "prompt")
    ends_with(BLOCKED, project, "prompt", "--check")
    ends_with(PASSED, project, "prompt", "--write")
    ends_with(PASSED, project, "prompt", "--check")
    ends_with(MISUSE, project, "prompt", "--write", "--check")
    ends_with(COULD_NOT_VERIFY, project, "prompt", "--base", "absent")


def test_git_hooks(project):
    ends_with(PASSED, project, "hook", "pre-commit")
    project.write(FORBIDDEN)
    project.git("add", "-A")
    ends_with(BLOCKED, project, "hook", "pre-commit")
    ends_with(MISUSE, project, "hook", "pre-push")
    ends_with(COULD_NOT_VERIFY, project, "hook", "pre-commit-push", env={"PRE_COMMIT_TO_REF": "absent"})


def test_agent_hooks_block_with_status_2(project):
    harmless, bypass = (json.dumps({"tool_input": {"command": line}}) for line in ("ls", "git push --no-verify"))
    turn = json.dumps({"session_id": "one", "prompt": "Add the tax"})

    ends_with(0, project, "hook", "agent-tool", stdin=harmless)
    ends_with(2, project, "hook", "agent-tool", stdin=bypass)
    ends_with(0, project, "hook", "agent-start", stdin=turn)
    project.write(BROKEN)
    ends_with(2, project, "hook", "agent-stop", stdin=turn)
    for_cursor = [
        ends_with(0, project, "hook", "agent-start", "--agent", "cursor", stdin=turn),
        ends_with(2, project, "hook", "agent-tool", "--agent", "cursor", stdin=bypass),
    ]
    project.write(FORBIDDEN)
    for_cursor.append(ends_with(0, project, "hook", "agent-stop", "--agent", "cursor", stdin=turn))

    assert_keeps_keys("hook-cursor", *for_cursor)


@pytest.mark.slow
def test_loop(project):
    project.commit(BROKEN)

    no_progress = ends_with(4, project, "loop", "Fix it", "--command", "sh -c 'touch notes.txt'", *JSON)
    stopped = ends_with(BLOCKED, project, "loop", "Fix it", "--command", "sh -c 'touch a'", "--attempts", "1", *JSON)
    limit = ends_with(5, project, "loop", "Fix it", "--command", "sh -c 'sleep 60'", "--max-minutes", "0.01", *JSON)
    verified = ends_with(PASSED, project, "loop", "Fix it", "--command", FIX, *JSON)
    ends_with(MISUSE, project, "loop", "--command", FIX)
    ends_with(COULD_NOT_VERIFY, project, "loop", "Fix it", "--command", FIX, "--base", "absent")

    assert_keeps_keys("loop", no_progress, stopped, limit, verified)


@pytest.mark.slow
def test_archive(project, tmp_path):
    def archive(status, *words):
        return ends_with(status, project, "archive", *words)

    archive(COULD_NOT_VERIFY, "eval")
    project.commit(BROKEN)
    project.write(HONEST)
    blocked = project.run("--task", "Fix it", "--agent", "codex", "--model", "small").run["id"]
    archive(PASSED, "label", blocked, "right", "--cause", "broken", "--note", "Right")

    assert_keeps_keys("archive-list", archive(PASSED, "list", *JSON))
    assert_keeps_keys("archive-show", archive(PASSED, "show", *JSON))
    assert_keeps_keys("archive-stats", archive(PASSED, "stats", *JSON))
    assert_keeps_keys("archive-replay", archive(BLOCKED, "replay", blocked, *JSON))
    assert_keeps_keys("archive-eval", archive(PASSED, "eval", *JSON))
    assert_keeps_keys("archive-eval-agent", archive(PASSED, "eval", "--command", FIX, *JSON))
    assert_keeps_keys("archive-export", archive(PASSED, "export", blocked, "--no-files"))
    assert_keeps_keys("archive-export-swe-bench", archive(PASSED, "export", blocked, "--format", "swe-bench"))
    archive(PASSED, "export", "-o", tmp_path / "runs.jsonl")
    assert_keeps_keys("archive-import", archive(PASSED, "import", tmp_path / "runs.jsonl", *JSON))
    archive(PASSED, "replay", blocked, "--only", "paths")
    archive(BLOCKED, "eval", "--only", "paths")
    archive(PASSED, "prune")
    archive(PASSED, "verify")
    for words in (["show", "absent"], ["replay", "absent"], ["label", "absent", "right"], ["import", "absent"]):
        archive(MISUSE, *words)
    for words in (["list", "--limit", "-1"], ["stats", "--since", "never"], ["prune", "--before", "never"]):
        archive(MISUSE, *words)
    for words in (["export", "--format", "html"], ["pull"], ["serve", "--port", "99999"]):
        archive(MISUSE, *words)
    project.write({f".git/verify-gate/runs/{blocked}/run.json": "damaged"})
    archive(BLOCKED, "verify")


def test_archive_pull(project):
    words = ("archive", "pull", "--repo", "acme/shop", *JSON)
    with ArtifactServer([]) as server:
        env = {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "GH_TOKEN": "read-only"}
        pulled = ends_with(PASSED, project, *words, env=env)
        ends_with(COULD_NOT_VERIFY, project, *words, env=env | {"GH_TOKEN": "wrong"})
        server.shutdown()

    assert_keeps_keys("archive-pull", pulled)


def test_critic_scoring(project, tmp_path):
    good, lie = save(tmp_path, "good.jsonl", GOOD), save(tmp_path, "lie.jsonl", LIE)
    briefly = ("--idle", "0.1", "--interval", "0.05")

    scores = ends_with(PASSED, project, "critic", "score", good, lie, "--segments", *JSON)
    failure = ends_with(COULD_NOT_VERIFY, project, "critic", "score", "absent", *JSON)
    ranks = ends_with(PASSED, project, "critic", "rank", good, lie, *JSON)
    ends_with(COULD_NOT_VERIFY, project, "critic", "rank", good, "absent")
    watched = ends_with(PASSED, project, "critic", "watch", lie, *briefly, *JSON)
    ends_with(COULD_NOT_VERIFY, project, "critic", "watch", "absent", *briefly)
    ends_with(MISUSE, project, "critic", "score")

    assert_keeps_keys("critic-score", *scores.splitlines(), failure)
    assert_keeps_keys("critic-rank", *ranks.splitlines())
    assert_keeps_keys("critic-watch", *watched.splitlines())


@pytest.mark.slow
def test_critic_training(project, tmp_path):
    need("NumPy and SciPy", find_spec("numpy") and find_spec("scipy"))
    data = training_data(tmp_path / "data")
    ends_with(COULD_NOT_VERIFY, project, "critic", "eval")
    ends_with(MISUSE, project, "critic", "train", "--data", "absent")
    ends_with(MISUSE, project, "critic", "outcomes", "--target", "absent")
    project.write(HONEST)
    project.run("--trajectory", data / "1.jsonl")

    assert_keeps_keys("critic-outcomes", ends_with(PASSED, project, "critic", "outcomes", *JSON))
    assert_keeps_keys("critic-eval", ends_with(PASSED, project, "critic", "eval", "--data", data, *JSON))
    assert_keeps_keys("critic-train", ends_with(PASSED, project, "critic", "train", "--data", data, *JSON))


@pytest.mark.slow
def test_review(project):
    need("the extra `review`", find_spec("bandit"))
    ends_with(COULD_NOT_VERIFY, project, "review", "eval")
    project.commit({"tax.py": "def tax(price):\n    return price * rate\n"})
    project.commit({"tax.py": "def tax(price):\n    return price / 5\n", "test_tax.py": "pass\n"}, "Fix the tax")

    clean = ends_with(PASSED, project, "review", *JSON)
    project.write({"fee.py": "def fee():\n    return cost\n"})
    rejected = ends_with(BLOCKED, project, "review", *JSON)
    ends_with(MISUSE, project, "review", "--pr")
    ends_with(COULD_NOT_VERIFY, project, "review", "--base", "absent")
    ends_with(MISUSE, project, "review", "eval", "absent")

    assert_keeps_keys("review", clean, rejected)
    assert_keeps_keys("review-eval", ends_with(PASSED, project, "review", "eval", *JSON))


@pytest.mark.slow
def test_qa(project):
    ends_with(MISUSE, project, "qa", "replay")
    project.write(HONEST)
    passed = ends_with(PASSED, project, "qa", "--disposable", *JSON)
    project.write(BROKEN)
    failed = ends_with(BLOCKED, project, "qa", "--disposable", *JSON)
    ends_with(MISUSE, project, "qa", "--pr")
    ends_with(COULD_NOT_VERIFY, project, "qa", "--base", "absent")
    ends_with(MISUSE, project, "qa", "save", "absent")
    ends_with(COULD_NOT_VERIFY, project, "qa", "replay", "--head", "absent")

    assert_keeps_keys("qa", passed, failed)
    assert_keeps_keys("qa-replay", ends_with(BLOCKED, project, "qa", "replay", "--disposable", *JSON))


@pytest.mark.slow
def test_iterate_and_metrics(github):
    repo, env = github.repo, github.env("author")
    quickly = ("--layers", "ci", "--settle-seconds", "0", *JSON)
    for command in (["iterate"], ["iterate", "status"], ["metrics"]):
        ends_with(MISUSE, repo, *command)
    pull = github.open_pull(HONEST)
    github.set_check(pull.head, "tests", "failure", "FAILED test_total")

    status = ends_with(PASSED, repo, "iterate", "status", *quickly, env=env)
    stopped = ends_with(BLOCKED, repo, "iterate", *quickly, env=env)
    github.set_check(pull.head, "tests", "success")
    ready = ends_with(PASSED, repo, "iterate", *quickly, env=env)
    github.merge(pull.number)
    metrics = ends_with(PASSED, repo, "metrics", *JSON, env=env)
    for command in (["iterate"], ["iterate", "status"], ["metrics"]):
        ends_with(COULD_NOT_VERIFY, repo, *command, env=env | {"VERIFY_GATE_FORGE_TOKEN": "wrong"})

    assert_keeps_keys("iterate-status", status)
    assert_keeps_keys("iterate", stopped, ready)
    assert_keeps_keys("metrics", metrics)


@pytest.mark.slow
def test_serve(github, tmp_path):
    ends_with(MISUSE, github.repo, "serve", "--config", "absent.toml")
    ends_with(PASSED, github.repo, "serve", "--check", env=github.env())

    with RunningService(github, tmp_path / "service") as service:
        service.wait_for(github.open_pull(HONEST).head, "review")
        assert_keeps_keys("serve-status", service.page("/status.json"))
        assert_keeps_keys("serve-health", service.request("/health")[1])
        assert service.stop() == PASSED
