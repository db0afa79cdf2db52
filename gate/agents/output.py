"""What an agent prints about a turn. It is untrusted, and whatever has an unknown shape is passed over."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.agents.versions import Version, version_in
from gate.core.nested import dig
from gate.core.text import decode, load_json
from gate.core.words import HEADING_MARK

_LONGEST_TEXT = 20_000
_CLAUDE_CODE_RESUMES_COST = Version(2, 1, 277)
_AIDER_USAGE = re.compile(r"Tokens: ([\d.]+)(k?) sent,.*?([\d.]+)(k?) received\.(?: Cost: \$([\d.]+) message)?")


@dataclass
class TurnAccount:
    session: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    """Zero where the agent knows no price."""
    tokens_are_cumulative: bool = False
    cost_is_cumulative: bool = False
    """Whether a resumed conversation reports these since its start, and not for this turn."""
    last_words: str = ""
    error: str = ""
    hit_its_limit: bool = False

    def spend(self, input_tokens: object = 0, output_tokens: object = 0, cost: object = 0) -> None:
        self.input_tokens += int(_amount(input_tokens))
        self.output_tokens += int(_amount(output_tokens))
        self.cost += _amount(cost)

    def name_session(self, session: object) -> None:
        """It goes into a command line and a path."""
        if isinstance(session, str) and re.fullmatch(r"\w[\w-]{0,99}", session, re.ASCII):
            self.session = session

    def say(self, text: object) -> None:
        if isinstance(text, str) and text.strip():
            self.last_words = text


def plain(line: str, account: TurnAccount) -> None:
    if line.startswith(HEADING_MARK.strip()):
        return
    text = f"{account.last_words}{line}\n"
    # Cut at a line's end, so that no half of a secret escapes redaction.
    account.last_words = text if len(text) < _LONGEST_TEXT else text[-_LONGEST_TEXT // 2 :].partition("\n")[2]


def own_command(line: str, account: TurnAccount) -> None:
    if isinstance(usage := dig(_event(line), "usage"), dict):
        account.spend(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("cost"))
    else:
        plain(line, account)


def claude_code(line: str, account: TurnAccount) -> None:
    event = _event(line)
    account.name_session(event.get("session_id"))
    if version := version_in(event.get("claude_code_version")):
        account.cost_is_cumulative = version >= _CLAUDE_CODE_RESUMES_COST
    if event.get("type") == "result":
        for kind in ("input", "cache_creation_input", "cache_read_input"):
            account.spend(dig(event, "usage", f"{kind}_tokens"))
        account.spend(0, dig(event, "usage", "output_tokens"))
        # One process may give several results, each with the cost so far.
        account.cost = max(account.cost, _amount(event.get("total_cost_usd")))
        account.say(event.get("result"))
        account.hit_its_limit = str(event.get("subtype")).startswith("error_max")
        if event.get("is_error") and not account.hit_its_limit:
            account.error = str(event.get("result") or event.get("subtype"))


def codex(line: str, account: TurnAccount) -> None:
    event = _event(line)
    account.name_session(event.get("thread_id"))
    if event.get("type") == "turn.completed":
        account.tokens_are_cumulative = True
        account.spend(dig(event, "usage", "input_tokens"), dig(event, "usage", "output_tokens"))
    elif event.get("type") == "turn.failed":
        account.error = str(dig(event, "error", "message"))
    elif dig(event, "item", "type") == "agent_message":
        account.say(dig(event, "item", "text"))


def opencode(line: str, account: TurnAccount) -> None:
    event = _event(line)
    account.name_session(event.get("sessionID"))
    if event.get("type") == "step_finish":
        tokens = dig(event, "part", "tokens")
        account.spend(dig(tokens, "input"), dig(tokens, "output"), dig(event, "part", "cost"))
        account.spend(dig(tokens, "cache", "read"), dig(tokens, "reasoning"))
        account.spend(dig(tokens, "cache", "write"))
    elif event.get("type") == "text":
        account.say(dig(event, "part", "text"))
    elif event.get("type") == "error":
        account.error = str(dig(event, "error", "data", "message") or dig(event, "error", "name"))


def aider(line: str, account: TurnAccount) -> None:
    account.session = "history"  # Its chat history file is the conversation.
    if usage := _AIDER_USAGE.match(line):
        with suppress(ValueError):
            sent, received = (float(usage[at]) * (1000 if usage[at + 1] else 1) for at in (1, 3))
            account.spend(sent, received, float(usage[5] or 0))
        account.error = ""
    elif line.startswith("litellm."):  # It exits with 0 all the same.
        account.error = line
    else:
        plain(line, account)


def openhands(line: str, account: TurnAccount) -> None:
    if found := re.search(r"Conversation ID: ([0-9a-f-]{32,36})", line):
        account.name_session(found[1])
    event = _event(line)
    if event.get("kind") == "ConversationErrorEvent":
        account.error = str(event.get("detail"))
    elif event.get("source") == "agent":
        blocks = dig(event, "llm_message", "content")
        account.say(
            dig(event, "action", "message") or (blocks and isinstance(blocks, list) and dig(blocks[-1], "text"))
        )


def openhands_state(conversation: Path | None, account: TurnAccount) -> None:
    account.tokens_are_cumulative = account.cost_is_cumulative = True
    metrics = dig(_file(conversation / "base_state.json"), "stats", "usage_to_metrics") if conversation else None
    for entry in metrics.values() if isinstance(metrics, dict) else ():
        tokens = dig(entry, "accumulated_token_usage")
        account.spend(dig(tokens, "prompt_tokens"), dig(tokens, "completion_tokens"), dig(entry, "accumulated_cost"))


def mini_swe_agent(transcript: Path, account: TurnAccount) -> None:
    data = _file(transcript)
    account.spend(cost=dig(data, "info", "model_stats", "instance_cost"))
    account.hit_its_limit = dig(data, "info", "exit_status") == "LimitsExceeded"
    messages = data.get("messages")
    for message in messages if isinstance(messages, list) else ():
        usage = dig(message, "extra", "response", "usage")
        account.spend(dig(usage, "prompt_tokens"), dig(usage, "completion_tokens"))
        if dig(message, "role") == "assistant":
            account.say(dig(message, "content"))
    account.say(dig(data, "info", "submission"))


def _event(line: str) -> dict[str, Any]:
    with suppress(ValueError):
        if line.lstrip().startswith("{"):
            return dict(load_json(line))
    return {}


def _file(path: Path) -> dict[str, Any]:
    try:
        return _event(decode(path.read_bytes()))
    except OSError:
        return {}


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 1e15 and math.isfinite(value) else 0
