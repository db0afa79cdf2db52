"""The body of a private key, however it is wrapped: in a patch, a JSON string, source code or a numbered listing."""

import re
from collections.abc import Iterator

from gate.secrets.matching import regex

# A form's encoding writes a space as `+`.
CUE = "[ +]PRIVATE[ +]KEY|Private-Lines:[ +]"
HEADER = r"BEGIN[ +A-Z0-9]*[ +]PRIVATE[ +]KEY(?:[ +]BLOCK)?|Private-Lines:[ +]\d+"
FOOTER = r"END[ +A-Z0-9]*[ +]PRIVATE[ +]KEY"

# Between the header and the body there may be a cipher's name or comments; between lines, only wrapping.
_FIRST_GAP = 400
_GAP = 100
_FULL_LINE = 32
_LOOK_BACK = 4096
# Escapes come first, so that the `n` of `\n` starts no run. A patch's `+` is not part of one either.
_PIECE = rb"\\+(?:u[0-9a-f]{4}|[^/])\+?|(?:\n|\A)\+|(-- ?(?:END|BEGIN)|Private-MAC)|((?:[A-Za-z0-9+/=]|\\/)++)"

Span = tuple[int, int]


def body_after(data: bytes, header_end: int) -> list[Span]:
    """The lines of base64 that follow a header. None do where the header is only mentioned."""
    body: list[Span] = []
    short: list[Span] = []
    reach = header_end + _FIRST_GAP
    for piece in re.compile(_PIECE).finditer(data, header_end):
        if piece[1]:
            return body + short if body and piece.start() <= reach else body
        if piece.start() > reach:
            break
        if piece[2] and _is_key_line(piece[2]):
            # In a patch, the short last line of the old key comes before the new one.
            body += [*(_endings(data, short) if body else ()), piece.span()]
            short, reach = [], piece.end() + _GAP
        elif piece[2] and len(piece[2]) >= 4 and not piece[2].isdigit():
            short.append(piece.span())  # The last line, if the footer follows.
    return body + _endings(data, short[:1]) if body else []


def body_before(data: bytes, footer_start: int) -> Iterator[Span]:
    """What a patch's context shows of a key whose header is out of sight."""
    start = max(0, footer_start - _LOOK_BACK)
    if next(regex(HEADER).finditer(data, start, footer_start), None):
        return
    reach = footer_start - 2 * _GAP
    first = None
    for piece in reversed(list(re.compile(_PIECE).finditer(data, start, footer_start))):
        if piece.end() < reach or piece[1]:
            break
        if piece[2] and _is_key_line(piece[2]):
            first, reach = piece.start(), piece.start() - _GAP
    if first is not None:
        yield from body_after(data, first)


def _endings(data: bytes, runs: list[Span]) -> list[Span]:
    return [(start, end) for start, end in runs if end - start >= 8 and _is_base64(data[start:end])]


def _is_key_line(run: bytes) -> bool:
    return len(run) >= _FULL_LINE and _is_base64(run)


def _is_base64(run: bytes) -> bool:
    """Unlike a word or a hash, base64 mixes both cases."""
    return run.endswith(b"=") or not (run.islower() or run.isupper() or run.isdigit() or run.istitle())
