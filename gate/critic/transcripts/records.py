"""A JSON or JSON Lines file as a stream of objects, and safe access to fields that may hold anything."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from gate.core.errors import CannotVerify
from gate.core.text import load_json, saved_encoding
from gate.critic.transcripts.json_stream import BrokenJson, JsonStream

Record = dict[str, object]

_LONG_LISTS = ("messages", "steps", "trajectory", "history")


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
    raw = path.open("rb")
    return io.TextIOWrapper(raw, encoding=saved_encoding(raw.peek(2)), errors="replace")


def read_records(path: Path) -> Iterator[Record]:
    """A large document arrives in parts, so no reader may need one of its long lists beside another key."""
    with open_text(path) as file:
        for value in _values(JsonStream(file), path):
            yield from as_records(value if isinstance(value, list) else [value])


def _values(stream: JsonStream, path: Path) -> Iterator[object]:
    # Only the last record may be broken: one lost from the middle could be the failing test run.
    # Lines that are not JSON at all come from a stream captured together with standard error.
    is_first, broken = True, None
    while opening := stream.peek():
        if opening != "{" and not (opening == "[" and is_first and stream.opens_records()):
            stream.skip_line()
            continue
        if broken:
            raise CannotVerify(f"Line {broken} of {path} is not valid JSON.", "Repair the line, or export it again.")
        try:
            yield from stream.pieces(_LONG_LISTS)
        except (BrokenJson, RecursionError):
            if is_first:
                raise CannotVerify(
                    f"{path} is not valid JSON; it may have been cut short.",
                    "Wait until the agent has finished writing it, or export it again.",
                ) from None
            broken = stream.line
            stream.skip_line()
        is_first = False
