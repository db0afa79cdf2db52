"""Gemini CLI's session: a log to replay, or the single document of earlier versions. Also its `stream-json` output."""

from collections.abc import Iterable

from gate.core.nested import dig
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_records, as_text


def recognises(record: Record) -> bool:
    is_stream = record.get("type") == "init" and "session_id" in record
    return is_stream or "projectHash" in record or any(message.get("type") == "gemini" for message in _messages(record))


def read(records: Iterable[Record], builder: Builder) -> None:
    reply = ""
    for record in records:
        kind = record.get("type")
        if kind == "message" and record.get("role") == "assistant":
            reply += as_text(record.get("content"))  # The stream gives a reply in fragments.
            continue
        builder.say("message", reply)
        reply = ""
        if "$rewindTo" in record:
            builder.rewind(as_text(record["$rewindTo"]))
        elif kind == "message":
            builder.say("request", as_text(record.get("content")))
        elif kind == "tool_use":
            builder.call(record.get("tool_id"), record.get("tool_name"), record.get("parameters"))
        elif kind == "tool_result":
            output = as_text(record.get("output") or dig(record, "error", "message"))
            builder.answer(record.get("tool_id"), output, record.get("status") == "error" or None)
        else:
            for message in _messages(record):
                _add_message(builder, message)
    builder.say("message", reply)


def _messages(record: Record) -> list[Record]:
    return as_records(record.get("messages") or dig(record, "$set", "messages")) or [record]


def _add_message(builder: Builder, message: Record) -> None:
    """A message is written again whenever it grows, so only what is new in it is added."""
    if message.get("type") not in ("user", "gemini"):
        return
    name, text = as_text(message.get("id")), as_text(message.get("content"))
    builder.is_new(name)
    for thought in as_records(message.get("thoughts")):
        if builder.is_new(f"{name} {thought}"):
            builder.think(as_text(thought.get("description")))
    if text.strip() and not text.startswith("<session_context>") and (not name or builder.is_new(f"{name} text")):
        builder.say("request" if message["type"] == "user" else "message", text)
    for position, call in enumerate(as_records(message.get("toolCalls"))):
        call_id = as_text(call.get("id")) or f"{name} {position}"
        if builder.is_new(f"call {call_id}"):
            builder.call(call_id, call.get("name"), call.get("args"))
        if call.get("status") in ("success", "error", "cancelled") or call.get("result"):
            responses = [dig(part, "functionResponse", "response") for part in as_records(call.get("result"))]
            output = "\n".join(as_text(dig(response, "output") or dig(response, "error")) for response in responses)
            # A shell's answer has an `Exit Code:` line only when that is not zero.
            builder.answer(call_id, output, call.get("status") in ("error", "cancelled"))
