"""Anthropic's content blocks, which Claude Code and plain message lists share."""

from gate.core.trajectory import StepKind
from gate.critic.transcripts.builder import Builder
from gate.critic.transcripts.records import as_records, as_text


def add_content(builder: Builder, content: object, speech: StepKind | None) -> None:
    """Add the calls and answers, and the text as steps of the kind `speech`, if there is one."""
    if speech and isinstance(content, str):
        builder.say(speech, content)
    for block in as_records(content):
        if block.get("type") == "tool_use":
            builder.call(block.get("id"), block.get("name"), block.get("input"))
        elif block.get("type") == "tool_result":
            builder.answer(block.get("tool_use_id"), as_text(block.get("content")), block.get("is_error") is True)
        elif block.get("type") == "thinking":
            builder.think(as_text(block.get("thinking")))
        elif speech:
            builder.say(speech, as_text(block.get("text")))
