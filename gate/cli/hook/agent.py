"""What an agent's own hooks call. Agents block on status 2, and go on after any other failure."""

import io
import json
import os
import signal
import sys
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.agents import IN_LOOP
from gate.agents.hooks import DRY_CALL
from gate.agents.hooks.variables import restore_variables
from gate.core.errors import GateError
from gate.core.text import load_json

if TYPE_CHECKING:
    from gate.agents.hooks.stop import Session

_BLOCKS = 2
_LONGEST_INPUT = 16 << 20


def answer(hook: str, agent: str, deadline: int) -> int:
    event: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        event = dict(load_json(sys.stdin.buffer.read(_LONGEST_INPUT)))
    if event.get(DRY_CALL) is True:
        return _dry_call(hook, event, agent)
    if "cursor_version" in event:  # Cursor also runs Claude Code's hooks, and reads their answers in its own way.
        agent = "cursor"
    if hook == "agent-tool":
        return _before_command(event, agent)
    restore_variables()
    if not os.environ.get(IN_LOOP) and event.get("status") not in ("aborted", "error"):
        if hook == "agent-stop":
            return _at_stop(event, agent, deadline)
        with suppress(GateError, OSError):  # Status 2 here would throw the person's prompt away.
            _session(event, agent).begin_turn(str(event.get("prompt") or event.get("message") or ""))
    if agent == "cursor":
        print(json.dumps({"continue": True} if hook == "agent-start" else {}))
    return 0


def _dry_call(hook: str, event: dict[str, Any], agent: str) -> int:
    """Loads the shell parser or finds the repository, as the hook would. It writes nothing and runs no check."""
    if hook == "agent-tool":
        from gate.agents.hooks.bypasses import why_refused

        why_refused("git status")
    else:
        _session(event, agent)
    print(json.dumps({DRY_CALL: hook}))
    return 0


def _before_command(event: dict[str, Any], agent: str) -> int:
    from gate.agents.hooks.bypasses import why_refused

    given = event.get("tool_input")
    command = given.get("command") or given.get("cmd") if isinstance(given, dict) else event.get("command")
    if isinstance(command, list):
        import shlex

        command = shlex.join(map(str, command))
    reason = why_refused(command) if isinstance(command, str) else None
    if reason is None:
        if agent == "cursor":
            # Cursor takes no output for bad JSON. `permission` is optional, and "allow" could skip its approvals.
            print("{}")
        return 0
    text = f"verify-gate refuses this command: {reason}. Fix what the gate reports, or say what blocks you."
    if agent == "cursor":
        print(json.dumps({"permission": "deny", "agent_message": text, "user_message": text}))
    print(text, file=sys.stderr)
    return _BLOCKS


def _at_stop(event: dict[str, Any], agent: str, deadline: int) -> int:
    from gate.agents.hooks.stop import Answer, transcript_of

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(deadline)
    transcript = transcript_of(agent, event.get("transcript_path"), _session_name(event))
    model = event.get("model") if isinstance(event.get("model"), str) else None
    stop = f"{event['generation_id']} {event.get('loop_count')}" if event.get("generation_id") else ""
    try:
        with redirect_stderr(io.StringIO()):  # Progress would reach the agent as part of the reason.
            result = _session(event, agent).end_turn(transcript, model, stop)
    except (GateError, OSError, KeyboardInterrupt) as error:
        # With no count of our own, only the agent's flag keeps this from going on for ever.
        is_first = event.get("stop_hook_active") is False or event.get("loop_count") == 0
        result = Answer(is_first, f"verify-gate could not verify this change: {error}")
    finally:
        signal.alarm(0)
    if agent == "cursor":
        print(json.dumps({"followup_message": result.text} if result.sends_back else {}))
        if result.text and not result.sends_back:  # Its answer has no field for the person. This reaches its log.
            print(result.text, file=sys.stderr)
    elif result.sends_back:
        print(result.text, file=sys.stderr)
        return _BLOCKS
    elif result.text:
        print(json.dumps({"systemMessage": result.text}))
    return 0


def _session(event: dict[str, Any], agent: str) -> "Session":
    from gate.agents.hooks.stop import Session
    from gate.system.git import Repository

    roots = event.get("workspace_roots")
    named = [event.get("cwd"), event.get("working_dir"), *(roots if isinstance(roots, list) else ())]
    # The agent's shell may have wandered out of the project.
    for folder in (*named, os.environ.get("CLAUDE_PROJECT_DIR")):
        with suppress(GateError):
            if isinstance(folder, str) and os.path.isdir(folder):
                return Session(Repository.find(Path(folder).absolute()), agent, _session_name(event))
    return Session(Repository.find(Path.cwd()), agent, _session_name(event))


def _session_name(event: dict[str, Any]) -> str:
    return str(event.get("session_id") or event.get("conversation_id") or "")
