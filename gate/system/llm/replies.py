"""A model's turn, in the form in which its provider takes it back."""

from typing import Any, NamedTuple

from gate.core.text import load_json

Message = dict[str, Any]


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


class Reply(NamedTuple):
    message: Message
    """As it goes back into the conversation."""
    calls: tuple[ToolCall, ...]


def read_reply(answer: Any) -> Reply:
    asked = answer.tool_calls or []
    calls = tuple(ToolCall(call.id, call.function.name or "", call.function.arguments) for call in asked)
    message: Message = {"role": "assistant", "content": answer.content or (None if calls else "(nothing)")}
    if calls:
        message["tool_calls"] = [call.model_dump(exclude_none=True) for call in asked]
        for call in message["tool_calls"]:
            try:
                dict(load_json(call["function"]["arguments"]))
            except (ValueError, TypeError, KeyError):  # Providers refuse to take broken arguments back.
                call["function"]["arguments"] = "{}"
    return Reply(message | _reasoning(answer), calls)


def _reasoning(answer: Any) -> Message:
    """Providers that think between tool calls demand their thoughts back, each in its own field."""
    extras = getattr(answer, "provider_specific_fields", None) or {}
    if blocks := getattr(answer, "thinking_blocks", None):
        return {"thinking_blocks": blocks}
    if details := extras.get("reasoning_details"):
        return {"reasoning_details": details}
    # litellm copies `reasoning` to `reasoning_content`, which the providers that send the first do not take.
    text = getattr(answer, "reasoning_content", None)
    return {"reasoning_content": text} if text is not None and "reasoning" not in extras else {}


def drop_signed_thinking(messages: list[Message]) -> None:
    """For after an edit. Claude's signature covers all that came before it, and a stale one is refused."""
    for message in messages:
        message.pop("thinking_blocks", None)
        details = message.pop("reasoning_details", ())
        kept = [detail for detail in details if not str(detail.get("format")).startswith("anthropic")]
        if kept:
            message["reasoning_details"] = kept
