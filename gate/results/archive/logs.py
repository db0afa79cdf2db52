"""Output of any size, redacted on its way to disk."""

import re
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from gate.core.text import decode, strip_ansi
from gate.core.words import HEADING_MARK, heading

if TYPE_CHECKING:
    from gate.secrets.redaction import Redactor

HEAD_BYTES = 48 << 20
TAIL_BYTES = 2 << 20
BROKEN_OFF = b"[verify-gate: the rest is left out]"
_RECENT_BYTES = 256 << 10
_EXCERPT_LINES = 12
# The rest of a cut line, and of a key's body, could be a secret that no rule recognises without its start.
_CUT_START = re.compile(rb"[^\n]{0,8192}\n?(?:[-+ ]?[A-Za-z0-9+/=]{16,}\r?\n)*")


class Log:
    """Past its limit, a log keeps its start and its end, so that a runaway test cannot fill the disk."""

    def __init__(self, store: Callable[[bytes], None], redactor: "Redactor") -> None:
        self._store = store
        self._redactor = redactor
        self._stream = redactor.stream()
        self._seen = 0
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._dropped = 0
        self._recent = bytearray()

    def write(self, chunk: bytes) -> None:
        if self._seen < HEAD_BYTES:
            self._seen += len(chunk)
            self._keep(self._stream.feed(chunk))
            return
        self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size - len(self._tail[0]) >= TAIL_BYTES:
            oldest = len(self._tail.popleft())
            self._tail_size -= oldest
            self._dropped += oldest

    def break_off(self) -> None:
        """The output goes on, unread. What the stream holds is dropped: it may be half of a secret."""
        self._keep(b"\n" + BROKEN_OFF + b"\n")
        self._stream = self._redactor.stream()

    def close(self) -> None:
        tail = b"".join(self._tail)
        if self._dropped:
            # What the stream still holds is dropped too: it may be half of a secret.
            self._keep(b"\n[verify-gate: about %d bytes left out]\n" % self._dropped)
            self._stream, tail = self._redactor.stream(), _CUT_START.sub(b"", tail, count=1)
        self._keep(self._stream.feed(tail) + self._stream.finish())

    def recent_text(self) -> str:
        return strip_ansi(decode(self._recent))

    def excerpt(self, command: str) -> str:
        """The last lines that a command printed."""
        output = self.recent_text().rpartition(self._redactor.text(heading(command)))[2].partition(HEADING_MARK)[0]
        return "\n".join([line.rstrip() for line in output.splitlines() if line.strip()][-_EXCERPT_LINES:])

    def _keep(self, redacted: bytes) -> None:
        self._store(redacted)
        self._recent += redacted
        del self._recent[:-_RECENT_BYTES]
