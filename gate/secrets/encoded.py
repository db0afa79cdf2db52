"""Text hidden in percent-encoding, or in base64: at any alignment, in either alphabet, on one line or wrapped."""

import binascii
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Protocol
from urllib.parse import unquote_to_bytes

from gate.secrets.matching import regex

# Four characters that decode to three of ASCII. Images, hashes and identifiers all but never hold five in a row,
# so only text is decoded, and where the groups start gives the alignment.
_GROUP = "[ACDI-Za-f][AC-HQS-Xgi-nwyz0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/_-]"
_BASE64_CUE = f"(?:{_GROUP}){{5}}"
# What a key, a login or an assignment has to escape: a line break, a space, quotes, and + / : = @ \ or % itself.
_PERCENT_CUE = "%(?:0[AaDd]|2[0257BbFf]|3[AaDd]|40|5[Cc])"
_IN_URL = r"[\w%.~+/=:@?&;,$!*-]"
_PERCENT_RUN = f"{_IN_URL}*{_PERCENT_CUE}{_IN_URL}*"
_SHORTEST_RUN = 24
CUE = f"{_BASE64_CUE}|{_PERCENT_CUE}"
DEEPEST = 3
"""Docker's login is base64 in JSON, which a Kubernetes secret encodes again."""

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/_-"
_STANDARD = bytes.maketrans(b"-_", b"+/")
_PIECE = rb"[\w+/-]*+"
# A line break, real or escaped, with what a patch, a comment or a string literal puts around it.
_NEXT_LINE = (
    rb"""(?:\\+r)?(?:\\+n)?["']?[ ,+\\]{0,3}(?:\r\n?|\n|(?<=\\n))[+-]?[ \t#]{0,80}(?:b?["'])?"""
    rb"""([\w+/-]++)(?=={0,2}(?:[\r\n"'\\<]|\Z))|\\(/[\w+/-]*+)"""
)
_SHORTEST_LINE = 32

Span = tuple[int, int]


class Decoded(Protocol):
    text: bytes
    encoding: str

    def sources(self, start: int, end: int) -> list[Span]:
        """Where `text[start:end]` stands in what was decoded."""


class _FromPercent:
    encoding = "percent-encoding"

    def __init__(self, run: bytes, start: int) -> None:
        self.text = unquote_to_bytes(run)
        self._run = run
        self._start = start

    @cached_property
    def _escapes(self) -> list[int]:
        """Their places in the text."""
        escapes = re.finditer(rb"%[0-9A-Fa-f]{2}", self._run)
        return [escape.start() - 2 * earlier for earlier, escape in enumerate(escapes)]

    def sources(self, start: int, end: int) -> list[Span]:
        low, high = (self._start + at + 2 * bisect_left(self._escapes, at) for at in (start, end))
        return [(low, high)]


class _FromBase64:
    encoding = "base64"

    def __init__(self, text: bytes, pieces: list[Span], skipped: int) -> None:
        self.text = text
        self._pieces = pieces
        self._skipped = skipped
        self._offsets = [0, *accumulate(end - start for start, end in pieces)]

    def sources(self, start: int, end: int) -> list[Span]:
        """The characters that hold any bit of `text[start:end]`, a span for each line."""
        low, high = self._skipped + start * 4 // 3, self._skipped - (-end * 4 // 3)
        spans = []
        for index in range(bisect_right(self._offsets, low) - 1, len(self._pieces)):
            (first, last), offset = self._pieces[index], self._offsets[index]
            if offset >= high:
                break
            spans.append((first + max(0, low - offset), min(last, first + high - offset)))
        return spans


def texts(data: bytes) -> Iterator[Decoded]:
    yield from _base64_texts(data)
    if regex(_PERCENT_CUE).search(data):
        for run in regex(_PERCENT_RUN).finditer(data):
            if run.end() - run.start() >= _SHORTEST_RUN:
                yield _FromPercent(run[0], run.start())


def _base64_texts(data: bytes) -> Iterator[Decoded]:
    position = 0
    while seed := regex(_BASE64_CUE).search(data, position):
        pieces = _run_from(data, position + len(data[position : seed.start()].rstrip(_ALPHABET)))
        position = pieces[-1][1]
        joined = b"".join(data[start:end] for start, end in pieces)
        # Encodings that abut without padding differ in alignment.
        stretches = regex(f"{_BASE64_CUE}(?:{_GROUP})*").finditer(joined)
        for skipped in sorted({stretch.start() % 4 for stretch in stretches}):
            yield _FromBase64(decode(joined[skipped:]), pieces, skipped)


def decode(characters: bytes) -> bytes:
    """Padded or not. A last character that completes no byte is dropped."""
    characters = characters.rstrip(b"=").translate(_STANDARD)
    return binascii.a2b_base64(characters[: len(characters) - (len(characters) % 4 == 1)] + b"==")


def spellings(value: bytes) -> list[bytes]:
    """What base64 makes of a value at each alignment, less the characters that it shares with its neighbours."""
    cores = [
        binascii.b2a_base64(bytes(shift) + value)[-(-shift * 4 // 3) : (shift + len(value)) * 4 // 3]
        for shift in range(3)
    ]
    return [*cores, *(core.replace(b"+", b"-").replace(b"/", b"_") for core in cores)]


def _run_from(data: bytes, start: int) -> list[Span]:
    first = re.compile(_PIECE).match(data, start)
    assert first is not None
    pieces = [first.span()]
    next_line = re.compile(_NEXT_LINE)
    while following := next_line.match(data, pieces[-1][1]):
        # A short line is the last. JSON's `\/` can fall anywhere.
        if following[1] and pieces[-1][1] - pieces[-1][0] < _SHORTEST_LINE:
            break
        pieces.append(following.span(1 if following[1] else 2))
    return pieces
