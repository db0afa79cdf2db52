"""Reads the XML that test tools write, which is not always well formed: they copy a test's output into it as it is."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.parsers import expat

from gate.core.regex import regex
from gate.core.text import saved_encoding, strip_ansi

UNREADABLE = (expat.ExpatError, ValueError, LookupError, OSError)

_CHUNK = 1 << 20
_LONGEST_REFERENCE = 12
_CONTROL = regex("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = regex(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));")
# XML has no way to hold the escape character, so this symbol for it takes its place while the report is parsed.
_ESCAPE, _ESCAPE_SYMBOL = "\x1b", "\u241b"


def parse_report(
    report: Path,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None],
    characters: Callable[[str], None],
) -> None:
    """Streams, since a report can hold all that the tests printed. Raises one of `UNREADABLE`."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.EntityDeclHandler = _refuse_entity
    for chunk in _chunks(report):
        parser.Parse(_CONTROL.sub(lambda found: _stand_in(found[0]), _REFERENCE.sub(_legal_reference, chunk)))
    parser.Parse("", True)


def without_colours(text: str) -> str:
    """For text that came from `parse_report`."""
    return strip_ansi(text.replace(_ESCAPE_SYMBOL, _ESCAPE))


def _chunks(report: Path) -> Iterator[str]:
    """None ends inside a character reference."""
    with report.open("rb") as file:
        encoding = saved_encoding(file.read(2))
    with report.open(encoding=encoding, errors="replace") as text:
        chunk = text.read(_CHUNK).lstrip()
        while following := text.read(_CHUNK):
            cut = chunk.rfind("&", -_LONGEST_REFERENCE)
            cut = len(chunk) if cut < 0 else cut
            yield chunk[:cut]
            chunk = chunk[cut:] + following
        yield chunk


def _legal_reference(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF:
        return "\ufffd"
    return _stand_in(chr(code)) if _CONTROL.match(chr(code)) else reference[0]


def _stand_in(character: str) -> str:
    return _ESCAPE_SYMBOL if character == _ESCAPE else "\ufffd"


def _refuse_entity(*_: object) -> None:
    raise ValueError("it declares an entity")
