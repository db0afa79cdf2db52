"""Replacing secrets in text and in streams of any length."""

import re
from collections.abc import Iterable

from gate.core.policy import SecretRule
from gate.secrets.matching import to_bytes, to_text
from gate.secrets.sensitive import Sensitive, Span

MARKER = b"[REDACTED]"

# A stream decides on a byte only with this much in view on both sides of it.
_MARGIN = 16 * 1024
_BATCH = 128 * 1024
# Enough of a match's beginning for its rule to recognise it again.
_OPENING = 1024


class Redactor:
    """Removes the given values, and by rule whatever has the shape of a credential. JSON stays valid."""

    def __init__(self, values: Iterable[str], own_rules: Iterable[SecretRule] = ()) -> None:
        self._sensitive = Sensitive(values, own_rules)

    def text(self, text: str) -> str:
        stream = self.stream()
        return to_text(stream.feed(to_bytes(text)) + stream.finish())

    def lines(self, text: str) -> str:
        """With every line where it was, even after a key of many lines."""
        data, parts, done = to_bytes(text), [], 0
        for span in self.spans(data):
            if span.end > done:
                start = max(span.start, done)
                parts += [data[done:start], MARKER, b"\n" * data.count(b"\n", start, span.end)]
                done = span.end
        return to_text(b"".join([*parts, data[done:]]))

    def spans(self, data: bytes) -> list[Span]:
        return self._sensitive.spans(data)

    def stream(self) -> "RedactingStream":
        return RedactingStream(self._sensitive)


class RedactingStream:
    """Output lags behind input by up to 150 kB, until `finish`."""

    def __init__(self, sensitive: Sensitive) -> None:
        self._sensitive = sensitive
        self._buffer = bytearray()
        self._done = 0
        """The buffer up to here has been written or replaced, and is kept only as context."""
        self._ends_in_marker = False

    def feed(self, chunk: bytes) -> bytes:
        output = []
        for at in range(0, len(chunk), _BATCH):
            self._buffer += chunk[at : at + _BATCH]
            if len(self._buffer) - self._done >= _BATCH + _MARGIN:
                output.append(self._release(len(self._buffer) - _MARGIN))
        return b"".join(output)

    def finish(self) -> bytes:
        output = self._release(len(self._buffer))
        self._buffer, self._done, self._ends_in_marker = bytearray(), 0, False
        return output

    def _release(self, limit: int) -> bytes:
        data = bytes(self._buffer)
        spans = self._sensitive.spans(data)
        output = []
        for span in spans:
            start, end = _past_escape(data, span.start), _past_escape(data, span.end)
            if start >= limit or end <= max(start, self._done):
                continue
            if start > self._done or not self._ends_in_marker:
                output += [data[self._done : start], MARKER]
            self._done, self._ends_in_marker = end, True
        if self._done < limit:
            output.append(data[self._done : limit])
            self._done, self._ends_in_marker = limit, False
        self._forget(limit - _MARGIN, spans)
        return b"".join(output)

    def _forget(self, until: int, spans: list[Span]) -> None:
        """Drop old context, but for the opening of a key or token that still goes on."""
        origin = next((span.origin for span in spans if span.origin < until < span.end), None)
        if origin is None:
            origin = kept = max(0, until)
        else:
            kept = min(origin + _OPENING, until)
        until = max(kept, until)
        self._buffer = self._buffer[origin:kept] + self._buffer[until:]
        self._done -= origin + until - kept


def _past_escape(data: bytes, position: int) -> int:
    """The position itself, or the end of the JSON escape that it would cut in two."""
    slash = data.rfind(b"\\", max(0, position - 5), position)
    if slash < 0:
        return position
    before = data[max(0, slash - 255) : slash + 1]
    opens_escape = (len(before) - len(before.rstrip(b"\\"))) % 2
    escape = re.match(rb'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])', data[slash : slash + 6])
    return max(position, slash + escape.end()) if opens_escape and escape else position
