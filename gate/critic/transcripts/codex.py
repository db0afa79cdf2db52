"""Codex CLI's rollout files, and the different events that `codex exec --json` prints."""

import shlex
from collections.abc import Iterable

from gate.core.nested import dig
from gate.core.regex import regex
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_records, as_text
from gate.critic.transcripts.tools import Call, describe_call, diff_edit

# Codex gives these to the model in the user's name.
_INJECTED = regex(r"\s*(?:<(?:environment_context|user_instructions|turn_aborted|skill|hook_prompt)|# AGENTS\.md)")
_SHELL_WRAPPER = regex(r"\S*sh -l?c ")


def recognises(record: Record) -> bool:
    if record.get("type") in ("session_meta", "response_item"):
        return isinstance(record.get("payload"), dict)
    return record.get("type") == "thread.started" or (record.get("type") == "item.completed" and "item" in record)


def read(records: Iterable[Record], builder: Builder) -> None:
    for record in records:
        kind, payload = record.get("type"), as_record(record.get("payload"))
        if kind == "session_meta":
            builder.folder = as_text(payload.get("cwd"))
        elif kind == "response_item":
            _response_item(builder, payload)
        elif kind == "event_msg" and payload.get("type") == "item_completed":
            _completed(builder, as_record(payload.get("item")))
        elif kind == "item.completed":
            item = as_record(record.get("item"))
            if item.get("type") == "agent_message":
                builder.say("message", as_text(item.get("text")))
            elif item.get("type") == "reasoning":
                builder.think(as_text(item.get("text")))
            _completed(builder, {**item, "id": None})  # These ids start again in each turn.


def _response_item(builder: Builder, item: Record) -> None:
    kind, call_id = item.get("type"), as_text(item.get("call_id"))
    if kind == "message" and item.get("role") == "assistant":
        builder.say("message", as_text(item.get("content")))
    elif kind == "message" and item.get("role") == "user":
        parts = (as_text(part.get("text")) for part in as_records(item.get("content")))
        builder.say("request", "\n".join(part for part in parts if not _INJECTED.match(part)))
    elif kind == "reasoning":
        builder.think(as_text(item.get("summary")))
    elif kind == "custom_tool_call" and item.get("name") == "exec":
        # A JavaScript program. The commands that it runs are reported as they complete.
        builder.expect(call_id, [Call("tool", "exec")], as_text(item.get("input")))
    elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
        builder.is_new(call_id)
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        builder.call(call_id, item.get("name") or "shell", arguments)
    elif kind in ("function_call_output", "custom_tool_call_output"):
        output = as_text(item.get("output")) or as_text(dig(item, "output", "content"))
        if "Process running with session ID" not in output[:200]:  # Its end is reported later.
            builder.answer(call_id, output)


def _completed(builder: Builder, item: Record) -> None:
    """The surest source of exit codes. The item may be the result of a call that was already seen."""
    kind, call_id = as_text(item.get("type")).replace("_", "").lower(), as_text(item.get("id"))
    if kind == "commandexecution":
        calls = describe_call("shell", {"command": _argument_vector(item.get("command"))})
    elif kind == "filechange":
        changes = item.get("changes")
        calls = [Call("edit", as_text(change.get("path"))) for change in as_records(changes)]
        for path, change in as_record(changes).items():
            content = as_text(dig(change, "content"))
            diff = as_text(dig(change, "unified_diff"))
            calls.append(diff_edit(path, diff) if diff else Call("edit", path, added=content))
    else:
        return
    if not call_id or builder.is_new(call_id):
        call_id = call_id or "latest"
        builder.expect(call_id, calls)
    output = as_text(item.get("aggregated_output") or item.get("stdout"))
    builder.answer(call_id, output, item.get("status") in ("failed", "declined"), item.get("exit_code"))


def _argument_vector(command: object) -> object:
    if isinstance(command, str) and _SHELL_WRAPPER.match(command):
        try:
            return shlex.split(command)
        except ValueError:
            return command
    return command
