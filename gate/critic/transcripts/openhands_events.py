"""The event array that OpenHands 0.x saved."""

from collections.abc import Iterable

from gate.core.nested import dig
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_text

_BOOKKEEPING = ("system", "recall", "change_agent_state", "condensation", "null")


def recognises(record: Record) -> bool:
    return record.get("source") in ("user", "agent") and isinstance(record.get("action"), str) and "args" in record


def read(records: Iterable[Record], builder: Builder) -> None:
    for event in records:
        action, arguments = event.get("action"), as_record(event.get("args"))
        if "observation" in event and event.get("cause") is not None:
            code = dig(event, "extras", "metadata", "exit_code")
            code = dig(event, "extras", "exit_code") if code is None else code
            output = as_text(event.get("content")) + as_text(dig(event, "extras", "metadata", "suffix"))
            builder.answer(ascii(event["cause"]), output, event["observation"] == "error" or None, code)
        elif action == "message":
            builder.say("request" if event.get("source") == "user" else "message", as_text(arguments.get("content")))
        elif event.get("source") == "agent" and action and action not in _BOOKKEEPING:
            if action != "think":
                builder.say("message", as_text(arguments.get("thought")))
                arguments = {name: value for name, value in arguments.items() if name != "thought"}
            builder.call(ascii(event.get("id")), action, arguments)
