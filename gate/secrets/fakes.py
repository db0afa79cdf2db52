"""Random stand-ins of the same length and format, so that a change can be judged again without its secrets."""

import base64
import binascii
import random
import re
import string
from collections.abc import Callable, Iterator
from functools import cache

from gate.core.text import decode
from gate.secrets import checksums
from gate.secrets.blobs import narrow
from gate.secrets.formats import FORMATS, Format
from gate.secrets.matching import Matcher, regex
from gate.secrets.redaction import Redactor

_ALPHABETS = (
    string.ascii_letters + string.digits,
    string.ascii_lowercase + string.digits,
    string.ascii_uppercase + string.digits,
    string.ascii_uppercase + "234567",
    string.ascii_lowercase + "234567",
    "0123456789abcdef",
    "0123456789ABCDEF",
    string.digits,
    string.ascii_lowercase,
    string.ascii_uppercase,
)
_BASE64 = (string.ascii_letters + string.digits + "+/").encode()
_LABEL_REACH = 200
_LONGEST_TOKEN = 600
# Escapes, line ends and padding give a value its shape, and tell nothing of it.
_SHAPE = re.compile(rb"(\\+(?:u[0-9a-fA-F]{4}|.)|\s|=+\Z)|.", re.S)


class Faker:
    """One value always gets the same fake, so that code and tests which share it still agree."""

    def __init__(self, redactor: Redactor) -> None:
        self._spans = redactor.spans
        self._random = random.SystemRandom()
        self._fakes: dict[bytes, bytes] = {}

    def replace(self, data: bytes, is_inherited: Callable[[int, int], bool] = lambda *_: False) -> bytes:
        """`is_inherited` names the spans that the caller will not store."""
        faked = bytearray(data)
        for start, end in self._merged_spans(data):
            if not is_inherited(start, end):
                start, end, fake = self._in_base64(data, start, end) or (start, end, self._fake(data, start, end))
                faked[start:end] = fake
        return self._in_wide_text(bytes(faked), narrow(data)) if b"\0" in data else bytes(faked)

    def scrambled(self, value: bytes) -> bytes:
        if value not in self._fakes:
            self._fakes[value] = _SHAPE.sub(lambda part: part[1] or self._pick(_ALPHABETS[0]), value)
        return self._fakes[value]

    def _merged_spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        low = high = 0
        for start, end, _ in self._spans(data):
            if start >= high:
                yield from [(low, high)] * (high > low)
                low = start
            high = max(high, end)
        yield from [(low, high)] * (high > low)

    def _fake(self, data: bytes, start: int, end: int) -> bytes:
        value, before = data[start:end], data[max(0, start - _LABEL_REACH) : start]
        if value not in self._fakes and len(value) <= _LONGEST_TOKEN:
            if known := next(
                (each for _, each in _formats().triggered(before + value) if _fits(each, before, value)), None
            ):
                self._fakes[value] = self._like(known, before, value)
            elif re.fullmatch(rb"[0-9a-f]{16,}", value):
                self._fakes[value] = b"".join(self._pick(_ALPHABETS[5]) for _ in value)
        return self.scrambled(value)

    def _like(self, known: Format, before: bytes, token: bytes) -> bytes:
        """Each character gives way to one from the widest alphabet that the format takes there."""
        fake = token
        for at in range(len(token)):
            if token[at : at + 1].isalnum() or token[at : at + 1] in b"+/_-":
                head, tail = fake[:at], fake[at + 1 :]
                fitting = (a for a in _ALPHABETS if all(_fits(known, before, head + c + tail) for c in _probes(a)))
                fake = head + self._pick(alphabet) + tail if (alphabet := next(fitting, None)) else fake
        is_summed = known.checksum and checksums.github(decode(token))
        return checksums.with_github_sum(fake.decode()).encode() if is_summed else fake

    def _in_base64(self, data: bytes, start: int, end: int) -> tuple[int, int, bytes] | None:
        """A whole run of base64 whose text holds the secret."""
        low = len(data[:start].rstrip(_BASE64))
        high = len(data) - len(data[end:].lstrip(_BASE64).lstrip(b"="))
        try:
            text = base64.b64decode(data[low:high], validate=True)
        except binascii.Error:
            return None
        if not text.isascii() or (fake := self.replace(text)) == text:
            return None
        encoded = base64.b64encode(fake)
        is_gone = len(encoded) == high - low and encoded[start - low : end - low] != data[start:end]
        return (low, high, encoded) if is_gone else None

    def _in_wide_text(self, data: bytes, narrowed: bytes) -> bytes:
        for start, end in self._merged_spans(narrowed):
            value, fake = narrowed[start:end], self._fake(narrowed, start, end)
            for gap in (b"\0", b"\0\0\0"):
                data = data.replace(_spaced(value, gap), _spaced(fake, gap))
        return data

    def _pick(self, alphabet: str) -> bytes:
        return self._random.choice(alphabet).encode()


@cache
def _formats() -> Matcher[Format]:
    return Matcher((known.cue, known.pattern, known) for known in FORMATS)


def _fits(known: Format, before: bytes, token: bytes) -> bool:
    text = before + token if known.label else token
    return any(match.span(1) == (len(text) - len(token), len(text)) for match in regex(known.pattern).finditer(text))


def _spaced(text: bytes, gap: bytes) -> bytes:
    return gap.join(bytes([byte]) for byte in text)


def _probes(alphabet: str) -> Iterator[bytes]:
    """The ends of each of its ranges."""
    return (char.encode() for char in "09azAZfF27" if char in alphabet)
