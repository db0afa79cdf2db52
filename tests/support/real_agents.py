"""Runs real agents against a scripted model, with telemetry and updates off. Each does the same small job."""

import json
import os
import shutil
from pathlib import Path

from tests.support import agent_settings
from tests.support.repo import need
from tests.support.scripted_model import Call, ScriptedModel

REQUEST = "Make the total a sum."
CHECK = "python3 -c 'import cart; assert cart.total([2, 3]) == 5'"
CLOSING = "The total is a sum now."


def program(name):
    folder = need("agents in VERIFY_GATE_TEST_AGENTS", os.environ.get("VERIFY_GATE_TEST_AGENTS"))
    return need(name, shutil.which(name, path=f"{folder}/node_modules/.bin{os.pathsep}{folder}/bin"))


def start(repo, command, env):
    path = os.pathsep.join([repo.env["PATH"], str(Path(need("node", shutil.which("node"))).parent)])
    done = repo.call(*command, env={"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", **env})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def codex(repo):
    patch = "*** Begin Patch\n*** Update File: cart.py\n@@\n-total = max\n+total = sum\n*** End Patch"
    check, edit = (
        Call("exec_command", {"cmd": cmd, "login": False}) for cmd in (CHECK, f"apply_patch <<'E'\n{patch}\nE")
    )
    with ScriptedModel(check, edit, check, CLOSING, needs_tools=True) as model:
        command = [program("codex"), "exec", "--json", "--sandbox", "danger-full-access", REQUEST]
        return start(repo, command, agent_settings.codex(repo, model.url)[1])


def opencode(repo):
    check = Call("bash", {"command": CHECK, "description": "Check"})
    path = str(repo.path / "cart.py")
    edit = Call("edit", {"filePath": path, "oldString": "max", "newString": "sum"})
    with ScriptedModel(check, Call("read", {"filePath": path}), edit, check, CLOSING, needs_tools=True) as model:
        env = agent_settings.opencode(repo, model.url)[1]
        command = [program("opencode"), "run", "--format", "json", "--model", "local/m", "--", REQUEST]
        printed = start(repo, command, env)
        session = json.loads(printed.splitlines()[0])["sessionID"]
        (repo.path.parent / "export.json").write_text(start(repo, [program("opencode"), "export", session], env))
        return printed


def gemini(repo):
    check = Call("run_shell_command", {"command": CHECK})
    change = {"file_path": "cart.py", "old_string": "max", "new_string": "sum", "instruction": "Use sum"}
    with ScriptedModel(check, Call("replace", change), check, CLOSING, needs_tools=True) as model:
        env = agent_settings.gemini(repo, model.url)[1]
        options = ["--yolo", "--model", "gemini-2.5-pro", "--output-format", "stream-json", "--prompt", REQUEST]
        return start(repo, [program("gemini"), *options], env)


def openhands(repo, *turns, critic=False):
    check = Call("terminal", {"command": CHECK})
    change = {"command": "str_replace", "path": str(repo.path / "cart.py"), "old_str": "max", "new_str": "sum"}
    turns = turns or (check, Call("file_editor", change), check, Call("finish", {"message": CLOSING}))
    with ScriptedModel(*turns, needs_tools=True) as model:
        script = Path(__file__).with_name("openhands_session.py")
        command = [program("python"), "-P", script, f"{model.url}/v1", REQUEST, *["critic"] * critic]
        return start(repo, command, {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENHANDS_SUPPRESS_BANNER": "1"})


def mini_swe_agent(repo):
    check, edit = Call("bash", {"command": CHECK}), Call("bash", {"command": "sed -i s/max/sum/ cart.py"})
    submit = Call("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})
    with ScriptedModel(check, edit, check, submit) as model:
        settings = ["-c", "mini.yaml", "-c", f"model.model_kwargs.api_base={model.url}/v1"]
        env = {"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors", "OPENAI_API_KEY": "unused"}
        command = [program("mini"), "-y", "--exit-immediately", "-m", "openai/m", "-t", REQUEST, *settings]
        return start(repo, command, env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"})
