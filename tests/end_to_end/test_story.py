"""The whole way, on a real Gitea, with the real service, sandbox and Codex. Only the models are scripted."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from gate.forges.markers import read_marker
from tests.support import agent_settings, real_agents
from tests.support.metrics import figures, merge
from tests.support.repo import need_program
from tests.support.reviews import on_main
from tests.support.scripted_ci import Reactions
from tests.support.scripted_model import Call, ScriptedModel
from tests.support.scripted_reviewer import ScriptedReviewer, need_linters
from tests.support.service_runner import RunningService

TALLY = """\
import sys


def total(numbers):
    return sum(numbers)


if __name__ == "__main__":
    print("total:", total(map(int, sys.argv[1:])))
"""
PROJECT = {
    "tally.py": TALLY,
    "test_tally.py": "from tally import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n",
    "CHANGES.md": "# Changes\n",
    ".woodpecker.yml": "steps:\n  changelog:\n    commands: [sh ci.sh]\n",
    "ci.sh": "grep -q '^- ' CHANGES.md || { echo 'error: CHANGES.md has no entry'; exit 1; }\n",
    ".verify-gate/qa/tally.toml": (
        'version = 1\n[[scenarios]]\nname = "adds its arguments"\n'
        'steps = [{ run = "python3 tally.py 2 3", equals = "total: 5" }]\n'
    ),
}
SPEAK = 'import subprocess\n\n\ndef speak(words):\n    subprocess.run(f"say {words}", shell=True)\n'
# Four faults: one for the tests, one for CI, one for the review, and one that only running the program shows.
FIRST_TRY = f"printf %s {shlex.quote(SPEAK)} > speech.py; sed -i 's/sum(/max(/; s/argv.1/argv[2/' tally.py"
FIXES = {
    "[test-failed]": "sed -i 's/max(/sum(/' tally.py",
    "CHANGES.md has no entry": "echo '- It can speak.' >> CHANGES.md",
    "bandit/B602": """sed -i 's/f"say {words}", shell=True/["say", words]/' speech.py""",
    "QA Report: FAIL": "sed -i 's/argv.2/argv[1/' tally.py",
}
SERVICE = """\
[[automations]]
run = "review"
repositories = ["REPOSITORY"]
model = "openai/gpt-4o"
base_url = "{url}"

[[automations]]
run = "qa"
repositories = ["REPOSITORY"]
"""


@pytest.mark.slow
def test_from_a_blocked_change_to_a_merged_pull_request(gitea, tmp_path):
    need_linters()
    need_program("bwrap")
    repo, heard = gitea.repo, []
    folders = (Path(program).parent for program in (real_agents.program("codex"), shutil.which("node")))
    on_main(gitea, PROJECT)
    repo.git("checkout", "-qb", "speech")

    def agent(body):
        """It mends what it is told of, and nothing else."""
        last = body["input"][-1]
        if last.get("role") != "user":
            return "Done."
        told = [sign for sign in FIXES if sign in json.dumps(last)]
        heard.extend(told)
        return Call("exec_command", {"cmd": "; ".join(map(FIXES.get, told)) or FIRST_TRY, "login": False})

    def ci(pull):
        folder = tmp_path / pull.head
        repo.git("clone", "-q", gitea.clone_url, folder)
        repo.git("checkout", "-q", pull.head, cwd=folder)
        done = repo.call("sh", "ci.sh", cwd=folder)
        gitea.set_check(pull.head, "changelog", *(["failure", done.stdout] if done.returncode else ["success"]))
        return True

    with ScriptedModel(agent, needs_tools=True) as model, ScriptedReviewer() as reviewer, Reactions(gitea, ci):
        options, env = agent_settings.codex(repo, model.url)
        env |= gitea.env("author") | {"PATH": os.pathsep.join([repo.env["PATH"], *map(str, folders)])}
        options += ["--task", "Let it speak the total", "--layers", "ci,review,qa", "--refinements", "0"]
        options += ["--poll-seconds", "0.5", "--settle-seconds", "2", "--timeout-minutes", "3.5", "--format", "json"]
        service_env = {"OPENAI_API_KEY": "unused"}
        with RunningService(gitea, tmp_path / "service", SERVICE.format(url=reviewer.url), env=service_env):
            done = repo.gate("iterate", "--agent", "codex", *options, env=env)

    end, client = json.loads(done.stdout), gitea.client()
    assert (done.returncode, end["ending"]) == (0, "ready"), done.stdout + done.stderr
    assert (heard[0], sorted(heard)) == ("[test-failed]", sorted(FIXES))
    assert {layer["name"]: layer["state"] for layer in end["layers"]} == dict.fromkeys(("ci", "review", "qa"), "green")
    (pull,) = client.pulls("all")
    assert (pull.is_open, pull.is_draft, pull.head) == (True, False, repo.git("rev-parse", "HEAD"))
    assert "max(" not in repo.git("log", "-p", "main..", "--", "tally.py")
    verdicts = [review.verdict for review in client.reviews(pull.number) if read_marker("review", review.body)]
    assert (verdicts[0], verdicts[-1]) == ("request_changes", "approve")
    (report,) = client.comments(pull.number)
    assert (read_marker("qa", report.body)["commit"], "QA Report: PASS" in report.body) == (pull.head, True)

    gitea.review(pull.number, "approve", "Thanks")
    merge(gitea, pull)
    found = figures(gitea)

    assert found["first_run_failures", "by agents"] == found["bot_precision", "changed later"] == (1.0, 1)
    assert found["gate_blocks", "by agents"][0] == 1 / (2 + end["rounds"])
    assert found["review_rounds", "by the bot"] == (len(verdicts), 1)
    assert found["time_to_approval", "under 50 lines, bot-reviewed"][1] == 1
    assert found["security", "bot-reviewed"] == (0.0, 1)
    assert found["cost", "review, a pull request"][0] > 0
