"""The part of a `Syntax` that is the same for every language that tree-sitter parses."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from gate.projects.syntax import NOT_A_FEATURE, SourceTest, Syntax

Span = tuple[int, int]
"""A range of bytes."""
Match = dict[str, list[Node]]


class ParsedSyntax(Syntax):
    """Reads the files in `queries`. A file with errors still gives all that parses around them.

    - `literals.scm` captures comments and literals as `@literal`.
    - `definitions.scm` captures each defined `@name`.
    - `tests.scm` captures each `@test` with its `@name`.
    """

    queries: Path

    def language(self, path: str) -> Language:
        raise NotImplementedError

    def code_only(self, path: str, text: str) -> str:
        code = bytearray(encode(text))
        for match in self.matches("literals", path, text):
            (literal,) = match["literal"]
            span = slice(literal.start_byte, literal.end_byte)
            code[span] = re.sub(rb"[^\n]", b" ", code[span])
        return _decode(code)

    def definitions(self, path: str, text: str) -> set[str]:
        return {text_of(match["name"][0]) for match in self.matches("definitions", path, text)} - NOT_A_FEATURE

    def find_test(self, path: str, text: str, title: str) -> SourceTest | None:
        name = title.partition("[")[0]  # The cases of one function share its text.
        for match in self.matches("tests", path, text):
            if text_of(match["name"][0]) == name:
                return source_test(match["test"][0])
        return None

    def root(self, path: str, text: str) -> Node:
        return _parse(self.language(path), text)

    def matches(self, query: str, path: str, text: str) -> list[Match]:
        return _matches(self.language(path), self.queries / f"{query}.scm", text)

    def cut_tests_using(self, path: str, text: str, spans: Iterable[Span], names: set[str]) -> str:
        code = encode(self.code_only(path, text))
        using = [(start, end) for start, end in spans if names & set(re.findall(r"\w+", _decode(code[start:end])))]
        return cut(text, using)


def source_test(node: Node, *, expects_failure: bool = False) -> SourceTest:
    row, _ = node.start_point
    return SourceTest(text_of(node), row + 1, expects_failure)


def text_of(node: Node) -> str:
    return _decode(node.text or b"")


def text_at(text: str, span: Span) -> str:
    start, end = span
    return _decode(encode(text)[start:end])


def cut(text: str, spans: Iterable[Span]) -> str:
    content = encode(text)
    for start, end in sorted(spans, reverse=True):
        content = content[:start] + content[end:]
    return _decode(content)


def insert(text: str, at: int, addition: str) -> str:
    content = encode(text)
    return _decode(content[:at]) + addition + _decode(content[at:])


def encode(text: str) -> bytes:
    """An edited file is written back, so bytes that are not UTF-8 must survive the round trip."""
    return text.encode(errors="surrogateescape")


def _decode(content: bytes | bytearray) -> str:
    return content.decode(errors="surrogateescape")


@lru_cache(maxsize=32)
def _parse(language: Language, text: str) -> Node:
    return Parser(language).parse(encode(text)).root_node


@lru_cache(maxsize=64)
def _matches(language: Language, query_file: Path, text: str) -> list[Match]:
    cursor = QueryCursor(_query(language, query_file))
    return [match for _, match in cursor.matches(_parse(language, text))]


@lru_cache
def _query(language: Language, file: Path) -> Query:
    return Query(language, file.read_text(encoding="utf-8"))
