"""Small questions about a syntax tree, and edits of its text."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from tree_sitter import Node

from gate.core.regex import regex
from gate.projects.calls.values import Plain
from gate.projects.reading.trees import text_of

FUNCTIONS = (
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
)
CLASSES = ("class", "class_declaration", "abstract_class_declaration")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_ESCAPE = regex(r"(?s)\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}

Edit = tuple[int, int, str]
"""A range of bytes, and the text that takes its place."""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def field_text(node: Node | None, name: str) -> str:
    part = field(node, name)
    return text_of(part) if part else ""


def parts(node: Node | None) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"] if node else []


def has_word(node: Node, word: str) -> bool:
    """Such as `static` or `async`."""
    return any(part.type == word for part in node.children)


def unwrapped(node: Node) -> Node:
    while node.type in _WRAPPERS:
        node = parts(node)[0]
    return node


def descendants(node: Node, closed: Container[str] = ()) -> Iterator[Node]:
    """In the order of the text. It does not look into nodes of the `closed` types."""
    waiting = [node]
    while waiting:
        part = waiting.pop()
        yield part
        if part.type not in closed:
            waiting += reversed(part.children)


def end_of(node: Node) -> int:
    """A statement with no semicolon takes in the comment after it. This is the end of its code."""
    while code := [part for part in node.children if part.type != "comment"]:
        node = code[-1]
    return node.end_byte


def is_directive(statement: Node) -> bool:
    return statement.type == "expression_statement" and parts(statement)[0].type == "string"


def constant(node: Node) -> Plain:
    """None unless it is a number, a text or a boolean."""
    text = text_of(node)
    if node.type in ("true", "false"):
        return text == "true"
    if node.type == "string":
        return unescaped(text[1:-1])
    if node.type in ("number", "unary_expression"):
        with suppress(ValueError):
            return int(text.removesuffix("n"), 0)
        with suppress(ValueError, OverflowError):
            number = float(text)
            return int(number) if number == int(number) and abs(number) < 2**53 else number
    return None


def unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        digits = found[1] or found[2] or found[3]
        return chr(int(digits, 16)) if digits else _ESCAPED.get(found[4], found[4])

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def key_of(node: Node | None) -> str:
    """The name of a property, with or without quotes."""
    return text_of(node).strip("'\"") if node else ""


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Edits at the same place keep their order."""
    pieces, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[0]):
        pieces += [content[position:start], text.encode()]
        position = max(position, end)
    return b"".join([*pieces, content[position:]])
