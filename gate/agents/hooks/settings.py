"""Adding the gate to an agent's hook settings, and taking it out. Whatever else is there stays."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from gate.agents.hooks.dialects import DIALECTS
from gate.agents.hooks.variables import requested_variables
from gate.core.errors import UsageError
from gate.core.policy import Policy
from gate.core.text import decode, load_json
from gate.system.files import write_atomically
from gate.system.templates import template

_OURS = re.compile(r" -m gate hook ")
# Teams commit these files, so the command names no path: it asks the clone's git settings, and then PATH.
# -E and -P keep anything in the checkout from standing in for the gate's code.
# With no gate, the agent is sent back once. Status 2 at any other time would leave it unable to work or to stop.
_LAUNCHER = (
    "python=$(git -C {project} config --local verify-gate.python 2>/dev/null); "
    'if [ -x "$python" ]; then exec "$python" -EP -m gate hook "$@"; fi; '
    'if command -v verify-gate >/dev/null; then exec verify-gate hook "$@"; fi; '
    'echo "verify-gate is not installed, so nothing was verified. A person must install it." >&2; '
    'grep -q "stop_hook_active.: *false" && exit 2; exit 1'
)
_QUICK_SECONDS = 60
# The hook gives its own answer this long before the agent would give up on it and go on.
_MARGIN_SECONDS = 60
Json = dict[str, Any]


def install_hooks(root: Path, agent: str, policy: Policy) -> Path:
    file = root / DIALECTS[agent].file
    if agent == "opencode":
        write_atomically(file, _plugin(policy))
        return file
    settings = _read(file)
    hooks = _without_ours(settings, agent, file)
    for hook, event in DIALECTS[agent].events.items():
        hooks.setdefault(_spelling(event, hooks, agent), []).append(_entry(agent, hook, policy))
    if agent == "cursor":
        settings.setdefault("version", 1)
    _write(file, settings)
    return file


def uninstall_hooks(root: Path, agent: str) -> Path | None:
    file = root / DIALECTS[agent].file
    if not file.exists():
        return None
    if agent != "opencode":
        settings = _read(file)
        if not _OURS.search(json.dumps(settings)):
            return None
        if not _without_ours(settings, agent, file):
            settings.pop("hooks", None)
        if settings.keys() - {"version"}:
            _write(file, settings)
            return file
    file.unlink()
    return file


def has_hooks(root: Path, agent: str) -> bool:
    """Whether any version of the gate installed them."""
    file = root / DIALECTS[agent].file
    return file.is_file() and (agent == "opencode" or bool(_OURS.search(decode(file.read_bytes()))))


def are_current(root: Path, agent: str, policy: Policy) -> bool:
    """Whether the hooks are what `install_hooks` would write now."""
    file = root / DIALECTS[agent].file
    if agent == "opencode":
        return file.read_bytes() == _plugin(policy)
    settings = _read(file)
    hooks = settings.get("hooks", settings)
    if not isinstance(hooks, dict):
        return False
    for hook, event in DIALECTS[agent].events.items():
        entries, wanted = hooks.get(_spelling(event, hooks, agent)), _entry(agent, hook, policy)
        if not isinstance(entries, list) or not any(_holds(entry, wanted) for entry in entries):
            return False
    return True


def hook_commands(agent: str, policy: Policy) -> dict[str, str]:
    """The shell command of each hook that the agent has."""
    dialect = DIALECTS[agent]
    launcher = shlex.quote(_LAUNCHER.format(project=dialect.project_folder))
    commands = {hook: f"sh -c {launcher} verify-gate {hook} --agent {agent}" for hook in dialect.events}
    if "agent-stop" in commands:
        commands["agent-stop"] += f" --deadline {_longest_run(policy)}"
    return commands


def _plugin(policy: Policy) -> bytes:
    command = hook_commands("opencode", policy)["agent-tool"]
    return template("opencode/plugin.js").replace("@COMMAND@", json.dumps(command)).encode()


def _holds(entry: object, wanted: Json) -> bool:
    """The user may have put commands of their own beside ours."""
    if not isinstance(entry, dict) or not isinstance(entry.get("hooks"), list) or "hooks" not in wanted:
        return entry == wanted
    return entry.get("matcher") == wanted.get("matcher") and wanted["hooks"][0] in entry["hooks"]


def _entry(agent: str, hook: str, policy: Policy) -> Json:
    dialect = DIALECTS[agent]
    seconds = _longest_run(policy) + _MARGIN_SECONDS if hook == "agent-stop" else _QUICK_SECONDS
    entry: Json = {"command": hook_commands(agent, policy)[hook], "timeout": seconds * dialect.ticks_a_second}
    if agent == "gemini-cli" and hook == "agent-stop":
        entry["env"] = requested_variables()
    if agent == "cursor":
        return entry | ({"loop_limit": policy.loop.attempts} if hook == "agent-stop" else {})
    matcher = {"matcher": dialect.shell_tool} if hook == "agent-tool" else {}
    return matcher | {"hooks": [{"type": "command", **entry}]}


def _longest_run(policy: Policy) -> int:
    """Each suite runs once, and `integrity` may take as long again."""
    suites = 2 * policy.tests.timeout * max(1, len(policy.tests.suites))
    return int(suites + sum(command.timeout for command in policy.commands.values()) + policy.mutation.budget)


def _spelling(event: str, hooks: Json, agent: str) -> str:
    """OpenHands takes snake_case too, and refuses a file that has both."""
    snake = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    return snake if agent == "openhands" and snake in hooks else event


def _without_ours(settings: Json, agent: str, file: Path) -> Json:
    """The table of events, which belongs to `settings`."""
    is_bare = agent == "openhands" and settings and "hooks" not in settings
    hooks = settings if is_bare else settings.setdefault("hooks", {})
    if not isinstance(hooks, dict):
        raise UsageError(f"`hooks` in {file} is not an object.", "Correct it; nothing was changed.")
    for event in {_spelling(event, hooks, agent) for event in DIALECTS[agent].events.values()} & hooks.keys():
        if not isinstance(hooks[event], list):
            raise UsageError(f"`hooks.{event}` in {file} is not a list.", "Correct it; nothing was changed.")
        hooks[event] = [entry for entry in hooks[event] if not _drop_ours(entry)]
        if not hooks[event]:
            del hooks[event]
    return hooks


def _drop_ours(entry: object) -> bool:
    """Whether nothing is left of the entry. The user may have put commands of their own beside ours."""
    if not isinstance(entry, dict):
        return False
    if isinstance(inner := entry.get("hooks"), list) and inner:
        entry["hooks"] = [hook for hook in inner if not _drop_ours(hook)]
        return not entry["hooks"]
    return bool(_OURS.search(str(entry.get("command"))))


def _read(file: Path) -> Json:
    content = file.read_bytes() if file.exists() else b""
    try:
        settings = load_json(content) if decode(content).strip() else {}
    except ValueError as error:
        next_step = "Correct it, and take out any comments, which a rewrite would lose. Nothing was changed."
        raise UsageError(f"{file} is not valid JSON: {error}.", next_step) from None
    if not isinstance(settings, dict):
        raise UsageError(f"{file} does not hold a JSON object.", "Correct it; nothing was changed.")
    return settings


def _write(file: Path, settings: Json) -> None:
    content = json.dumps(settings, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
    write_atomically(file.resolve(), content, mode=file.stat().st_mode if file.exists() else 0o666)
