"""What calls to a model cost, and the cap on them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify, LimitReached
from gate.system.files import write_atomically
from gate.system.llm.catalogue import listed_name
from gate.system.llm.loading import load_litellm

DEFAULT_MAX_COST = 1.0
SPENDING_VARIABLE = "VERIFY_GATE_SPENDING_FILE"
"""Names a file that always holds the most that may have been spent, for whoever may kill this process."""
# Up to this many calls run at once, and each must find room for its longest answer.
_CALLS_AT_ONCE = 4


@dataclass
class Budget:
    model: str
    max_cost: float | None = None
    """In dollars, over this object's life. None is `DEFAULT_MAX_COST`, or no cap for a model with no known price."""
    price: float | None = None
    """In dollars for a million tokens, in place of litellm's own table."""
    assumed_price: float | None = None
    """For a model with no known price, which would otherwise be refused under a cap."""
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

    @property
    def _cap(self) -> float:
        return DEFAULT_MAX_COST if self.max_cost is None else self.max_cost

    def easily_affords(self, prompt_tokens: int, answer_tokens: int) -> bool:
        worst = self._cost(_usage(prompt_tokens, answer_tokens)) or 0
        return worst * _CALLS_AT_ONCE <= self._cap - self.spent

    @contextmanager
    def reserving(self, prompt_tokens: int, answer_tokens: int) -> Iterator[None]:
        """Around a call, for its longest possible answer."""
        worst = self._cost(_usage(prompt_tokens, answer_tokens))
        if worst is None and self.max_cost is not None:
            raise CannotVerify(
                f"The price of {self.model} is not known, so its cost cannot be capped.",
                "Set `price`, in dollars for a million tokens.",
            )
        with self._lock:
            if worst is not None and self.spent + self._reserved + worst > self._cap:
                raise LimitReached(
                    f"The next call could cost ${worst:.4f}, "
                    f"and ${self.spent:.4f} of the cap of ${self._cap:g} is spent.",
                    "Raise the limit on cost, or choose a cheaper model.",
                )
            self._reserved += worst or 0
            if file := os.environ.get(SPENDING_VARIABLE):
                write_atomically(Path(file), str(self.spent + self._reserved).encode(), durable=False)
        try:
            yield
        finally:
            with self._lock:
                self._reserved -= worst or 0

    def charge(self, usage: Any, estimated_prompt: int, estimated_answer: int) -> None:
        """The estimates stand in where the server reports no usage."""
        if not getattr(usage, "prompt_tokens", 0):
            usage = _usage(estimated_prompt, estimated_answer)
        cost = self._cost(usage) or 0
        with self._lock:
            self.spent += cost

    def _cost(self, usage: Any) -> float | None:
        price = self.price
        if price is None:
            if (listed := _listed_cost(self.model, usage)) is not None:
                return listed
            price = self.assumed_price
            self._is_price_assumed = price is not None
        return None if price is None else float(price * (usage.prompt_tokens + usage.completion_tokens) / 1e6)


def _usage(prompt_tokens: int, answer_tokens: int) -> Any:
    total = prompt_tokens + answer_tokens
    return load_litellm().Usage(prompt_tokens=prompt_tokens, completion_tokens=answer_tokens, total_tokens=total)


def _listed_cost(model: str, usage: Any) -> float | None:
    """litellm knows the prices of cached tokens and of long prompts."""
    litellm = load_litellm()
    name = listed_name(model, litellm.model_cost)
    entry = litellm.model_cost.get(name, {})
    if "input_cost_per_token" not in entry and "tiered_pricing" not in entry:
        return None
    prompt_cost, answer_cost = litellm.cost_per_token(
        model=name,
        custom_llm_provider=entry["litellm_provider"],
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        usage_object=usage,
    )
    return float(prompt_cost + answer_cost)
