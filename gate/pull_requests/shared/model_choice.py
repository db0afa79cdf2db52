"""Which model a bot calls, and within which limits. The environment and the policy fill in what is not given."""

import os
from collections.abc import Callable
from typing import NamedTuple

from gate.core.errors import UsageError
from gate.core.policy import BotPolicy
from gate.pull_requests.shared.limits import Limits
from gate.system.llm.budget import Budget
from gate.system.llm.catalogue import DEFAULT_MODEL
from gate.system.llm.client import Llm

# Long enough to think through the longest answer.
_SECONDS_A_CALL = 600
# In dollars for a million tokens: dearer than the usual models, so that a budget errs towards stopping early.
UNKNOWN_PRICE = 30.0


class ModelChoice(NamedTuple):
    name: str | None = None
    base_url: str | None = None
    no_model: bool = False
    price: float | None = None
    max_budget: float | None = None
    timeout_minutes: float | None = None
    max_iterations: int | None = None
    max_answer_tokens: int | None = None

    def llm(self, policy: BotPolicy, redact: Callable[[str], str]) -> Llm | None:
        """None unless a model, a base URL or a key is given."""
        name = self.name or _variable("LLM_MODEL")
        url = self.base_url or _variable("LLM_BASE_URL")
        key = _variable("LLM_API_KEY")
        if self.no_model or not (name or url or key):
            return None
        if url and not url.startswith(("http://", "https://")):
            raise UsageError("The model's base URL is not an address.", "Start it with https://.")
        return Llm(
            Budget(name or DEFAULT_MODEL, self.budget(policy), self.price, UNKNOWN_PRICE),
            redact=redact,
            url=url,
            key=key,
            timeout=_SECONDS_A_CALL,
            max_answer_tokens=self.max_answer_tokens or policy.max_answer_tokens,
        )

    def budget(self, policy: BotPolicy) -> float:
        return self.max_budget or policy.max_budget

    def limits(self, policy: BotPolicy) -> Limits:
        """Their clock starts now."""
        return Limits(self.timeout_minutes or policy.timeout_minutes, self.max_iterations or policy.max_iterations)


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None
