"""Puts a probe before each statement and branch of a file, so that a worker sees the way that a call takes."""

from collections.abc import Collection, Iterator

from tree_sitter import Node

from gate.projects.javascript.calls.module import Module
from gate.projects.javascript.calls.nodes import (
    Edit,
    descendants,
    edited,
    end_of,
    field,
    field_text,
    is_directive,
    parts,
)

_BODIES = {
    "if_statement": "consequence",
    "for_statement": "body",
    "for_in_statement": "body",
    "while_statement": "body",
    "do_statement": "body",
}
_HOISTED = ("function_declaration", "function_signature")


class Probes:
    def __init__(self) -> None:
        self.changed: list[list[tuple[str, int]]] = [[]]
        """By a probe's number, the changed lines that it stands for. Number 0 only counts work."""

    def added_to(self, path: str, module: Module, focus: Collection[int], changed: Collection[int]) -> bytes:
        """Only the probes on the lines in `focus` get numbers of their own. Every line stays where it is."""
        openings: list[Edit] = []
        closings: list[Edit] = []
        for node in descendants(module.root):
            for place, before, after in _places(node):
                number = 0
                if place.start_point.row + 1 in focus:
                    number = len(self.changed)
                    self.changed.append([(path, line) for line in _own_lines(place) if line in changed])
                start = place.start_byte + (place.type == "statement_block" and not after)
                openings.append((start, start, before.format(f"__verifyGateStep({number})")))
                if after:
                    closings.append((end_of(place), end_of(place), after))
        return edited(module.content, [*reversed(closings), *openings])


def _places(node: Node) -> Iterator[tuple[Node, str, str]]:
    """Those directly in this node, each with the text that goes before it and after it."""
    kind = node.type
    if kind in ("statement_block", "switch_case", "switch_default"):
        statements = parts(node)[kind == "switch_case" :]
        if not statements and kind == "statement_block":
            yield node, "{};", ""
        yield from ((each, "{};", "") for each in statements if not _must_come_first(each))
    elif kind in _BODIES or kind == "else_clause":
        body = field(node, _BODIES[kind]) if kind in _BODIES else parts(node)[0]
        if body and body.type != "statement_block":
            yield body, "{{{};", "}"
    else:
        yield from ((each, "({}, ", ")") for each in _branches(node) if each and each.type != "statement_block")


def _branches(node: Node) -> list[Node | None]:
    if node.type == "ternary_expression":
        return [field(node, "consequence"), field(node, "alternative")]
    if node.type == "binary_expression" and field_text(node, "operator") in ("&&", "||", "??"):
        return [field(node, "right")]
    return [field(node, "body")] if node.type == "arrow_function" else []


def _must_come_first(statement: Node) -> bool:
    return statement.type in _HOISTED or is_directive(statement) or (statement.text or b"").startswith(b"super(")


def _own_lines(node: Node) -> range:
    """Up to its first block, whose statements have their own probes."""
    block = next((part for part in node.children if part.type in ("statement_block", "switch_body")), None)
    return range(node.start_point.row + 1, (block.start_point if block else node.end_point).row + 2)
