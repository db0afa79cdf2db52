"""How to start each agent without a terminal, and where it keeps its transcript. A new one is a line in `PRESETS`."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gate.agents import output
from gate.agents.output import TurnAccount
from gate.agents.versions import installed_version
from gate.core.errors import UsageError
from gate.core.words import suggest
from gate.system.environment import home_of


@dataclass(frozen=True)
class Turn:
    prompt: str
    folder: Path
    """Outside the checkout, and the same for every turn of one conversation."""
    session: str | None
    """The conversation to resume."""
    model: str | None
    extra: tuple[str, ...]
    budget: float | None
    """The dollars that are left."""

    @property
    def prompt_file(self) -> Path:
        return self.folder / "prompt.txt"

    @property
    def transcript(self) -> Path:
        """For an agent that can be told where to write it."""
        return self.folder / "transcript"


@dataclass(frozen=True)
class Preset:
    command: Callable[[Turn], list[str]]
    read_line: Callable[[str, TurnAccount], None]
    transcript: Callable[[Turn, TurnAccount], Path | None] = lambda turn, _: turn.transcript
    finish: Callable[[Turn, TurnAccount], None] = lambda *_: None
    """Reads what the agent wrote to a file instead of printing."""
    env: Callable[[Turn], dict[str, str]] = field(default=lambda _: {})


def _option(name: str, value: object) -> list[str]:
    return [] if value is None else [name, str(value)]


def _first(folder: Path, pattern: str) -> Path | None:
    return next(folder.glob(pattern), None)


def _claude_code(turn: Turn) -> list[str]:
    fixed = ["--print", "--verbose", "--output-format", "stream-json", "--permission-mode", "bypassPermissions"]
    chosen = [*_option("--model", turn.model), *_option("--resume", turn.session)]
    return ["claude", *fixed, *chosen, *_option("--max-budget-usd", turn.budget), *turn.extra, "--", turn.prompt]


def _codex(turn: Turn) -> list[str]:
    sandbox = [] if any("sandbox" in word or word == "-s" for word in turn.extra) else ["--sandbox", "workspace-write"]
    options = ["--json", *sandbox, *_option("--model", turn.model), *turn.extra]
    return ["codex", "exec", *options, *_option("resume", turn.session), "--", turn.prompt]


def _opencode(turn: Turn) -> list[str]:
    chosen = [*_option("--model", turn.model), *_option("--session", turn.session), *turn.extra]
    version = installed_version("opencode")
    if version and version.major >= 2 and not any(word.startswith(("--server", "--standalone")) for word in chosen):
        # Or a background service does the work, which the time limit cannot stop and our variables do not reach.
        chosen.append("--standalone")
    return ["opencode", "run", "--format", "json", "--auto", *chosen, "--", turn.prompt]


def _aider(turn: Turn) -> list[str]:
    # By default it commits with --no-verify, edits .gitignore and opens links.
    off = "auto-commits dirty-commits gitignore analytics check-update show-model-warnings show-release-notes"
    off += " detect-urls pretty stream fancy-input"
    files = ["--chat-history-file", str(turn.transcript), "--input-history-file", str(turn.folder / "input")]
    resume = ["--restore-chat-history"] if turn.session else []
    options = [*(f"--no-{name}" for name in off.split()), *files, *resume, *_option("--model", turn.model)]
    return ["aider", "--yes-always", *options, *turn.extra, "--message-file", str(turn.prompt_file)]


def _openhands(turn: Turn) -> list[str]:
    from_variables = ["--override-with-envs"] if turn.model or "LLM_MODEL" in os.environ else []
    options = [*from_variables, *_option("--resume", turn.session), *turn.extra]
    return ["openhands", "--headless", "--json", *options, "--file", str(turn.prompt_file)]


def _openhands_folder(_: Turn, account: TurnAccount) -> Path | None:
    conversations = home_of("OPENHANDS_CONVERSATIONS_DIR", ".openhands/conversations")
    return conversations / account.session.replace("-", "") if account.session else None


def _mini_swe_agent(turn: Turn) -> list[str]:
    options = [*_option("--model", turn.model), *_option("--cost-limit", turn.budget), *turn.extra]
    return ["mini", "--yolo", "--exit-immediately", "--output", str(turn.transcript), *options, "--task", turn.prompt]


PRESETS: dict[str, Preset] = {
    "aider": Preset(_aider, output.aider),
    "claude-code": Preset(
        _claude_code,
        output.claude_code,
        lambda _, account: _first(home_of("CLAUDE_CONFIG_DIR", ".claude"), f"projects/*/{account.session}.jsonl"),
    ),
    "codex": Preset(
        _codex,
        output.codex,
        lambda _, account: _first(home_of("CODEX_HOME", ".codex"), f"sessions/*/*/*/rollout-*{account.session}.jsonl"),
    ),
    "mini-swe-agent": Preset(
        _mini_swe_agent,
        output.plain,
        finish=lambda turn, account: output.mini_swe_agent(turn.transcript, account),
        # Or it starts a questionnaire, and crashes on a model with no price.
        env=lambda _: {"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors"},
    ),
    "opencode": Preset(
        _opencode,
        output.opencode,
        lambda *_: _first(home_of("XDG_DATA_HOME", ".local/share"), "opencode/opencode*.db"),
    ),
    "openhands": Preset(
        _openhands,
        output.openhands,
        _openhands_folder,
        finish=lambda turn, account: output.openhands_state(_openhands_folder(turn, account), account),
        env=lambda turn: {"LLM_MODEL": turn.model} if turn.model else {},
    ),
}
_PLACEHOLDERS = ("{prompt}", "{prompt_file}")


def preset_for(name: str | None, command: str | None) -> Preset:
    if command is not None:
        return _own_command(command)
    if name is None:
        raise UsageError("No agent is named.", f"Pass --agent with one of {', '.join(PRESETS)}, or --command.")
    if name not in PRESETS:
        raise UsageError(f"There is no preset `{name}`.", f"{suggest(name, PRESETS)} For another, add --command.")
    return PRESETS[name]


def _own_command(template: str) -> Preset:
    """No shell runs it, so that the prompt stays one word of text."""
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise UsageError(f"--command cannot be read: {error}.", "Close its quotes.") from None
    if not words:
        raise UsageError("--command is empty.", "Name the agent's program.")
    if any("{prompt}" in word and word != "{prompt}" for word in words):
        raise UsageError("`{prompt}` must be a word of its own in --command.", "In a script, use `{prompt_file}`.")
    if not any(mark in word for word in words for mark in _PLACEHOLDERS):
        words.append("{prompt}")

    def command(turn: Turn) -> list[str]:
        places = {"prompt_file": turn.prompt_file, "transcript": turn.transcript, "model": turn.model or ""}
        filled = list(words)
        for name, value in places.items():
            filled = [word.replace(f"{{{name}}}", str(value)) for word in filled]
        return [*(turn.prompt if word == "{prompt}" else word for word in filled), *turn.extra]

    return Preset(command, output.own_command)
