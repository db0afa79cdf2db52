"""Answers and tool calls from any language model, through litellm, with retries, a time limit and a cost cap."""

import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gate.core.errors import CannotVerify, LimitReached
from gate.core.text import load_json
from gate.system.files import write_atomically

Answer = TypeVar("Answer")
Message = dict[str, Any]

DEFAULT_MAX_COST = 1.0
SPENDING_VARIABLE = "VERIFY_GATE_SPENDING_FILE"
"""Names a file that always holds the most that may have been spent, for whoever may kill this process."""
# Fewer than real tokenizers manage, so that the estimate errs on the dear side.
_BYTES_PER_TOKEN = 2.5
_PASSING_STATUSES = (408, 409, 429)
_IMPORTING = threading.Lock()


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


class Reply(NamedTuple):
    message: Message
    """As it goes back into the conversation."""
    calls: tuple[ToolCall, ...]


def pause_before(attempt: int) -> float:
    return min(0.25 * 2.0**attempt, 8) if attempt else 0


@dataclass
class Llm:
    model: str
    _: KW_ONLY
    redact: Callable[[str], str]
    """Applied to all that is sent, and to the provider's error messages."""
    url: str | None = None
    key: str | None = None
    """None leaves it to litellm, which reads the provider's usual variable."""
    timeout: float = 120
    retries: int = 2
    max_cost: float | None = None
    """In dollars, over this object's life. None is `DEFAULT_MAX_COST`, or no cap for a model with no known price."""
    price: float | None = None
    """In dollars for a million tokens, in place of litellm's own table."""
    assumed_price: float | None = None
    """For a model with no known price, which would otherwise be refused under a cap."""
    answer_tokens: int = 4096
    spent: float = 0.0
    _reserved: float = 0.0
    _is_price_assumed: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def price_notice(self) -> str | None:
        if not self._is_price_assumed:
            return None
        counted = f"${self.assumed_price:g} for a million tokens"
        return f"The price of {self.model} is not known, so the budget counted {counted}. --price sets it."

    def ask(self, instructions: str, data: str, schema: Mapping[str, object], read: Callable[[Any], Answer]) -> Answer:
        """`read` turns the JSON into the result. If it raises, the answer was malformed, and is asked for again."""

        def read_json(message: Any) -> Answer:
            text = message.content
            return read(load_json(text[text.index("{") : text.rindex("}") + 1]))

        # The schema is in the prompt too, since not every provider can enforce one.
        instructions = f"{instructions}\n\nAnswer with JSON alone, in this schema: {json.dumps(schema)}"
        texts = {"system": instructions, "user": data}
        messages = [{"role": role, "content": self.redact(text)} for role, text in texts.items()]
        shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": True}}
        with redirect_stdout(sys.stderr):
            return self._complete(messages, {"response_format": shape}, read_json, lambda: self.timeout)

    def converse(
        self, messages: Sequence[Message], tools: Sequence[Mapping[str, Any]], seconds_left: Callable[[], float]
    ) -> Reply:
        """The next turn. The caller redacts each message, once. Safe to call from several threads."""
        if "claude" in self.model:  # Anthropic caches a conversation only up to a mark.
            messages = [*messages[:-1], messages[-1] | {"cache_control": {"type": "ephemeral"}}]
        return self._complete(messages, {"tools": list(tools)}, _reply, seconds_left)

    def _complete(
        self,
        messages: Sequence[Message],
        options: Mapping[str, Any],
        read: Callable[[Any], Answer],
        seconds_left: Callable[[], float],
    ) -> Answer:
        litellm = load_litellm()
        # A file name that is not UTF-8 leaves characters that no provider takes.
        sent = json.dumps([messages, options], ensure_ascii=False).encode(errors="replace")
        prompt_tokens = len(sent) / _BYTES_PER_TOKEN
        messages, options = load_json(sent)
        for attempt in range(self.retries + 1):
            time.sleep(min(pause_before(attempt), seconds_left()))
            timeout = min(self.timeout, seconds_left())
            reserved, cost = self._reserve(prompt_tokens), 0.0
            try:
                response = litellm.completion(
                    model=self.model,
                    messages=messages,
                    api_base=self.url,
                    api_key=self.key,
                    timeout=timeout,
                    max_tokens=self.answer_tokens,
                    max_retries=0,
                    drop_params=True,
                    **options,
                )
                cost = self._cost_of(getattr(response, "usage", None), prompt_tokens)
            except Exception as error:  # litellm passes on whatever a provider's library raises.
                said = self.redact(str(error).replace(self.key or "\0", "[REDACTED]"))
                problem = said.strip().partition("\n")[0][:300]
                status = getattr(error, "status_code", None)
                if isinstance(status, int) and status < 500 and status not in _PASSING_STATUSES:
                    break
                continue
            finally:
                with self._lock:
                    self._reserved -= reserved
                    self.spent += cost
            try:
                return read(response.choices[0].message)
            except (ValueError, TypeError, LookupError, AttributeError):
                problem = "its answer is not the JSON that was asked for"
        seconds_left()
        raise CannotVerify(
            f"The model {self.model} failed: {problem.rstrip('.')}.", "Check the model's name, its address and its key."
        )

    def _reserve(self, prompt_tokens: float) -> float:
        """Before the call, and for its longest possible answer."""
        worst = self._cost(prompt_tokens, self.answer_tokens)
        if worst is None and self.max_cost is not None:
            raise CannotVerify(
                f"The price of {self.model} is not known, so its cost cannot be capped.",
                "Set `price`, in dollars for a million tokens.",
            )
        cap = DEFAULT_MAX_COST if self.max_cost is None else self.max_cost
        with self._lock:
            if worst is not None and self.spent + self._reserved + worst > cap:
                raise LimitReached(
                    f"The next call could cost ${worst:.4f}, and ${self.spent:.4f} of the cap of ${cap:g} is spent.",
                    "Raise the limit on cost, or choose a cheaper model.",
                )
            self._reserved += worst or 0
            if file := os.environ.get(SPENDING_VARIABLE):
                write_atomically(Path(file), str(self.spent + self._reserved).encode(), durable=False)
        return worst or 0

    def _cost_of(self, usage: Any, estimated_in: float) -> float:
        used_in = getattr(usage, "prompt_tokens", 0) or estimated_in
        used_out = getattr(usage, "completion_tokens", 0) or self.answer_tokens
        cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", 0) or 0
        stored = getattr(usage, "cache_creation_input_tokens", 0) or 0
        return self._cost(max(used_in - cached - stored, 0), used_out, cached, stored) or 0

    def _cost(self, tokens_in: float, tokens_out: float, cached: float = 0, stored: float = 0) -> float | None:
        flat = self.price
        if flat is None:
            for name in (self.model, self.model.partition("/")[2], self.model.rpartition("/")[2]):
                prices = load_litellm().model_cost.get(name, {})
                if (plain := prices.get("input_cost_per_token")) is not None:
                    return float(
                        plain * tokens_in
                        + (prices.get("output_cost_per_token") or 0) * tokens_out
                        + (prices.get("cache_read_input_token_cost") or plain) * cached
                        + (prices.get("cache_creation_input_token_cost") or plain) * stored
                    )
            flat, self._is_price_assumed = self.assumed_price, self.assumed_price is not None
        return None if flat is None else flat * (tokens_in + tokens_out + cached + stored) / 1e6


def _reply(answer: Any) -> Reply:
    asked = answer.tool_calls or []
    calls = tuple(ToolCall(call.id, call.function.name or "", call.function.arguments) for call in asked)
    message: Message = {"role": "assistant", "content": answer.content or (None if calls else "(nothing)")}
    if calls:
        message["tool_calls"] = [call.model_dump(exclude_none=True) for call in asked]
        for call in message["tool_calls"]:
            try:
                dict(load_json(call["function"]["arguments"]))
            except (ValueError, TypeError, KeyError):  # Cut short. Providers refuse to take it back.
                call["function"]["arguments"] = "{}"
    if thinking := getattr(answer, "thinking_blocks", None):
        message["thinking_blocks"] = thinking
    return Reply(message, calls)


def load_in_background() -> None:
    """The import takes seconds, which git and the linters can use."""

    def load() -> None:
        gc.disable()  # The import makes many objects that stay, and collecting meanwhile adds two fifths to it.
        try:
            with suppress(CannotVerify):  # The first call reports it.
                load_litellm()
        finally:
            gc.freeze()
            gc.enable()

    threading.Thread(target=load, daemon=True).start()


def load_litellm() -> Any:
    with _IMPORTING:
        return _import_litellm()


@cache
def _import_litellm() -> Any:
    # Left alone, litellm downloads its price table on import, and loads any .env file that it finds.
    settings = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}
    added = {name: value for name, value in settings.items() if name not in os.environ}
    os.environ.update(added)
    try:
        litellm: Any = import_module("litellm")
    except ImportError as error:
        raise CannotVerify("litellm is not installed.", "Install verify-gate with its extra `llm`.") from error
    finally:
        for name in added:  # The project's tests inherit this environment.
            del os.environ[name]
    litellm.suppress_debug_info = True
    litellm.telemetry = False
    return litellm
