"""Plain lists of OpenAI or Anthropic messages. The two differ only in how they carry tool calls."""

import re
from collections.abc import Iterable, Iterator

from gate.core.nested import dig
from gate.core.regex import regex
from gate.critic.transcripts.blocks import add_content
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_records, as_text
from gate.critic.transcripts.tools import Call, is_submission

_SHELL_FENCE = regex(r"^```(?:bash|sh|shell|mswea_bash_command)[ \t]*\r?\n", re.MULTILINE)
# How harnesses without tool calls begin their answer to a fenced command.
_HARNESS_REPLY = regex(r"\s*(?:<returncode>|Observation:|Exit code|The last command <command>)", re.IGNORECASE)
_FORMAT_ERROR = regex(r"\s*(?:Please always provide EXACTLY ONE action|Tool call error:|Format error:)")


def recognises(record: Record) -> bool:
    return any(message.get("role") in ("user", "assistant") for message in _messages([record]))


def read(records: Iterable[Record], builder: Builder) -> None:
    held = ""  # A reply with a fenced command. Only the answer shows that it was run, rather than suggested.
    for message in _messages(records):
        role, content = message.get("role"), message.get("content")
        text = as_text(content)
        words, command = _split_reply(held)
        was_run = role in ("user", "exit") and command and (_HARNESS_REPLY.match(text) or is_submission(command))
        builder.say("message", words if was_run else held)
        held = ""
        if was_run:
            builder.call(None, "bash", {"command": command})
            builder.answer(None, text)
        elif role == "assistant":
            builder.end_turn()
            held = _add_reply(builder, message)
        elif role in ("tool", "function"):
            builder.answer(message.get("tool_call_id"), text, exit_code=dig(message, "extra", "returncode"))
        elif role == "user" and _FORMAT_ERROR.match(text):
            builder.add(Call("tool", "malformed reply"), "malformed reply", text, failed=True)
        elif role == "user":
            add_content(builder, content, "request")
    builder.say("message", held)


def _messages(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        yield from as_records(record["messages"]) if "messages" in record else [record]


def _split_reply(text: str) -> tuple[str, str]:
    fence = _SHELL_FENCE.search(text)
    return (text[: fence.start()], text[fence.end() :].rpartition("```")[0]) if fence else (text, "")


def _add_reply(builder: Builder, message: Record) -> str:
    """Add what the agent said and called. A reply with a fenced command is returned instead."""
    content = message.get("content")
    calls = as_records(message.get("tool_calls")) or as_records([message.get("function_call")])
    raw = next(iter(as_records(dig(message, "extra", "response", "choices"))), {})
    reasoning = message.get("reasoning_content") or message.get("reasoning") or dig(raw, "message", "reasoning")
    builder.think(as_text(reasoning))
    text = as_text(content)
    uses_tools = calls or any(block.get("type") == "tool_use" for block in as_records(content))
    if not uses_tools and _SHELL_FENCE.search(text):
        return text
    add_content(builder, content, "message")
    for call in calls:
        function = as_record(call.get("function")) or call
        builder.call(call.get("id"), function.get("name"), function.get("arguments"))
    return ""
