"""Proof that installed hooks answer. Each is started as its agent would start it, and told to do nothing."""

import json
import os
import subprocess
from pathlib import Path

from gate.agents.hooks import DRY_CALL
from gate.agents.hooks.dialects import DIALECTS
from gate.agents.hooks.settings import hook_commands
from gate.core.errors import CannotVerify
from gate.core.policy import Policy
from gate.core.text import decode

_PATIENCE_SECONDS = 30


def require_answers(root: Path, agent: str, policy: Policy) -> None:
    commands = hook_commands(agent, policy)
    # A gate too old to know dry calls would take this one for real. It is found out at the hook that has no effect.
    for hook in sorted(commands, key=lambda name: name != "agent-tool"):
        if fault := _fault(root, hook, commands[hook]):
            raise CannotVerify(
                f"The hook {hook} in {DIALECTS[agent].file} does not answer, so {agent} is not gated: {fault}",
                "Install verify-gate so that `python -EP -m gate` starts it, as pipx or a virtualenv does. "
                f"Then run `verify-gate install --agent {agent}`.",
            )


def _fault(root: Path, hook: str, command: str) -> str | None:
    event = json.dumps({DRY_CALL: True, "cwd": str(root)}).encode()
    env = os.environ | {"CLAUDE_PROJECT_DIR": str(root)}
    try:
        done = subprocess.run(
            command, shell=True, cwd=root, env=env, input=event, capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"it was still running after {_PATIENCE_SECONDS} s."
    if done.returncode == 0 and decode(done.stdout).strip() == json.dumps({DRY_CALL: hook}):
        return None
    said = decode(done.stderr + done.stdout).strip()[-300:]
    return f"it exited with status {done.returncode}, and printed {repr(said) if said else 'nothing'}."
