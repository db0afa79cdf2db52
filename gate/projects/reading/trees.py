"""Parses text with tree-sitter, runs a language's queries, and edits by position."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor

Span = tuple[int, int]
"""A range of bytes."""
Match = dict[str, list[Node]]


class Grammar(NamedTuple):
    language: Language
    queries: Path
    """The folder of its `.scm` files."""

    def parse(self, text: str) -> Node:
        return _parse(self.language, text)

    def query(self, name: str) -> Query:
        return _query(self.language, self.queries / f"{name}.scm")

    def matches(self, name: str, node: Node) -> list[Match]:
        return [match for _, match in QueryCursor(self.query(name)).matches(node)]


def text_of(node: Node) -> str:
    return decode(node.text or b"")


def text_at(text: str, span: Span) -> str:
    start, end = span
    return decode(encode(text)[start:end])


def cut(text: str, spans: Iterable[Span]) -> str:
    content = encode(text)
    for start, end in sorted(spans, reverse=True):
        content = content[:start] + content[end:]
    return decode(content)


def insert(text: str, at: int, addition: str) -> str:
    content = encode(text)
    return decode(content[:at]) + addition + decode(content[at:])


def encode(text: str) -> bytes:
    """An edited file is written back, so bytes that are not UTF-8 must survive the round trip."""
    return text.encode(errors="surrogateescape")


def decode(content: bytes | bytearray) -> str:
    return content.decode(errors="surrogateescape")


@lru_cache(maxsize=32)
def _parse(language: Language, text: str) -> Node:
    return Parser(language).parse(encode(text)).root_node


@lru_cache
def _query(language: Language, file: Path) -> Query:
    return Query(language, file.read_text(encoding="utf-8"))
