"""Claude Code's session files, and what it prints with `--output-format stream-json`."""

from collections.abc import Iterable

from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.trajectory import StepKind
from gate.critic.transcripts.blocks import add_content
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import Record, as_record, as_text

# Text in such a line is neither the user's request nor the agent's answer. A sub-agent's edits and runs still count.
_ASIDES = ("isMeta", "isCompactSummary", "isSidechain", "parent_tool_use_id")
_NOT_TYPED = regex(r"<(?:local-command-|system-reminder>|task-notification>)|\[Request interrupted")


def recognises(record: Record) -> bool:
    return record.get("type") in ("user", "assistant") and "content" in as_record(record.get("message"))


def read(records: Iterable[Record], builder: Builder) -> None:
    for record in filter(recognises, records):
        uuid = as_text(record.get("uuid"))
        if uuid and not builder.is_new(uuid):  # a resumed session may repeat earlier lines
            continue
        builder.folder = builder.folder or as_text(record.get("cwd"))
        content = dig(record, "message", "content")
        speech: StepKind = "request" if record["type"] == "user" else "message"
        last_text = as_text(content[-1:] if isinstance(content, list) else content)
        aside = any(record.get(flag) for flag in _ASIDES) or (speech == "request" and _NOT_TYPED.match(last_text))
        add_content(builder, content, None if aside else speech)
