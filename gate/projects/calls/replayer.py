"""What an ecosystem supplies so that its calls can be recorded, varied and replayed."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from gate.projects.calls.values import Call, Group, Plain, Value

if TYPE_CHECKING:
    from gate.projects.layout import Layout
    from gate.projects.results import Selection, SuiteRun
    from gate.projects.sandboxed import SandboxedTree
    from gate.system.sandbox.base import Process


class Parameter(NamedTuple):
    name: str
    is_optional: bool = False
    is_named: bool = False
    """It is passed by name."""
    samples: tuple[Value, ...] = ()
    """Values that suit its type hint and its default."""


class Definition(NamedTuple):
    """A function, a method, or a value at the top of a file or a class."""

    path: str
    name: str
    """Such as `Cart.total`."""
    lines: range
    code: str
    """The same for definitions that differ only in layout and comments."""
    mentions: frozenset[str]
    constants: tuple[Plain, ...]
    parameters: tuple[Parameter, ...] | None = None
    """None for a value. The receiver is not among them."""
    is_public: bool = True
    is_implicit: bool = False
    """It runs without being named, as a constructor or an operator does."""
    empty_call: Call | None = None
    """A call of it that has no arguments yet, for where no test calls it."""

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def owner(self) -> str:
        """The name of its class, or ""."""
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Seed(NamedTuple):
    """A call from which others are made."""

    call: Call
    test: str = ""
    """The id of the test that made it, if one did."""
    is_direct: bool = False
    """The test's own code made it."""
    reaches_the_change: bool = True
    """False only where it is known that no changed function ran in it."""


class Expectation(NamedTuple):
    """What a test would assert of an outcome."""

    kind: Literal["literal", "shown", "error"]
    text: str
    """Code for an equal value; or the value as the language prints it; or the name of the error's type."""
    module: str = ""
    """Where that type is imported from, unless it is built in."""

    def stored(self) -> str:
        return f"{self.kind}:{self.module}:{self.text}"

    @classmethod
    def parse(cls, stored: str) -> Expectation | None:
        match stored.split(":", 2):
            case ["literal" | "shown" | "error" as kind, module, text]:
                return cls(kind, text, module)
        return None


class Recording(NamedTuple):
    layout: Layout
    watched: Sequence[Definition]
    changed: Sequence[Definition]
    run: SuiteRun
    """The whole suite's. A traced ecosystem has recorded the calls in it."""
    run_with: Callable[[Mapping[str, bytes | None], Selection], SuiteRun]
    """Runs tests on the subject with these files in place of its own, or without them. For an untraced ecosystem."""


class Replayer(Protocol):
    """One serves one suite, for one run of the gate. `workers.py` says what a worker must do."""

    language: str

    # Reading

    def definitions(self, path: str, content: bytes, files: Container[str]) -> list[Definition]:
        """Raises SyntaxError for a file that it cannot read, or whose calls cannot be recorded.

        `files` are all the paths of its tree.
        """

    def recorded_calls(self, recording: Recording) -> Iterable[Seed]:
        """The calls that the suite makes of the watched functions, on the subject."""

    # Writing

    def plain(self, value: Plain) -> str: ...

    def group(self, group: Group, parts: list[str]) -> str: ...

    def assignment(self, variable: str, expression: str) -> str: ...

    def with_test(self, path: str, text: str, code: str, expected: Expectation) -> str:
        """A test file's text, with a test in its own style that runs an example's code. Raises SyntaxError."""

    # Running

    def start_worker(self, tree: SandboxedTree, orders: dict[str, Any]) -> AbstractContextManager[Process]:
        """The orders have:

        - `top` and `folder`: those of the checkout and of the suite.
        - `definitions` and `changed`: by path, the lines of the changed functions, and the changed lines.
        - `seed`: for whatever may differ between two processes, such as the order of a set.
        - `needs_guard`: there is no sandbox, so the worker itself must refuse writes, sockets and subprocesses.
        """
