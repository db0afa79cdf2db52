"""What an ecosystem supplies so that a task's example can run: its statements, and what each of them gives."""

from __future__ import annotations

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

if TYPE_CHECKING:
    from pathlib import Path

    from gate.projects.layout import Layout
    from gate.projects.sandboxed import SandboxedTree

# In CPU time, which a busy machine does not change. An import has no limit of its own.
STATEMENT_SECONDS = 5


class Statement(NamedTuple):
    code: str
    kind: Literal["import", "definition", "assignment", "expression", "literal", "assertion", "command", "other"]
    lines: range = range(1)
    """Where it stands in the code that it was read from, counted from 0."""
    reads: frozenset[str] = frozenset()
    """The names that it needs and the language does not provide."""
    binds: frozenset[str] = frozenset()
    comment: str = ""
    """The one at the end of its last line."""
    words: tuple[str, ...] = ()
    """For a command: what to start, and its arguments."""


class Order(NamedTuple):
    statement: Statement
    values: tuple[str, ...] = ()
    """What the task says of its value. Each may be code for a value, to compare with the real one."""


class Error(msgspec.Struct, frozen=True):
    name: str
    message: str = ""
    cause: Literal["deliberate", "accident", "example", "surroundings", "time"] = "accident"
    """`deliberate`: the project raised it on purpose. `example`: it arose in the example's own lines.
    `surroundings`: a name, a package, a file or the network is missing, so the statement could not be tried.
    `time`: it was stopped at a limit."""
    parents: tuple[str, ...] = ()
    """The names of the classes that its own derives from."""
    module: str = ""
    """Where its class is imported from, unless that is built in or unknown."""


class Outcome(msgspec.Struct, frozen=True):
    """It comes from the sandbox, so all of it is untrusted."""

    index: int
    forms: tuple[str, ...] = ()
    """The value as a console shows it, and then as other ways to print it do."""
    printed: str = ""
    error: Error | None = None
    equals: tuple[str, ...] = ()
    """Those of the order's `values` that it is equal to, as literals."""
    resembles: tuple[str, ...] = ()
    """Those that it is equal to once they have run as code. That may go through the very fault of the task."""
    warnings: tuple[str, ...] = ()
    is_plain: bool = False
    """The value is a number, a string or the like, or a collection of those. It has few ways to be written."""
    uses_project: bool = False
    added: tuple[str, ...] = ()
    """The lines that had to run first, for names that the example does not define."""


class ExampleRunner(ABC):
    """One language's examples, for one suite. Only `prepare` may start anything."""

    language: str
    fences: tuple[str, ...]
    """The words that mark a block of Markdown as this language."""
    comment_mark: str

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @abstractmethod
    def statements(self, code: str) -> list[Statement]:
        """Those at the top level. Lines that do not parse are left out."""

    @abstractmethod
    def of_command(self, words: Sequence[str]) -> list[Statement]:
        """For a shell command that runs code or starts the project. Nothing for any other."""

    @abstractmethod
    def prepare(self, pair: Sequence[SandboxedTree], orders: Sequence[Order], seconds: float) -> Trial:
        """`pair` is the code before the change, and after it. `seconds` is for each run of all the orders."""

    def for_a_test(self, code: str) -> str:
        """An example's code, with imports that also work in the project's own tests."""
        return code

    @cached_property
    def sources(self) -> list[str]:
        """The product's files in this language, on either side."""
        layout = self.layout
        paths = (path for path in sorted(layout.old.keys() | layout.new.keys()) if layout.is_code(path))
        return [path for path in paths if layout.owns(path) and layout.is_product(path)]

    @cached_property
    def changed_sources(self) -> list[str]:
        return [path for path in self.sources if self.layout.old.get(path) != self.layout.new.get(path)]

    def lines_like(self, tree: str, pattern: str) -> list[tuple[str, str]]:
        """The path and the text of each matching line, in the suite's files of this language."""
        suite = self.layout.suite
        files = [f"{suite.prefix}*{suffix}" for suffix in suite.ecosystem.suffixes]
        search = ["-zI", "--no-color", "--no-line-number", "--no-column", "-e", pattern, tree, "--", *files]
        # Perl's syntax is several times as fast, but git can be built without it.
        found = self.layout.repo.ask("grep", "-P", *search) or self.layout.repo.ask("grep", "-E", *search)
        records = (line.removeprefix(f"{tree}:").partition("\0") for line in (found or "").split("\n"))
        return [(path, text) for path, _, text in records if text]


class Trial(NamedTuple):
    """An injected program and its orders. It prints each outcome as a line of JSON that begins with `mark`."""

    commands: Mapping[SandboxedTree, Sequence[str]]
    settings: Mapping[str, object]
    orders: Sequence[Order]
    readable: Sequence[Path]
    seconds: float

    def on(self, side: SandboxedTree, seed: int) -> dict[int, Outcome]:
        """By the order's index. With another `seed`, what depends on chance differs."""
        scratch, mark = side.new_scratch(), f"outcome-{os.urandom(8).hex()} "
        places = {"top": str(side.top), "folder": str(side.folder)}
        steps = [_as_json(order) for order in self.orders]
        orders = {**self.settings, **places, "steps": steps, "mark": mark, "seed": seed, "limit": STATEMENT_SECONDS}
        (scratch / "orders.json").write_text(json.dumps(orders))
        variables = {"PYTHONHASHSEED": str(seed), "NO_COLOR": "1", "MPLBACKEND": "agg", "OMP_NUM_THREADS": "1"}
        done = side.run([*self.commands[side], "orders.json"], scratch, self.seconds, variables, self.readable)

        output = done.output.replace(str(scratch), ".").replace(f"{side.top}/", "")
        outcomes = {}
        for line in output.split("\n"):
            if line.startswith(mark) and (outcome := _decode(line.removeprefix(mark))):
                outcomes[outcome.index] = outcome
        if done.limit and len(outcomes) < len(steps):
            ended = Error("Overrun", f"it reached the sandbox's limit on {done.limit}", "time")
            outcomes[len(outcomes)] = Outcome(len(outcomes), error=ended)
        return outcomes


def _as_json(order: Order) -> dict[str, object]:
    statement = order.statement
    names = {"reads": sorted(statement.reads), "binds": sorted(statement.binds)}
    return {"code": statement.code, "kind": statement.kind, "words": statement.words, "values": order.values, **names}


def _decode(line: str) -> Outcome | None:
    try:
        return msgspec.json.decode(line, type=Outcome)
    except (msgspec.MsgspecError, UnicodeError):
        return None


def any_of(texts: Iterable[str]) -> str:
    """A pattern for `lines_like`. `re.escape` would escape more than POSIX allows."""
    return "(" + "|".join(re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text) for text in texts) + ")"


def free_names(orders: Sequence[Order]) -> set[str]:
    """The names that are read before the example has defined them."""
    free, bound = set[str](), set[str]()
    for order in orders:
        free |= order.statement.reads - bound
        bound |= order.statement.binds
    return free
