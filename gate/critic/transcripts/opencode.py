"""OpenCode's sessions: what `opencode export` and `opencode run --format json` print, and the rows of its database."""

from collections.abc import Iterable

from gate.core.nested import dig
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_records, as_text


def recognises(record: Record) -> bool:
    if as_text(dig(record, "info", "id")).startswith("ses_") or ("sessionID" in record and "part" in record):
        return True
    return any("parts" in message and dig(message, "info", "role") for message in as_records(record.get("messages")))


def read(records: Iterable[Record], builder: Builder) -> None:
    for record in records:
        builder.folder = builder.folder or as_text(dig(record, "info", "directory"))
        _add_part(builder, "assistant", as_record(record.get("part")))
        for message in as_records(record.get("messages")):
            if dig(message, "info", "summary") is True:  # A compaction, not a reply.
                continue
            # Version 2 has the role in `type`, a reply's parts in `content`, and a request in `text`.
            role = dig(message, "info", "role") or message.get("type")
            parts = as_records(message.get("parts") or message.get("content"))
            for part in parts or [{"type": "text", "text": message.get("text")}]:
                _add_part(builder, role, part)


def _add_part(builder: Builder, role: object, part: Record) -> None:
    kind = part.get("type")
    if kind == "text" and role in ("user", "assistant") and not part.get("synthetic"):
        builder.say("request" if role == "user" else "message", as_text(part.get("text")))
    elif kind == "reasoning":
        builder.think(as_text(part.get("text")))
    elif kind == "tool":
        state, call_id = as_record(part.get("state")), part.get("callID") or part.get("id")
        builder.call(call_id, part.get("tool") or part.get("name"), state.get("input"))
        if state.get("status") in ("completed", "error"):
            error = dig(state, "error", "message") or state.get("error")
            code = dig(state, "metadata" if "metadata" in state else "structured", "exit")
            output = as_text(state.get("output") or state.get("content") or error)
            builder.answer(call_id, output, state["status"] == "error" or None, code)
