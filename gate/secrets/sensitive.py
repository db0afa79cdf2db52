"""Which bytes of a text must not be stored. It errs towards too many: a lost word costs less than a kept key."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

from gate.core.policy import SecretRule
from gate.secrets import encoded, logins, named_values, private_keys, tokens
from gate.secrets.blobs import narrow
from gate.secrets.formats import FORMATS, Format
from gate.secrets.matching import Match, Matcher, any_of, own_span, regex, to_bytes, to_text
from gate.secrets.plausibility import is_code, is_plain, is_random, is_template


class Span(NamedTuple):
    start: int
    end: int
    origin: int
    """Where the evidence for it starts, such as a key's header."""


_Finder = Callable[[bytes, Match], Iterable[tuple[int, int]]]

# `token` must end the name: `max_tokens` and `token_pattern` are everywhere.
_NAME = (
    r"(?i:token|(?:pass(?:word|wd|phrase)|(?:db|database|key)_?pass|pwd|secret|credential|contrase(?:n|ñ)a"
    r"|(?:api|auth|access|service|account|db|database|priv|private|client|signing)[_-]?key)\w*)"
)
_OPERATOR = r"[ \t]*(?::[ \t]*\w+[ \t]*=|:=|=>|[!=]==?|[=:])[ \t]*"
# What follows a closing quote in JSON cannot open a value, so no match spans two strings.
_FIRST = r"""(?:[^\s,:\]}"'\\]|\\[^"'\n])"""
_QUOTED = rf"""{_NAME}(?:\\*["']\]?)?{_OPERATOR}[bru@]?"""
_TOKEN_PART = r"[\w+/=-]"
# RE2 has a limit on the size of a pattern.
_VALUES_A_PATTERN = 200
_LONGEST_LITERAL = 512


def _group(data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    yield match.span(1)


def _token(known: Format, data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    # A token is removed even from the middle of a word, unless its shape is one that words and data have too.
    is_unmistakable = not known.stands_alone or is_random(to_text(match[2]), strictly=True)
    if is_unmistakable or tokens.standing(known, data, match) != "chance":
        yield match.span(1)


def _named_value(data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    if named_values.provider_of(data, match):
        yield match.span(2)


def _abbreviated(data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    """As pytest shortens a long string. Many prefixes also start ordinary names."""
    if not re.fullmatch(rb"[a-z_.-]+|[A-Z_.-]+", match[1]):
        yield match.span(1)


def _url_password(data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    if not re.fullmatch(rb"\$?\{.*\}|\$[A-Z_]+|%s|\*+", match[1]):
        yield match.span(1)


def _quoted_value(data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    value = to_text(match[1])
    if re.match(rb"(?i)pass(?:word|wd|phrase)[^\w]", match[0]):
        hidden = len(value) > 2
    else:
        hidden = not (is_plain(value) or is_code(value) or " " in value)
    if hidden and not re.fullmatch(r"\$?\{.*\}|<.*>|\$[A-Z_]+|\*+", value):
        yield match.span(1)


def _bare_value(data: bytes, match: Match) -> Iterator[tuple[int, int]]:
    value = to_text(match[1])
    in_env_file = re.match(rb"PASS(?:WORD|WD|PHRASE)=", match[0])
    # In a traceback, `password=password` and `token = self.token` are names.
    is_name = len(value) < 32 and re.fullmatch(r"[a-z_]{1,16}[).]+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\)*", value)
    if not is_template(value) and (in_env_file or not (is_name or is_plain(value) or is_code(value.rstrip("):")))):
        yield match.span(1)


@cache
def _rules() -> Matcher[_Finder | None]:
    prefixes = "|".join(known.prefix for known in FORMATS if known.prefix)
    rules: list[tuple[str, str, _Finder | None]] = [(each.cue, each.pattern, partial(_token, each)) for each in FORMATS]
    rules += [
        (r"[\w-]\.\.\.[\w'-]", rf"\b((?:{prefixes})[\w-]{{3,}}\.\.\.[\w-]*)", _abbreviated),
        (logins.HEADER_CUE, logins.HEADER_VALUE, _group),
        (logins.CURL_CUE, logins.CURL_PASSWORD, _url_password),
        (named_values.CUE, named_values.PATTERN, _named_value),
        (logins.URL_CUE, logins.URL_PASSWORD, _url_password),
        (logins.GO_CUE, logins.GO_PASSWORD, _url_password),
        (private_keys.CUE, private_keys.HEADER, lambda data, match: private_keys.body_after(data, match.end())),
        (private_keys.CUE, private_keys.FOOTER, lambda data, match: private_keys.body_before(data, match.start())),
        (f'{_QUOTED}"', rf'''{_QUOTED}"({_FIRST}(?:[^"\\\n]|\\.)*)"''', _quoted_value),
        (rf'{_QUOTED}\\+"', rf'''{_QUOTED}\\+"({_FIRST}(?:[^"\\\n]|\\[^"\n])*)\\+"''', _quoted_value),
        (rf"{_QUOTED}\\*'", rf"""{_QUOTED}\\*'({_FIRST}(?:[^"'\\\n]|\\[^'\n])*)\\*[']""", _quoted_value),
        (rf"{_NAME}[ \t]*[=:]", rf"""{_NAME}[ \t]*[=:][ \t]*([^\s"'\\=:,;&][^\s"'\\,;]{{3,}})""", _bare_value),
        (encoded.CUE, "", None),
    ]
    return Matcher(rules)


class Sensitive:
    def __init__(self, values: Iterable[str], own_rules: Iterable[SecretRule] = ()) -> None:
        # A quote or line break at either end is no part of the secret, but may be part of the text around it.
        given = {value.strip(" \t\r\n\"'") for value in values}
        # A password that came from a URL is printed as the program uses it, decoded.
        stripped = sorted((given | {unquote(value, errors="surrogateescape") for value in given}) - {""})
        batches = (stripped[at : at + _VALUES_A_PATTERN] for at in range(0, len(stripped), _VALUES_A_PATTERN))
        self._patterns = [pattern for batch in batches for pattern in _patterns_for(batch)]
        self._patterns += (rule.pattern for rule in own_rules)

    def spans(self, data: bytes, depth: int = 0) -> list[Span]:
        """In order of their start. They may overlap."""
        found: list[Span] = []
        for pattern, find in _rules().triggered(data):
            if find:
                found += (
                    Span(*each, match.start()) for match in regex(pattern).finditer(data) for each in find(data, match)
                )
            elif depth < encoded.DEEPEST:
                found += self._hidden(data, depth + 1)
        for pattern in self._patterns:
            found += (Span(*own_span(match), match.start()) for match in regex(pattern).finditer(data))
        return sorted(found)

    def _hidden(self, data: bytes, depth: int) -> Iterator[Span]:
        for decoded in encoded.texts(data):
            text = narrow(decoded.text)
            spans = [(span.start, span.end) for span in self.spans(text, depth)]
            if spans and len(text) < len(decoded.text):
                spans = [(0, len(decoded.text))]  # In UTF-16 the places differ, so all of it goes.
            yield from (Span(start, end, start) for span in spans for start, end in decoded.sources(*span))


def _patterns_for(values: list[str]) -> Iterator[str]:
    plain = [form for value in values if is_plain(value) for form in _spellings(value)]
    if plain:  # Only where it stands as a value: `test` must not take every mention of a test with it.
        yield rf"""\w=({any_of(plain)})(?:[\s"'\\&;,)]|\z)"""
        yield rf"""["']({any_of(plain)})\\*["']"""
    distinct = [value for value in values if not is_plain(value)]
    if not distinct:
        return
    lines = [line for value in distinct if "\n" in value for line in value.split() if len(line) >= 16]
    whole = any_of(piece for value in distinct + lines for form in _spellings(value) for piece in _pieces(form))
    long = [to_bytes(value) for value in distinct if re.fullmatch("[ -~]{16,}", value)]
    if not long:
        yield f"({whole})"
        return
    heads, tails = any_of(value[:6] for value in long), any_of(value[-6:] for value in long)
    yield rf"({whole}|{heads}{_TOKEN_PART}*\.\.\.{_TOKEN_PART}*|\.\.\.{_TOKEN_PART}*{tails})"


def _spellings(value: str) -> set[bytes]:
    in_json = {json.dumps(value, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    in_json |= {form.replace("/", "\\/") for form in in_json} | {json.dumps(form)[1:-1] for form in in_json}
    in_xml = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    forms = {to_bytes(form) for form in (value, repr(value)[1:-1], in_xml, in_xml.replace('"', "&quot;"), *in_json)}
    raw = to_bytes(value)
    # Longer base64 is noticed, and decoded.
    in_url = {quote(raw, safe="").encode(), quote_plus(raw).encode()}
    return forms | {*in_url, *(encoded.spellings(raw) if 8 <= len(raw) < 20 else ())}


def _pieces(literal: bytes) -> list[bytes]:
    """A long value in parts that each fit a stream's window. The last takes the remainder, so that none is short."""
    starts = range(0, max(1, len(literal) - _LONGEST_LITERAL + 1), _LONGEST_LITERAL)
    return [literal[at : at + _LONGEST_LITERAL] for at in starts[:-1]] + [literal[starts[-1] :]]
