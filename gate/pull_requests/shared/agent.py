"""A model that calls tools until one of them ends its work."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.core.words import ends, suggest
from gate.pull_requests.shared.limits import Limits
from gate.system.llm.client import CutOff, Llm
from gate.system.llm.replies import Message, ToolCall, drop_signed_thinking

MAX_RESULT = 30_000
_MAX_CONVERSATION = 400_000
_MAX_IDLE_TURNS = 3
_LAST_TURNS = 3
_TURNS_OF_GRACE = 10
_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


class Refused(Exception):
    """A tool's answer to a call that it cannot take. The model reads it, and goes on."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Mapping[str, Any]]
    """A JSON schema for each. Their types and enums are checked, and the rest is up to `run`."""
    run: Callable[..., str]
    """Takes the parameters by name."""
    optional: tuple[str, ...] = ()
    is_final: bool = False
    """A call that is not refused ends the work."""

    def declaration(self) -> dict[str, Any]:
        required = [name for name in self.parameters if name not in self.optional]
        schema = {"type": "object", "properties": dict(self.parameters), "required": required}
        return {
            "type": "function",
            "function": {"name": self.name, "description": self.description, "parameters": schema},
        }

    def call(self, arguments: object) -> str:
        return self.run(**checked(arguments, self.parameters, self.optional))


def checked(arguments: object, parameters: Mapping[str, Mapping[str, Any]], optional: Sequence[str]) -> dict[str, Any]:
    if not isinstance(arguments, dict):
        raise Refused("A JSON object is needed.")
    given = {name: value for name, value in arguments.items() if name in parameters and value is not None}
    for name, schema in parameters.items():
        if name not in given:
            if name not in optional:
                raise Refused(f"`{name}` is missing.")
        elif not isinstance(given[name], _JSON_TYPES[schema["type"]]):
            raise Refused(f"`{name}` must be of type {schema['type']}.")
        elif "enum" in schema and given[name] not in schema["enum"]:
            raise Refused(f"`{name}` must be one of: {', '.join(schema['enum'])}.")
    return given


def text_parameter(description: str, *choices: str) -> dict[str, Any]:
    return {"type": "string", "description": description} | ({"enum": list(choices)} if choices else {})


def number_parameter(description: str) -> dict[str, Any]:
    return {"type": "integer", "description": description}


def as_data(label: str, text: str) -> str:
    """Untrusted text for a prompt, between marks that it cannot guess, and so cannot close."""
    mark = f"data-{os.urandom(4).hex()}"
    return f"<{mark} what={json.dumps(label)}>\n{text}\n</{mark}>"


def work(
    llm: Llm, limits: Limits, instructions: str, task: str, tools: Sequence[Tool], hurry_after: int = 10**9
) -> None:
    """Returns once a final tool is called. Raises `LimitReached`, or `CannotVerify` when the model fails."""
    by_name = {tool.name: tool for tool in tools}
    declarations = [tool.declaration() for tool in tools]
    finals = " or ".join(f"`{tool.name}`" for tool in tools if tool.is_final)
    messages: list[Message] = [
        {"role": "system", "content": llm.redact(instructions)},
        {"role": "user", "content": llm.redact(task)},
    ]
    idle_turns = 0
    was_cut_off = False
    while idle_turns < _MAX_IDLE_TURNS and hurry_after > -_TURNS_OF_GRACE:
        limits.count_iteration()
        hurry_after -= 1
        is_late = hurry_after < 0 or limits.iterations_left() < _LAST_TURNS
        if is_late and messages[-1]["role"] == "tool":
            messages[-1]["content"] += f"\n\n(Few turns are left. Call {finals} now.)"
        try:
            reply = llm.converse(messages, declarations, limits.seconds_left)
        except CutOff:
            if was_cut_off:
                raise
            was_cut_off = True
            messages.append({"role": "user", "content": "Your answer was too long, and is lost. Give a shorter one."})
            continue
        messages.append(reply.message)
        idle_turns = 0 if reply.calls else idle_turns + 1
        if not reply.calls:
            messages.append({"role": "user", "content": f"Only tool calls count. When you are done, call {finals}."})
        results, is_done = _run_calls(by_name, reply.calls, llm.redact)
        if is_done:
            return
        messages += results
        _forget_old_results(messages)
    raise CannotVerify(f"The model {llm.model} stopped without calling {finals}.", "Use a model that can call tools.")


def _run_calls(
    tools: Mapping[str, Tool], calls: Sequence[ToolCall], redact: Callable[[str], str]
) -> tuple[list[Message], bool]:
    """One turn's results, and whether a final tool has ended the work."""
    results: list[Message] = []
    is_done = was_refused = False
    for call in calls:
        is_final = call.name in tools and tools[call.name].is_final
        try:
            if is_final and was_refused:
                raise Refused("Another call of this turn was refused. Correct it, or call this one again.")
            result = _call(tools, call)
            is_done = is_done or is_final
        except Refused as refusal:
            result = f"Refused: {refusal}"
            was_refused = True
        content = ends(redact(result), MAX_RESULT) or "(nothing)"
        results.append({"role": "tool", "tool_call_id": call.id, "content": content})
    return results, is_done


def _call(tools: Mapping[str, Tool], call: ToolCall) -> str:
    if call.name not in tools:
        raise Refused(f"There is no such tool. {suggest(call.name, tools)}")
    try:
        arguments = load_json(call.arguments or "{}")
    except ValueError:
        raise Refused("The arguments are not JSON.") from None
    return tools[call.name].call(arguments)


def _forget_old_results(messages: list[Message]) -> None:
    """Half at a time, since each edit of the past voids the provider's cache."""
    size = sum(len(message["content"] or "") for message in messages)
    if size > _MAX_CONVERSATION:
        for message in messages[:-4]:
            if message["role"] == "tool" and size > _MAX_CONVERSATION // 2:
                size -= len(message["content"])
                message["content"] = "(Dropped to save room. Call the tool again if you need it.)"
        drop_signed_thinking(messages)
