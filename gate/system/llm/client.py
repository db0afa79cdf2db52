"""Calls to one model, with retries, a time limit and a cost cap."""

import json
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import KW_ONLY, dataclass
from datetime import date
from time import sleep
from typing import Any, TypeVar

from gate.core.errors import CannotVerify, LimitReached
from gate.core.regex import regex
from gate.core.text import load_json
from gate.system.llm.budget import Budget
from gate.system.llm.catalogue import listed_name, retirement
from gate.system.llm.loading import load_litellm
from gate.system.llm.replies import Message, Reply, read_reply
from gate.system.retries import OVERLOADED, Retries, is_busy, retry_after

Answer = TypeVar("Answer")

# A model's thinking counts against the limit on its answer.
_ROOMY_ANSWER = 32_768
_SHORTEST_ANSWER = 4096
# Fewer than real tokenizers manage, so that the estimate errs on the dear side.
_BYTES_PER_TOKEN = 2.5
_TIMED_OUT = 408
_ORDINARY_END = regex(r"(?:stop|end|eos|complete|finish|done|tool_|function_call)\w*")
_NO_ROOM_FOR_THE_ANSWER = ("max_tokens", "max_completion_tokens", "max_new_tokens", "context length")


class CutOff(LimitReached):
    """The answer reached its limit. None of it is used, since half a list of findings reads like a whole one."""


@dataclass
class Llm:
    budget: Budget
    _: KW_ONLY
    redact: Callable[[str], str]
    """Applied to all that is sent, and to the provider's error messages."""
    url: str | None = None
    key: str | None = None
    """None leaves it to litellm, which reads the provider's usual variable."""
    timeout: float = 120
    retries: int = 2
    max_answer_tokens: int | None = None
    """None is as many as the model and the budget leave room for."""
    _most_room: int = _ROOMY_ANSWER

    @property
    def model(self) -> str:
        return self.budget.model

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
            return self._complete(messages, {"response_format": shape}, read_json, lambda: math.inf)

    def converse(
        self, messages: Sequence[Message], tools: Sequence[Mapping[str, Any]], seconds_left: Callable[[], float]
    ) -> Reply:
        """The next turn. The caller redacts each message, once. Safe to call from several threads."""
        if "claude" in self.model:  # Anthropic caches a conversation only up to a mark.
            messages = [*messages[:-1], messages[-1] | {"cache_control": {"type": "ephemeral"}}]
        return self._complete(messages, {"tools": list(tools)}, read_reply, seconds_left)

    def _complete(
        self,
        messages: Sequence[Message],
        options: Mapping[str, Any],
        read: Callable[[Any], Answer],
        seconds_left: Callable[[], float],
    ) -> Answer:
        # A file name that is not UTF-8 leaves characters that no provider takes.
        sent = json.dumps({"messages": messages, **options}, ensure_ascii=False).encode(errors="replace")
        retries = Retries(self.retries)
        while True:
            answer_tokens = self._answer_tokens(_tokens_in(sent))
            try:
                message = self._call(sent, answer_tokens, min(self.timeout, seconds_left()))
            except _Failure as error:
                failure = error
            else:
                try:
                    return read(message)
                except (ValueError, TypeError, LookupError, AttributeError):
                    failure = _Failure("its answer is not the JSON that was asked for")

            if self._lowers_the_room(failure, answer_tokens):
                continue
            pause = None if failure.is_out_of_credit else retries.pause_after(failure.status, failure.headers)
            time_left = seconds_left()
            if pause is None or pause >= time_left:
                raise self._gave_up(failure)
            sleep(pause)

    def _call(self, sent: bytes, answer_tokens: int, timeout: float) -> Any:
        litellm = load_litellm()
        with self.budget.reserving(_tokens_in(sent), answer_tokens):
            try:
                response = litellm.completion(
                    model=self.model,
                    api_base=self.url,
                    api_key=self.key,
                    timeout=timeout,
                    max_tokens=answer_tokens,
                    # litellm's own retries know neither the time that is left, nor waits of over a minute.
                    max_retries=0,
                    drop_params=True,
                    **load_json(sent),
                )
                choice = response.choices[0]
            except Exception as error:  # litellm passes on whatever a provider's library raises.
                raise self._failure(error) from None
            answered = choice.message.model_dump_json().encode()
            self.budget.charge(getattr(response, "usage", None), _tokens_in(sent), _tokens_in(answered))
        self._require_whole(choice, answer_tokens)
        return choice.message

    def _require_whole(self, choice: Any, answer_tokens: int) -> None:
        # litellm reports a fault as a plain stop, and for Gemini any ending as a tool call if the answer holds one.
        own_reason = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
        reason = str(own_reason or "stop").lower()
        if choice.finish_reason == "length" or reason == "max_tokens":
            raise self._cut_off(answer_tokens)
        if choice.finish_reason == "content_filter":
            cause = f"The provider of {self.model} stopped its answer, with a refusal or a content filter."
            raise CannotVerify(cause, "Choose another model, or have a person look at this change.")
        if not _ORDINARY_END.fullmatch(reason):
            raise _Failure(self.redact(f"its answer broke off, for the reason `{reason}`"))

    def _answer_tokens(self, prompt_tokens: int) -> int:
        if self.max_answer_tokens:
            return self.max_answer_tokens
        table = load_litellm().model_cost
        entry = table.get(listed_name(self.model, table), {})
        tokens = min(self._most_room, entry.get("max_output_tokens") or _ROOMY_ANSWER)
        while tokens > _SHORTEST_ANSWER and not self.budget.easily_affords(prompt_tokens, tokens):
            tokens = max(tokens // 2, _SHORTEST_ANSWER)
        return tokens

    def _lowers_the_room(self, failure: "_Failure", answer_tokens: int) -> bool:
        """A server with a short context refuses a limit that does not fit in it, and litellm cannot know its size."""
        is_about_room = failure.status in (400, 422) and any(word in failure.said for word in _NO_ROOM_FOR_THE_ANSWER)
        if not is_about_room or self.max_answer_tokens or answer_tokens <= _SHORTEST_ANSWER:
            return False
        self._most_room = max(answer_tokens // 2, _SHORTEST_ANSWER)
        return True

    def _failure(self, error: Exception) -> "_Failure":
        said = self.redact(str(error).replace(self.key or "\0", "[REDACTED]"))
        status = getattr(error, "status_code", None)
        if status == 500 and "overloaded" in said.lower():  # litellm reports Anthropic's status as an ordinary fault.
            status = OVERLOADED
        headers = getattr(error, "litellm_response_headers", None)
        return _Failure(said, status if isinstance(status, int) else None, headers)

    def _cut_off(self, answer_tokens: int) -> CutOff:
        cause = (
            f"The answer of {self.model} was cut off, at its limit of {answer_tokens:,} tokens or its context's end."
        )
        next_step = "Raise `max_answer_tokens`, or --max-answer-tokens. Thinking counts against it."
        return CutOff(cause, next_step)

    def _gave_up(self, failure: "_Failure") -> CannotVerify:
        first_line = failure.said.strip().partition("\n")[0][:300].rstrip(".")
        cause = f"The model {self.model} failed: {first_line}."
        if is_busy(failure.status):
            if seconds := retry_after(failure.headers):
                cause += f" It asks for a wait of {seconds:.0f} s."
            return CannotVerify(cause, "Try again later, or raise the account's rate limit or credit.")
        if failure.status == _TIMED_OUT:
            return CannotVerify(cause, "Allow more time, lower `max_answer_tokens`, or choose a quicker model.")
        if retired := retirement(self.model, date.today()):
            cause += f" {retired}"
        return CannotVerify(cause, "Check the model's name, its address and its key.")


class _Failure(Exception):
    def __init__(self, said: str, status: int | None = None, headers: Mapping[str, str] | None = None) -> None:
        self.said = said
        self.status = status
        self.headers = headers or {}

    @property
    def is_out_of_credit(self) -> bool:
        """OpenAI reports this like a rate limit, but waiting does not help."""
        return "insufficient_quota" in self.said or "exceeded your current quota" in self.said


def _tokens_in(text: bytes) -> int:
    return math.ceil(len(text) / _BYTES_PER_TOKEN)
