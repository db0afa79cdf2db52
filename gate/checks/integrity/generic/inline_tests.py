"""Rust keeps tests in the files that they test. These functions take the two apart."""

import re
from collections.abc import Iterator

from gate.checks.integrity.generic.source import code_only, cut, end_of

_ATTRIBUTES = re.compile(r"\s*(?:#\[(?:[^][]|\[[^][]*\])*+\]\s*)*+")
_INNER_ATTRIBUTE = re.compile(r"\s*#!\[(?:[^][]|\[[^][]*\])*+\]")
_FOR_TESTS = re.compile(r"#\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b|(?:\w+::)?test\b)")
_NAME = re.compile(r"(?:pub(?:\([^)]*\))? )?(?:async )?((?:mod|fn) \w+)")
_ENDS_AT_SEMICOLON = re.compile(r"(?:pub(?:\([^)]*\))? )?(?:use|static|type|const(?! fn)) ")
Span = tuple[int, int]


def tests_in(text: str) -> list[str]:
    """The items at the top of a file that exist only under test, with their attributes."""
    return [text[slice(*span)].strip() for span, _, is_test in _items(text) if is_test]


def with_tests_of(text: str, other: str) -> str:
    """One version's code with another version's tests."""
    names = {name for _, name, is_test in _items(other) if is_test and name}
    # By name too, since changing a module's `cfg` is one way to switch it off.
    code = cut(text, [span for span, name, is_test in _items(text) if is_test or name in names])
    return "\n".join([code.rstrip(), *tests_in(other), ""])


def place_for_a_test(text: str) -> int:
    """The end of the first test module, else of the file."""
    ends = (end for (_, end), name, is_test in _items(text) if is_test and name.startswith("mod "))
    return next((end - 1 for end in ends if text[end - 1] == "}"), len(text))


def _items(text: str) -> Iterator[tuple[Span, str, bool]]:
    code, start = code_only(".rs", text), 0
    while attributes := _ATTRIBUTES.match(code, start):
        if inner := _INNER_ATTRIBUTE.match(code, start):
            start = inner.end()
            continue
        body = attributes.end()
        end = end_of(code, body, ";" if _ENDS_AT_SEMICOLON.match(code, body) else ";}")
        if end <= body:
            return
        name = _NAME.match(code, body)
        first = start + len(attributes[0]) - len(attributes[0].lstrip())
        yield (first, end), name[1] if name else "", bool(_FOR_TESTS.search(attributes[0]))
        start = end
