"""The rules that know a credential when they see one, in any bytes. Guesses are in `prefilter`."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from gate.core.policy import SecretRule
from gate.secrets import encoded, logins, named_values, private_keys, tokens
from gate.secrets.formats import FORMATS, Format
from gate.secrets.matching import LONGEST_LITERAL, Match, any_of, own_span, to_bytes, to_text
from gate.secrets.plausibility import is_credible, is_placeholder, is_random

PRIVATE_KEY = "Private key"
_SHORTEST_KEY = 60
_CONNECTION_STRING = 300


class Hit(NamedTuple):
    kind: str
    parts: tuple[str, ...]
    """The value; for a private key, each line of it."""
    blocks: bool
    start: int
    end: int
    is_from_environment: bool = False

    def __repr__(self) -> str:
        return f"<{self.kind}>"


class Text(NamedTuple):
    data: bytes
    is_decoded: bool = False
    name: str = ""
    """Of the file."""


Reader = Callable[[Text, Match], Hit | None]
Rule = tuple[str, str, Reader]


def rules(own: Sequence[SecretRule], variables: Mapping[str, str]) -> Iterator[Rule]:
    """Where two find the same bytes, the earlier names them."""
    yield from ((known.cue, known.pattern, partial(_token, known)) for known in FORMATS if known.blocks)
    yield private_keys.CUE, private_keys.HEADER, _private_key
    yield named_values.CUE, named_values.PATTERN, _named_value
    # A user's pattern could multiply the states of the first pass, so it gets a pass of its own.
    yield from (("", rule.pattern, partial(_own, rule)) for rule in own)
    for value, name in variables.items():
        spellings = _spellings(value)
        hit = Hit(f"The value of ${name}", (value,), True, 0, 0, is_from_environment=True)
        yield any_of(each[:8] for each in spellings), any_of(spellings), partial(_variable, hit)
    yield logins.URL_CUE, logins.URL_PASSWORD, partial(_login, "Password in a URL")
    yield logins.GO_CUE, logins.GO_PASSWORD, partial(_login, "Password in a connection string")
    yield logins.CURL_CUE, logins.CURL_PASSWORD, _curl
    yield logins.SETTING_CUE, logins.SETTING_PASSWORD, _setting


def doubtful_rules() -> Iterator[Rule]:
    yield from ((known.cue, known.pattern, partial(_token, known)) for known in FORMATS if not known.blocks)
    yield logins.HEADER_CUE, logins.HEADER_VALUE, _header


def _token(known: Format, text: Text, match: Match) -> Hit | None:
    standing = tokens.standing(known, text.data, match, text.is_decoded)
    if standing in ("chance", "stand-in"):
        return None
    if known.context and standing == "genuine" and not tokens.has_context(known, text.data, match, text.name):
        standing = "doubtful"
    token = to_text(match[1])
    is_broken = known.checksum and known.checksum(token) is False
    return Hit(
        known.kind + (" with a wrong checksum" if is_broken else ""), (token,), standing == "genuine", *match.span(1)
    )


def _private_key(text: Text, match: Match) -> Hit | None:
    body = private_keys.body_after(text.data, match.end())
    lines = tuple(to_text(text.data[start:end]) for start, end in body)
    # Any long body holds some word by chance, so each line is judged alone.
    if sum(len(line) for line in lines if not is_placeholder(line)) < _SHORTEST_KEY:
        return None
    # Manuals print keys with a part cut out or overwritten.
    is_only_the_start = lines[0].startswith("MII") and sum(map(len, lines)) < 100
    is_spoilt = is_only_the_start or re.search(
        rb"EXAMPLE|[A-Za-z0-9+/]\.\.\.", text.data[match.end() : body[-1][1] + 3]
    )
    return Hit(PRIVATE_KEY, lines, not is_spoilt, match.start(), body[-1][1])


def _named_value(text: Text, match: Match) -> Hit | None:
    kind = named_values.provider_of(text.data, match)
    return Hit(kind, (to_text(match[2]),), True, *match.span(2)) if kind else None


def _own(rule: SecretRule, text: Text, match: Match) -> Hit | None:
    start, end = own_span(match)
    return Hit(rule.name, (to_text(text.data[start:end]),), rule.blocks, start, end) if start < end else None


def _variable(hit: Hit, text: Text, match: Match) -> Hit:
    return hit._replace(start=match.start(), end=match.end())


def _spellings(value: str) -> set[bytes]:
    raw = to_bytes(value)
    escaped = (json.dumps(value)[1:-1].encode(), quote(raw, safe="").encode())
    # Base64 that is too short to be noticed, and so decoded.
    return {each[-LONGEST_LITERAL:] for each in (raw, *escaped, *(encoded.spellings(raw) if len(raw) < 20 else ()))}


def _login(kind: str, text: Text, match: Match) -> Hit | None:
    return _password(kind, match, 1, to_text(match[2]))


def _curl(text: Text, match: Match) -> Hit | None:
    command = text.data[match.start() : match.end() + _CONNECTION_STRING]
    return _password("Password in a curl command", match, 1, logins.host_in(to_text(command)) or "")


def _header(text: Text, match: Match) -> Hit | None:
    value = to_text(match[1])
    is_likely = is_credible(value) and is_random(value, strictly=True)
    return Hit("Authorization header", (value,), False, *match.span(1)) if is_likely else None


def _setting(text: Text, match: Match) -> Hit | None:
    start, end = match.span()
    before = re.split(rb'[\n"]', text.data[max(0, start - _CONNECTION_STRING) : start + 1])[-1]
    after = re.split(rb'[\n"]', text.data[end : end + _CONNECTION_STRING])[0]
    host = logins.host_in(to_text(before + b" " + after))
    # In a URL's query the value ends at the next parameter. Elsewhere `&` may be part of it.
    group = 1 if match.start(1) >= 0 else 3 if text.data[start] in b"?&" else 2
    return _password("Password in a connection string", match, group, host) if host else None


def _password(kind: str, match: Match, group: int, host: str) -> Hit | None:
    password = to_text(match[group])
    if not is_credible(password):
        return None
    return Hit(kind, (password,), logins.is_live_login(password, host), *match.span(group))
