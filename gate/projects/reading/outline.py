"""A piece of a tree-sitter tree, with its nodes named alike in every language.

A language's `outline.scm` gives the names. It captures a node as one of the kinds below, with its parts:

| Kind | Parts | For |
|---|---|---|
| `@call` | `@name`, `@arguments`, `@receiver` | `receiver.name(arguments)` |
| `@member` | `@name`, `@receiver` | `receiver.name` |
| `@operation` | `@left`, `@operator`, `@right` | `left == right` |
| `@negation` | `@operand` | `!operand` |
| `@wrapper` | `@operand` | Parentheses, `await`, a cast |
| `@binding`, `@field` | `@name`, `@value` | A variable that is given a value; an entry of an object |
| `@branch` | `@condition`, `@then`, `@otherwise` | `if` |
| `@attempt` | `@body`, `@handler` | A `try` that would catch a failed assertion |
| `@exit`, `@failure` | | `return` or `continue`; `throw` |
| `@constant`, `@identifier`, `@type` | | A literal; a variable's name; a type's name |

Where several patterns capture a node, the one with the most parts counts.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from gate.projects.reading.trees import Match, text_of

_KINDS = (
    "call",
    "member",
    "operation",
    "negation",
    "wrapper",
    "binding",
    "field",
    "branch",
    "attempt",
    "exit",
    "failure",
    "constant",
    "identifier",
    "type",
)


class Link(NamedTuple):
    """One step of `expect(x).to.equal(5)`."""

    node: Node
    name: str
    arguments: list[Node] | None
    """None where it is not called."""


class Outline:
    def __init__(self, matches: Iterable[Match]) -> None:
        self._found: dict[int, tuple[str, Match]] = {}
        for match in matches:
            kind = next(kind for kind in _KINDS if kind in match)
            node = match[kind][0]
            known = self._found.get(node.id)
            if known is None or len(match) > len(known[1]):
                self._found[node.id] = kind, match

    def kind(self, node: Node) -> str:
        return self._found[node.id][0] if node.id in self._found else ""

    def part(self, node: Node, name: str) -> Node:
        return self._found[node.id][1][name][0]

    def optional_part(self, node: Node, name: str) -> Node | None:
        parts = self._found[node.id][1].get(name)
        return parts[0] if parts else None

    def name(self, node: Node) -> str:
        return text_of(self.part(node, "name"))

    def inside(self, node: Node, *kinds: str) -> Iterator[Node]:
        """The nodes of these kinds, in the order in which they are written. `node` itself counts."""
        waiting = [node]
        while waiting:
            current = waiting.pop()
            if self.kind(current) in kinds:
                yield current
            waiting += reversed(current.named_children)

    def unwrapped(self, node: Node) -> Node:
        while self.kind(node) == "wrapper":
            node = self.part(node, "operand")
        return node

    def resolved(self, node: Node) -> Node:
        """For a variable that is given a value only once, that value."""
        node = self.unwrapped(node)
        for _ in range(3):
            if self.kind(node) == "identifier":
                node = self.unwrapped(self.values.get(text_of(node), node))
        return node

    @cached_property
    def values(self) -> dict[str, Node]:
        bindings = [match for kind, match in self._found.values() if kind == "binding"]
        times = Counter(text_of(match["name"][0]) for match in bindings)
        named = ((text_of(match["name"][0]), match["value"][0]) for match in bindings)
        return {name: value for name, value in named if times[name] == 1}

    def chain(self, node: Node) -> list[Link]:
        """From the first name to the last."""
        links = []
        current: Node | None = self.unwrapped(node)
        while current is not None and self.kind(current) in ("call", "member"):
            arguments = self.optional_part(current, "arguments")
            links.append(Link(current, self.name(current), arguments and without_comments(arguments.named_children)))
            receiver = self.optional_part(current, "receiver")
            current = receiver and self.unwrapped(receiver)
        if current is not None:
            links.append(Link(current, text_of(current) if self.kind(current) == "identifier" else "", None))
        return links[::-1]

    def literals(self, node: Node) -> list[Node]:
        """The outermost only: a negative number holds a number."""
        found: list[Node] = []
        for constant in self.inside(node, "constant"):
            if not found or constant.start_byte >= found[-1].end_byte:
                found.append(constant)
        return found

    def number(self, node: Node) -> float | None:
        try:
            return float(text_of(self.resolved(node)).rstrip("fFdDL"))
        except ValueError:
            return None


def without_comments(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if not node.is_extra]


def code_of(node: Node, *, leaving_out: Node | None = None) -> str:
    """Its tokens, without layout, comments, separators and the choice of quotes."""
    tokens = []
    waiting = [node]
    while waiting:
        current = waiting.pop()
        if current.is_extra or current == leaving_out:
            continue
        if current.child_count:
            waiting += reversed(current.children)
        elif current.is_named or current.type not in ("'", '"', ",", ";", "\n"):
            tokens.append(text_of(current))
    return " ".join(tokens)


def lines_of(node: Node) -> range:
    first, _ = node.start_point
    last, _ = node.end_point
    return range(first + 1, last + 2)
