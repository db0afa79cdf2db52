"""The part of a `Syntax` that is the same for every language that tree-sitter parses."""

import re
from collections.abc import Iterable
from functools import lru_cache

from gate.projects.reading.model import SourceFile
from gate.projects.reading.parsed import ParsedFile
from gate.projects.reading.trees import Grammar, Match, Span, cut, decode, encode, text_of
from gate.projects.syntax import NOT_A_FEATURE, Syntax


class ParsedSyntax(Syntax):
    """Reads the grammar's queries. A file with errors still gives all that parses around them.

    - `literals.scm` captures comments and literals as `@literal`.
    - `definitions.scm` captures each defined `@name`.
    - `reading/parsed.py` and `reading/outline.py` describe the others.
    """

    def grammar(self, path: str) -> Grammar:
        raise NotImplementedError

    def code_only(self, path: str, text: str) -> str:
        code = bytearray(encode(text))
        for match in self.matches("literals", path, text):
            (literal,) = match["literal"]
            span = slice(literal.start_byte, literal.end_byte)
            code[span] = re.sub(rb"[^\n]", b" ", code[span])
        return decode(code)

    def definitions(self, path: str, text: str) -> set[str]:
        return {text_of(match["name"][0]) for match in self.matches("definitions", path, text)} - NOT_A_FEATURE

    def read(self, path: str, text: str) -> SourceFile:
        return ParsedFile(self.grammar(path), text)

    def matches(self, query: str, path: str, text: str) -> list[Match]:
        return _matches(self.grammar(path), query, text)

    def cut_tests_using(self, path: str, text: str, spans: Iterable[Span], names: set[str]) -> str:
        code = encode(self.code_only(path, text))
        using = [(start, end) for start, end in spans if names & set(re.findall(r"\w+", decode(code[start:end])))]
        return cut(text, using)


@lru_cache(maxsize=64)
def _matches(grammar: Grammar, query: str, text: str) -> list[Match]:
    return grammar.matches(query, grammar.parse(text))
