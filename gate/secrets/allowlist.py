"""detect-secrets' allow-list comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gate.secrets.blobs import Window
from gate.secrets.matching import Match, regex

CUE = "list(?:[ -]nextline)?[ -]secret"
_COMMENT = r"(?:#|//|/\*|'|--|<!--[# \t]*) *pragma: ?(?:allow|white)list([ -]nextline)?[ -]secret"
_REACH = 4096


class AllowComment(NamedTuple):
    line: int
    """The line that it covers."""
    covered: bytes
    """That line, without its indentation."""
    places: tuple[tuple[str, bytes], ...]
    """Ways to recognise the same comment in another version of the file, whatever value it covers there."""


def comments_in(window: Window) -> Iterator[AllowComment]:
    for match in regex(_COMMENT).finditer(window.data):
        if window.owns(match.start()) and (comment := _comment_at(window, match)):
            yield comment


def _comment_at(window: Window, match: Match) -> AllowComment | None:
    data = window.data
    start, end = window.line_around(*match.span(), _REACH)
    line = window.line_number(start)
    if match.start(1) < 0:
        covered = data[start:end].strip()
        return AllowComment(line, covered, (("beside", _name_in(covered)),))
    if data[start : match.start()].strip():
        return None  # After code, detect-secrets does not honour this form either.
    covered = data[slice(*window.line_around(end + 1, end + 1, _REACH))].strip()
    above = data[slice(*window.line_around(start - 1, start - 1, _REACH))].strip() if start else b""
    return AllowComment(line + 1, covered, (("above", _name_in(covered)), ("below", above)))


def _name_in(line: bytes) -> bytes:
    """What comes before the value."""
    name = re.match(rb"[^=:]*[=:]", line)
    return name[0] if name else b""
