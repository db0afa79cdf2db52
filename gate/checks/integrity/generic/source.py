"""Just enough reading of brace languages to find a test's text and a file's definitions."""

import re
from collections.abc import Iterator

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_RUST_TEXT = re.compile(
    rf"""{_COMMENT}|\b[bc]?r(#*)".*?(?:"\1|\Z)|"(?:\\.|[^"\\])*+"?|'(?:\\.[^'\n]{{0,8}}|[^'\\])'""", re.S
)
_GO_TEXT = re.compile(rf"""{_COMMENT}|`[^`]*`?|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""", re.S)
_JS_TEXT = re.compile(rf"""{_COMMENT}|`(?:\\.|[^`\\])*+`?|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""", re.S)
_DEFINITION = re.compile(
    r"\b(?:function\*?|class|fn|def|struct|enum|trait|interface|func(?: \([^)\n]*\))?)\s+(\w+)"
    r"|^(?:export |pub )?(?:const|let|var|static|type) (\w+)|\bexports\.(\w+) *="
    r"|^[ \t]+(?:(?:static|async|get|public) )*(\w+)\([^()\n]*\)[^(){};\n]*\{$",
    re.M,
)
_KEYWORDS = {"if", "for", "while", "switch", "catch", "function", "func", "constructor", "new", "main"}
_FRAMEWORK = re.compile(
    r"(?i:(?:test|assert|expect|fatal|error|log|skip)\w*|\w*equals?)|it|to[A-Z]\w*|ok|Run|func|function|async|unwrap"
)
_TEST_FUNCTION = re.compile(
    r"^func (?:Test|Example|Fuzz|Benchmark)\w*\(|(?:#\[[^\]\n]*\]\s*)+(?:async )?fn \w+\(", re.M
)


def code_only(path: str, text: str) -> str:
    """The text with its comments and literals blanked, and all else in its place."""
    pattern = _RUST_TEXT if path.endswith(".rs") else _GO_TEXT if path.endswith(".go") else _JS_TEXT
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def end_of(code: str, start: int, closers: str) -> int:
    """Just past the first of `closers` that leaves no bracket open."""
    depth = 0
    for mark in re.compile(r"[][(){};]").finditer(code, start):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0:
            return mark.start()
        if depth == 0 and mark[0] in closers:
            return mark.end()
    return len(code)


def words_in(path: str, text: str) -> set[str]:
    return set(re.findall(r"\w+", code_only(path, text)))


def calls_in(path: str, text: str) -> set[str]:
    """The functions that a test calls, other than its framework's."""
    return {name for name in re.findall(r"\b(\w+)\(", code_only(path, text)) if not _FRAMEWORK.fullmatch(name)}


def definitions(path: str, text: str) -> set[str]:
    return {"".join(groups) for groups in _DEFINITION.findall(code_only(path, text))} - _KEYWORDS


def span_of_test(path: str, text: str, name: str) -> tuple[int, int] | None:
    """Where the test of that name or title is written."""
    code = code_only(path, text)
    if path.endswith((".go", ".rs")):
        found = re.search(rf"\b(?:func|fn) {re.escape(name.partition('[')[0])}\(", code)
        return (found.start(), end_of(code, found.start(), "}")) if found else None
    found = re.search(rf"""(?<![\w.])[\w.]+\(\s*['"`]{re.escape(name)}['"`]""", text)
    return (found.start(), end_of(code, found.start(), ")")) if found else None


def without_tests_of(path: str, text: str, names: set[str]) -> str:
    """Go or Rust, less the tests that use any of the names."""
    return cut(text, [span for span in _test_spans(path, text) if words_in(path, text[slice(*span)]) & names])


def cut(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def _test_spans(path: str, text: str) -> Iterator[tuple[int, int]]:
    code, end = code_only(path, text), 0
    while found := _TEST_FUNCTION.search(code, end):
        end = end_of(code, found.start(), "}")
        if found[0].startswith("func") or "test" in found[0].partition("fn ")[0]:
            yield found.start(), end
