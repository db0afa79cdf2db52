"""A JSON or JSON Lines file as a stream of objects, and safe access to fields that may hold anything."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import load_json, saved_encoding
from gate.critic.transcripts.compression import open_unpacked
from gate.critic.transcripts.json_stream import BrokenJson, JsonStream, last_object

Record = dict[str, object]

_LONG_LISTS = ("messages", "steps", "trajectory", "history")
# A line of standard error can be captured with the records. These are what no such line has, and a broken record does.
_REMAINS = regex(r'\x00|"\w+": ?["{\[]|(?:"|true|false|null)[}\]]*}\s*$')


class Unreadable(CannotVerify):
    """There is a transcript, or may be one, and it is damaged or closed to the gate."""


class Damage(Record):
    """Stands among the records for one that could not be read."""

    def __init__(self, where: str) -> None:
        self.where = where


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_records(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    """A string, or the text parts of a list of content blocks."""
    if isinstance(value, str):
        return value
    return "\n".join(text for part in as_records(value) if isinstance(text := part.get("text"), str))


def parse(text: str) -> object:
    """None for anything that is not JSON."""
    try:
        return load_json(text)
    except ValueError:
        return None


def open_text(path: Path) -> TextIO:
    raw = open_unpacked(path)
    return io.TextIOWrapper(raw, encoding=saved_encoding(raw.peek(2)), errors="replace")


def read_records(path: Path) -> Iterator[Record]:
    """A large document arrives in parts, so no reader may need one of its long lists beside another key."""
    with open_text(path) as file:
        for value in _values(JsonStream(file), path):
            yield from as_records(value if isinstance(value, list) else [value])


def _values(stream: JsonStream, path: Path) -> Iterator[object]:
    is_first = True
    while opening := stream.peek():
        is_document = is_first and stream.opens_document()
        if opening != "{" and not is_document:
            yield from _salvaged(stream, is_broken=False, is_first=is_first)
            continue
        holes = stream.holes
        try:
            yield from stream.pieces(_LONG_LISTS)
            if stream.holes > holes:
                yield Damage(f"line {stream.line}")
        except (BrokenJson, RecursionError):
            if is_document:  # Its lines are not records, so there is no place from which to read on.
                raise cut_short(str(path)) from None
            yield from _salvaged(stream, is_broken=True, is_first=is_first)
        is_first = False


def _salvaged(stream: JsonStream, *, is_broken: bool, is_first: bool) -> Iterator[object]:
    """After a write that was cut off, the next record follows on the same line."""
    where = stream.line
    remains, record = last_object(stream.take_line())
    is_damaged = is_broken or _REMAINS.search(remains)
    if is_damaged:
        yield Damage(f"line {where}")
    if is_damaged or not is_first:  # What a log line quotes must not decide the format.
        yield record


def cut_short(name: str) -> Unreadable:
    return Unreadable(
        f"{name} is not a transcript that can be read. It is not valid JSON, and may have been cut short.",
        "Wait until the agent has finished writing it, or export it again.",
    )
