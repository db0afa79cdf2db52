"""Harbor's Agent Trajectory Interchange Format, and near relatives that say `tool_name` for `function_name`."""

from collections.abc import Iterable

from gate.core.nested import dig
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_records, as_text


def recognises(record: Record) -> bool:
    return any(step.get("source") in ("user", "agent") for step in as_records(record.get("steps")))


def read(records: Iterable[Record], builder: Builder) -> None:
    for record in records:
        for step in as_records(record.get("steps")):
            if step.get("is_copied_context"):
                continue
            if step.get("source") == "user":
                builder.say("request", as_text(step.get("message")))
            elif step.get("source") == "agent":
                builder.end_turn()
                builder.think(as_text(step.get("reasoning_content")))
                builder.say("message", as_text(step.get("message")))
                for call in as_records(step.get("tool_calls")):
                    name = call.get("function_name") or call.get("tool_name")
                    builder.call(call.get("tool_call_id"), name, call.get("arguments"))
            for result in as_records(dig(step, "observation", "results")):
                builder.answer(result.get("source_call_id"), as_text(result.get("content")))
