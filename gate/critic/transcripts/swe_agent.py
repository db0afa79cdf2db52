"""SWE-agent's `.traj` files. Its tools are shell commands with arguments of their own, and there are no exit codes."""

import shlex
from collections.abc import Iterable

from gate.core.regex import regex
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_records, as_text, parse
from gate.critic.transcripts.tools import Call, describe_call

_VIEWERS = {"open", "goto", "scroll_up", "scroll_down", "search_file", "search_dir", "find_file", "filemap"}
_REFUSALS = ("Your proposed edit has introduced", "No replacement was performed", "Your edit was not applied")
# The default templates wrap each observation in these.
_PROMPT = regex(
    r"\n?\(Open file: (?P<file>.*)\)\n\(Current directory: (?P<folder>.*)\)\n"
    r"(?:\(Interactive session: .*\)\n)?bash-\$\s*\Z"
)
_LONGEST_PROMPT = 2_000
_NO_OUTPUT = "Your command ran successfully and did not produce any output."
_START = "start"


def recognises(record: Record) -> bool:
    if any("action" in step and "observation" in step for step in as_records(record.get("trajectory"))):
        return True
    is_another_format = not {"messages", "steps", "role"}.isdisjoint(record)
    history = as_records(record.get("history"))
    return not is_another_format and any("role" in item and ("agent" in item or "action" in item) for item in history)


def read(records: Iterable[Record], builder: Builder) -> None:
    """A `history` is what the model was shown. It counts only in a file whose `trajectory` has no steps."""
    history = _History(builder)
    builder.is_new(_START)
    open_file, has_begun = "", False
    for record in records:
        for step in as_records(record.get("trajectory")):
            if not has_begun:
                builder.rewind(_START)  # A large file arrives in parts, and its history may have come first.
                builder.folder = ""
                prompt = step.get("query") or step.get("messages") or record.get("history")
                builder.say("request", _request(as_records(prompt)))
                has_begun = True
            raw_state = step.get("state")
            state = as_record(parse(raw_state) if isinstance(raw_state, str) else raw_state)
            open_file = as_text(state.get("open_file")) or open_file
            builder.folder = builder.folder or as_text(state.get("working_dir"))
            builder.say("message", as_text(step.get("thought")))
            if action := as_text(step.get("action")).strip():
                builder.expect(None, _calls(action, open_file))
                _answer(builder, as_text(step.get("observation")))
        if not has_begun:
            for message in as_records(record.get("history")):
                history.add(message)


class _History:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._request = ""
        self._open_file = ""
        self._has_begun = False

    def add(self, message: Record) -> None:
        if message.get("is_demo"):
            return
        if message.get("role") == "assistant":
            self._add_reply(message)
        elif message.get("role") in ("user", "tool"):
            self._add_observation(as_text(message.get("content")))

    def _add_reply(self, message: Record) -> None:
        if not self._has_begun:
            self._builder.say("request", self._request)
            self._has_begun = True
        self._builder.end_turn()
        self._builder.say("message", as_text(message.get("thought", message.get("content"))))
        if action := as_text(message.get("action")).strip():
            self._builder.expect(None, _calls(action, self._open_file))

    def _add_observation(self, text: str) -> None:
        output = text
        if prompt := _PROMPT.search(text, max(0, len(text) - _LONGEST_PROMPT)):
            output = text[: prompt.start()]
            self._open_file = prompt["file"]
            self._builder.folder = self._builder.folder or prompt["folder"]
        if self._has_begun:
            output = output.removeprefix("OBSERVATION:\n")
            _answer(self._builder, "" if output.strip() == _NO_OUTPUT else output)
        else:
            self._request = text


def _answer(builder: Builder, output: str) -> None:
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
