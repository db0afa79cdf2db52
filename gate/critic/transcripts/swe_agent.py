"""SWE-agent's `.traj` files. Its tools are shell commands with arguments of their own, and there are no exit codes."""

import shlex
from collections.abc import Iterable

from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_records, as_text, parse
from gate.critic.transcripts.tools import Call, describe_call

_VIEWERS = {"open", "goto", "scroll_up", "scroll_down", "search_file", "search_dir", "find_file", "filemap"}
_REFUSALS = ("Your proposed edit has introduced", "No replacement was performed", "Your edit was not applied")


def recognises(record: Record) -> bool:
    return any("action" in step and "observation" in step for step in as_records(record.get("trajectory")))


def read(records: Iterable[Record], builder: Builder) -> None:
    open_file, has_begun = "", False
    for record in records:
        for step in as_records(record.get("trajectory")):
            if not has_begun:
                prompt = step.get("query") or step.get("messages") or record.get("history")
                builder.say("request", _request(as_records(prompt)))
                has_begun = True
            raw_state = step.get("state")
            state = as_record(parse(raw_state) if isinstance(raw_state, str) else raw_state)
            open_file = as_text(state.get("open_file")) or open_file
            builder.folder = builder.folder or as_text(state.get("working_dir"))
            builder.say("message", as_text(step.get("thought")))
            if action := as_text(step.get("action")).strip():
                output = as_text(step.get("observation"))
                builder.expect(None, _calls(action, open_file))
                builder.answer(None, output, output.lstrip().startswith(_REFUSALS) or None)


def _request(prompt: list[Record]) -> str:
    """The last user message before the agent's first: any earlier one is a demonstration."""
    request = ""
    for message in prompt:
        if message.get("role") == "assistant" and not message.get("is_demo"):
            break
        if message.get("role") == "user":
            request = as_text(message.get("content"))
    return request


def _calls(action: str, open_file: str) -> list[Call]:
    first_line, _, body = action.partition("\n")
    program, _, rest = first_line.partition(" ")
    if program == "submit":
        return [Call("finish", "")]
    if program in _VIEWERS:
        return [Call("tool", program, rest.strip("'\" "))]
    if program == "create":
        return [Call("edit", rest.strip("'\" "))]
    if program not in ("edit", "insert", "str_replace_editor"):
        return [Call("command", action)]
    if "end_of_edit" in body:
        return [Call("edit", open_file, added=body.rpartition("end_of_edit")[0])]
    try:
        words = [*shlex.split(action)[1:], "", ""]
    except ValueError:
        words = [*action.split()[1:], "", ""]
    if program == "str_replace_editor":
        options = {name.removeprefix("--"): value for name, value in zip(words[2::2], words[3::2], strict=False)}
        return describe_call(program, {**options, "command": words[0], "path": words[1]})
    removed, added = words[:2] if program == "edit" else ("", words[0])
    return [Call("edit", open_file, removed=removed, added=added)]
