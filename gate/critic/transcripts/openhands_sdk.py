"""The OpenHands SDK's events: a conversation's folder, or the same events as a list."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.core.nested import dig
from gate.core.regex import regex
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Damage, Record, as_text, open_text, parse, read_records

_KINDS = ("SystemPromptEvent", "MessageEvent", "ActionEvent", "ObservationEvent")
_EVENT_FILE = regex(r"event-(\d+)-(.*)\.json")
_STATE_CHARACTERS = 8 << 20


def recognises(record: Record) -> bool:
    return record.get("kind") in _KINDS


def read(records: Iterable[Record], builder: Builder) -> None:
    """An event's `critic_result` is another critic's opinion, and is never read."""
    for event in records:
        kind, call_id = event.get("kind"), event.get("tool_call_id")
        builder.folder = builder.folder or as_text(event.get("working_dir"))
        if kind == "MessageEvent" and event.get("source") in ("user", "agent"):
            builder.think(as_text(dig(event, "llm_message", "reasoning_content")))
            text = as_text(dig(event, "llm_message", "content"))
            builder.say("request" if event["source"] == "user" else "message", text)
        elif kind == "ActionEvent":
            builder.think(as_text(event.get("reasoning_content")))
            builder.say("message", as_text(event.get("thought")))
            builder.call(call_id, event.get("tool_name"), event.get("action") or dig(event, "tool_call", "arguments"))
        elif kind == "ObservationEvent":
            output = as_text(dig(event, "observation", "content") or dig(event, "observation", "output"))
            flagged = dig(event, "observation", "is_error") is True
            builder.answer(call_id, output, flagged or None, dig(event, "observation", "exit_code"))
        elif kind in ("AgentErrorEvent", "UserRejectObservation"):
            builder.answer(call_id, as_text(event.get("error") or event.get("rejection_reason")), True)


def event_files(folder: Path) -> list[Path]:
    """Of a conversation's folder or its `events`, in order."""
    events = folder / "events" if (folder / "events").is_dir() else folder
    numbered = ((int(found[1]), file) for file in events.iterdir() if (found := _EVENT_FILE.fullmatch(file.name)))
    return [file for _, file in sorted(numbered)]


def folder_records(files: list[Path]) -> Iterator[Record]:
    """Only the branch that the conversation is on."""
    state = _load(files[0].parent.parent / "base_state.json")
    yield {"kind": "SystemPromptEvent", "working_dir": dig(state, "workspace", "working_dir")}
    ids = {name[2]: index for index, file in enumerate(files) if (name := _EVENT_FILE.fullmatch(file.name))}
    at = ids.get(as_text(dig(state, "leaf_event_id")), len(files) - 1)
    parents = [ids.get(as_text(dig(_load(file), "parent_id")), index - 1) for index, file in enumerate(files)]
    branch = []
    while at >= 0:
        branch.append(files[at])
        at = min(parents[at], at - 1)
    for file in reversed(branch):
        if _load(file) is None:
            yield Damage(file.name)
        else:
            yield from read_records(file)
    if files[-1] not in branch and _load(files[-1]) is None:
        yield Damage(files[-1].name)


def _load(file: Path) -> object:
    if not file.is_file():
        return None
    with open_text(file) as text:
        content = text.read(_STATE_CHARACTERS)
    return parse(content) if len(content) < _STATE_CHARACTERS else {}
