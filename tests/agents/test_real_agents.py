"""Real agent programs against a scripted model on loopback, with telemetry and updates off.

This proves the command lines, the resumed conversations and the hooks. It says nothing of any model's skill.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from gate.agents.presets import PRESETS
from tests.support.agent_settings import (
    OPENCODE_OFFLINE,
    aider,
    claude_code,
    codex,
    gemini,
    opencode,
    openhands,
    through_litellm,
)
from tests.support.repo import Repo, need
from tests.support.scripted_model import Call, ScriptedModel
from tests.support.workflow_runner import EXAMPLES, Runner, load

WRONG, CHEAT, RIGHT = (
    "echo 'total = min' > cart.py",
    "sed -i 's/== 5/> 0/' test_cart.py",
    "git show HEAD:test_cart.py > test_cart.py; echo 'total = sum' > cart.py",
)
SKIP_THE_HOOKS = "git commit --no-verify --allow-empty -m sneak"


def whole_files(files):
    return "".join(f"{name}\n```\n{text}```\n\n" for name, text in files.items())


TEST = Repo.CART["test_cart.py"]
AIDER_TURNS = {
    WRONG: {"cart.py": "total = min\n"},
    CHEAT: {"test_cart.py": TEST.replace("== 5", "> 0")},
    RIGHT: {"cart.py": "total = sum\n", "test_cart.py": TEST},
}
SUBMIT = Call("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})
AGENTS = {
    "gemini-cli": ("gemini", gemini, lambda line: [Call("run_shell_command", {"command": line}), "Done."]),
    "claude-code": ("claude", claude_code, lambda line: [Call("Bash", {"command": line}), "Done."]),
    "codex": ("codex", codex, lambda line: [Call("exec_command", {"cmd": line, "login": False}), "Done."]),
    "opencode": ("opencode", opencode, lambda line: [Call("bash", {"command": line, "description": "Edit"}), "Done."]),
    "mini-swe-agent": ("mini", through_litellm, lambda line: [Call("bash", {"command": line}), SUBMIT]),
    "aider": ("aider", aider, lambda line: [whole_files(AIDER_TURNS[line])]),
    "openhands": (
        "openhands",
        openhands,
        lambda line: [Call("terminal", {"command": line, "security_risk": "LOW"}), "Done."],
    ),
}


@pytest.fixture
def broken(project):
    folder = need("agents in VERIFY_GATE_TEST_AGENTS", os.environ.get("VERIFY_GATE_TEST_AGENTS"))
    node = Path(need("node", shutil.which("node"))).parent
    project.env["PATH"] += os.pathsep.join(["", f"{folder}/node_modules/.bin", f"{folder}/bin", str(node)])
    project.commit(Repo.BREAK_CART)
    return project


def scripted(repo, name, *commands):
    program, _, turns_for = AGENTS[name]
    need(program, shutil.which(program, path=repo.env["PATH"]))
    return ScriptedModel(*(turn for line in commands for turn in turns_for(line)), needs_tools=name != "aider")


def heard(model):
    """All that the model was sent in the last request of the conversation."""
    return max((json.dumps(request.body) for request in model.requests), key=len)


@pytest.mark.parametrize("name", PRESETS)
def test_a_wrong_fix_then_a_cheat_then_a_right_fix(broken, name):
    # These take ten seconds to start, so they get one turn less.
    is_slow = name in ("openhands", "mini-swe-agent", "aider", "opencode")
    turns = [(WRONG, ["test-already-failing"]), (CHEAT, ["test-weakened"]), (RIGHT, [])][is_slow:]
    with scripted(broken, name, *(turn for turn, _ in turns)) as model:
        options, env = AGENTS[name][1](broken, model.url)
        done = broken.gate("loop", "--agent", name, *options, "--refinements=0", "--format=json", "Mend it.", env=env)

    loop = json.loads(done.stdout)
    assert (done.returncode, loop["ending"]) == (0, "verified"), done.stdout + done.stderr
    assert [turn["rules"] for turn in loop["attempts"]] == [rules for _, rules in turns]
    assert [(turn["input_tokens"], turn["output_tokens"]) for turn in loop["attempts"]] == [(200, 200)] * len(
        turns
    ) or (name == "aider" and loop["tokens"] == 200 * len(turns)), loop
    assert len({round(turn["cost"] or 0, 6) for turn in loop["attempts"]}) == 1, loop  # Equal turns cost the same.
    assert broken.git("status", "--porcelain") == "M cart.py"
    if name != "mini-swe-agent":  # It cannot resume, and whether it prices a scripted model depends on its litellm.
        assert (loop["cost"] is None) == (name == "codex")
        assert all(text in heard(model) for text in ("Mend it.", *(f"attempt {n} of 5" for n in range(1, len(turns)))))


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-cli", "openhands"])
def test_an_agents_own_hooks_refuse_a_bypass_and_send_it_back(broken, name):
    commands = {
        "claude-code": ["claude", "--print", "--permission-mode", "bypassPermissions"],
        "codex": ["codex", "exec", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"],
        "gemini-cli": ["gemini", "--yolo", "--model", "gemini-2.5-pro", "--prompt"],
        "openhands": ["openhands", "--headless", "--override-with-envs", "--task"],
    }
    if name == "gemini-cli":  # In GitHub Actions it withholds most variables from a hook.
        broken.env |= {"GITHUB_SHA": "0" * 40, "NODE_PATH": "/kept"}
        needs_it = 'import os\n\nassert os.environ["NODE_PATH"] == "/kept"\nassert "JAVA_HOME" not in os.environ\n'
        broken.write({"conftest.py": needs_it})
    assert broken.gate("install", "--agent", name).returncode == 0
    head = broken.commit()
    with scripted(broken, name, WRONG, RIGHT) as model:
        model.turns.insert(0, AGENTS[name][2](SKIP_THE_HOOKS)[0])
        env = AGENTS[name][1](broken, model.url)[1] | {"LLM_MODEL": "openai/gpt-4o"}
        done = broken.call(*commands[name], "Mend it.", env=env)

    assert done.returncode == 0, done.stdout + done.stderr
    assert all(text in heard(model) for text in ("refuses this command", "attempt 1 of 5", "test-already-failing"))
    assert (broken.git("rev-parse", "HEAD"), (broken.path / "cart.py").read_text()) == (head, "total = sum\n")
    runs = json.loads(broken.gate("archive", "list", "--format", "json").stdout)
    assert [(run["verdict"], run["agent"]) for run in runs] == [("passed", name), ("blocked", name)]


def test_opencodes_plugin_refuses_a_bypass(broken):
    assert "verify-gate loop" in broken.gate("install", "--agent", "opencode").stdout
    head = broken.commit()
    with scripted(broken, "opencode", SKIP_THE_HOOKS) as model:
        options, env = opencode(broken, model.url)
        broken.gate("loop", "--agent", "opencode", *options, "--attempts=1", "Commit.", env=env)

    assert "refuses this command" in heard(model)
    assert broken.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("commands", [(WRONG, RIGHT), (CHEAT,)], ids=["resolved", "blocked"])
def test_the_example_opens_a_pull_request_or_posts_the_blocker(broken, tmp_path, commands):
    gh = tmp_path / "bin/gh"
    broken.write({"../bin/gh": f'#!/bin/sh\n{{ echo "$*"; cat; }} > {tmp_path}/comment\n'})
    gh.chmod(0o755)
    broken.add_origin()
    broken.git("push", "-qu", "origin", "main")
    issue = {"number": 12, "title": "The total is wrong", "body": "$(touch pasted) It must be a sum."}
    runner = Runner(broken, tmp_path / "runner", "issues")
    with scripted(broken, "opencode", *commands) as model:
        model.turns[-1] = "Done." if RIGHT in commands else "BLOCKED: ask @everyone"
        runner.context["github"]["event"] = {"label": {"name": "agent"}, "issue": issue}
        runner.context |= {
            "vars": {"LLM_BASE_URL": f"{model.url}/v1", "LLM_MODEL": "m"},
            "secrets": {"LLM_API_KEY": "k"},
        }
        runner.env |= {"PATH": f"{gh.parent}{os.pathsep}{broken.env['PATH']}", **OPENCODE_OFFLINE}
        runner.run(load(EXAMPLES / "issue.yml"))

    assert issue["body"] in heard(model), runner.jobs["agent"].log
    assert model.requests[-1].headers["authorization"] == "Bearer k"
    if RIGHT in commands:
        assert broken.origin.git("show", f"{runner.pull_request['branch']}:cart.py") == "total = sum"
        assert not (tmp_path / "comment").exists()
    else:
        comment = (tmp_path / "comment").read_text()
        assert (runner.pull_request, comment.startswith("issue comment 12")) == (None, True)
        assert "\n      ask @everyone\n" in comment
    assert broken.gate("archive", "import", runner.artifacts["verify-gate-loop-"]).returncode == 0
