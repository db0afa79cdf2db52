"""mini-swe-agent's trajectory: OpenAI messages under a header. Version 1 fences commands, version 2 calls a tool."""

from gate.core.nested import dig
from gate.critic.transcripts.messages import read
from gate.critic.transcripts.records import Record, as_text

__all__ = ["read", "recognises"]


def recognises(record: Record) -> bool:
    return as_text(record.get("trajectory_format")).startswith("mini-swe") or bool(dig(record, "info", "mini_version"))
