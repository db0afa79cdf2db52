"""Who gives an opinion: a model with our read-only tools, or an agent that speaks ACP."""

from dataclasses import dataclass
from typing import Protocol

from gate.pull_requests.shared.agent import Tool, work
from gate.pull_requests.shared.limits import Limits
from gate.pull_requests.shared.reading import CodeReader
from gate.system.llm.client import Llm

_TURNS = 30


class Reviewer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def cost(self) -> float: ...

    @property
    def notice(self) -> str | None: ...

    def ask(self, instructions: str, task: str, form: Tool) -> None:
        """A fresh conversation, which ends when `form` takes an answer. Raises `CannotVerify`."""


@dataclass
class ModelReviewer:
    llm: Llm
    limits: Limits
    reader: CodeReader

    @property
    def name(self) -> str:
        return self.llm.model

    @property
    def cost(self) -> float:
        return self.llm.budget.spent

    @property
    def notice(self) -> str | None:
        return self.llm.budget.price_notice

    def ask(self, instructions: str, task: str, form: Tool) -> None:
        work(self.llm, self.limits, instructions, task, [*self.reader.tools(), form], hurry_after=_TURNS)
