"""Where each agent keeps its hooks, and what it calls their events."""

from typing import NamedTuple

from gate.core.errors import UsageError
from gate.core.words import suggest


class Dialect(NamedTuple):
    file: str
    events: dict[str, str]
    """The agent's name for each of our hooks."""
    shell_tool: str = ""
    """A pattern for the tools that run a command."""
    ticks_a_second: int = 1
    advice: str = ""
    project_folder: str = "."
    """In shell, for an agent whose hooks start wherever its own shell has wandered."""


def _events(start: str, tool: str, stop: str) -> dict[str, str]:
    return {"agent-start": start, "agent-tool": tool, "agent-stop": stop}


_USUAL = _events("UserPromptSubmit", "PreToolUse", "Stop")
_USE_THE_LOOP = "To send it back until the gate passes, use `verify-gate loop"
DIALECTS = {
    "claude-code": Dialect(
        ".claude/settings.json", _USUAL, "Bash|Monitor", project_folder='"${CLAUDE_PROJECT_DIR:-.}"'
    ),
    "codex": Dialect(
        ".codex/hooks.json", _USUAL, "Bash", advice="Codex skips them until you trust the project, and each in /hooks."
    ),
    "cursor": Dialect(
        ".cursor/hooks.json",
        _events("beforeSubmitPrompt", "beforeShellExecution", "stop"),
        advice=f"Cursor has no stop hook when it runs headless (--print). {_USE_THE_LOOP} --command`.",
    ),
    "gemini-cli": Dialect(
        ".gemini/settings.json", _events("BeforeAgent", "BeforeTool", "AfterAgent"), "run_shell_command", 1000
    ),
    "opencode": Dialect(
        ".opencode/plugins/verify-gate.js",
        {"agent-tool": "execute.before"},
        advice=f"OpenCode has no blocking stop hook, so only commands are guarded. {_USE_THE_LOOP}`.",
    ),
    "openhands": Dialect(
        ".openhands/hooks.json", _USUAL, "terminal", advice="With the SDK, pass `hook_config=HookConfig.load()`."
    ),
}
_ALIASES = {"claude": "claude-code", "gemini": "gemini-cli"}


def agent_with_hooks(name: str) -> str:
    name = _ALIASES.get(name.lower(), name.lower())
    if name in ("aider", "mini-swe-agent"):
        raise UsageError(f"{name} has no hooks.", f"Use `verify-gate loop --agent {name}`.")
    if name not in DIALECTS:
        raise UsageError(f"The gate has no hooks for `{name}`.", suggest(name, DIALECTS))
    return name
