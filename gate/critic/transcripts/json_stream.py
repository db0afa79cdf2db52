"""JSON of any size in bounded memory. The standard decoder does the work; only values too large for it are walked."""

import json
import re
from collections.abc import Container, Iterator
from typing import TextIO

from gate.core.regex import regex

# A value that fits in this many characters is decoded in one piece.
WINDOW = 4 << 20
_ITEM_CHARACTERS = 16 << 20
_DECODER = json.JSONDecoder(strict=False)
_SPACE = regex(r"[\s\ufeff]*")
_STRING_BODY = regex(r'(?:[^"\\]++|\\u.{4}|\\[^u])*+', re.DOTALL)
_DOCUMENT = regex(r'\[\s*(?:[\[\]{]|null|\Z)|\{[ \t]*\n\s*"')
_OBJECT = regex(r'\{ ?"')
_MOST_FALSE_STARTS = 100
_LONGEST_ESCAPE = 6
_TOO_LARGE = object()


class BrokenJson(ValueError):
    pass


class JsonStream:
    def __init__(self, file: TextIO) -> None:
        self.holes = 0
        """How many values had a raw NUL. A crash leaves runs of them, which can join two records into a valid one."""
        self._file = file
        self._text = ""
        self._at = 0
        self._lines = 1
        self._counted = 0
        self._exhausted = False
        self._room = 0

    @property
    def line(self) -> int:
        self._lines += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._lines

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            self._fill()
            self._at = _end(_SPACE, self._text, self._at)
            if self._at < len(self._text) or self._exhausted:
                self._fill()
                return self._text[self._at : self._at + 1]

    def opens_document(self) -> bool:
        """An array, unlike a log line such as `[INFO] ready`, or an object that is laid out over many lines."""
        return bool(_DOCUMENT.match(self._text, self._at))

    def take_line(self) -> str:
        """The rest of the line. Of a very long one, only its end."""
        taken = ""
        while (end := self._text.find("\n", self._at)) < 0 and not self._exhausted:
            taken, self._at = self._text[self._at :], len(self._text)
            self._fill()
        end = len(self._text) if end < 0 else end + 1
        taken, self._at = taken + self._text[self._at : end], end
        return taken

    def pieces(self, long_lists: Container[str]) -> Iterator[object]:
        """The next value. A large array comes item by item, and so do a large object's lists of the given names."""
        if (value := self._small()) is not _TOO_LARGE:
            yield value
        elif self.peek() == "[":
            for _ in self._members("]"):
                yield self._bounded()
        else:
            others: dict[str, object] = {}
            self._room = _ITEM_CHARACTERS
            for key in self._members("}"):
                if key in long_lists and self.peek() == "[":
                    yield others
                    for _ in self._members("]"):
                        yield {key: [self._bounded()]}
                    others, self._room = {}, _ITEM_CHARACTERS
                else:
                    has_room, member = self._room > 0, self._value()
                    if has_room:
                        others[key] = member
            yield others

    def _bounded(self) -> object:
        self._room = _ITEM_CHARACTERS
        return self._value()

    def _value(self) -> object:
        """What does not fit is left out: the middle of a long string, and the later members of a long collection."""
        opening = self.peek()
        start = self._at
        if (value := self._small()) is not _TOO_LARGE:
            self._room -= self._at - start + 64
            return value
        if opening == '"':
            return self._long_string()
        kept = {}
        for position, key in enumerate(self._members("]" if opening == "[" else "}")):
            has_room, member = self._room > 0, self._value()
            if has_room:
                kept[position if opening == "[" else key] = member
        return list(kept.values()) if opening == "[" else kept

    def _small(self) -> object:
        opening = self.peek()
        start = self._at
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except RecursionError as error:
            raise BrokenJson from error
        except ValueError as error:
            stopped = getattr(error, "pos", self._at)
            ran_out = stopped > len(self._text) - 16 or str(error).startswith("Unterminated string")
            if self._exhausted or not ran_out or opening not in '"[{':
                raise BrokenJson from error
            return _TOO_LARGE
        self.holes += self._text.find("\0", start, self._at) >= 0
        return value

    def _members(self, closing: str) -> Iterator[str]:
        """Stops before each member, which the caller must read. Yields its key, if it has one."""
        self._at += 1
        while self.peek() != closing:
            key = self._small() if closing == "}" else ""
            if not isinstance(key, str):
                raise BrokenJson
            if closing == "}":
                self._expect(":")
            yield key
            if self.peek() != closing:
                self._expect(",")
        self._at += 1

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise BrokenJson
        self._at += 1

    def _long_string(self) -> str:
        self._at += 1
        head, tail, keep = "", "", WINDOW // 16
        while True:
            self._fill()
            end = _end(_STRING_BODY, self._text, self._at)
            try:
                part = _DECODER.decode(f'"{self._text[self._at : end]}"')
            except ValueError as error:
                raise BrokenJson from error
            head, tail, self._at = head or part[:keep], (tail + part[-keep:])[-keep:], end
            if self._text.startswith('"', end):
                self._at += 1
                self._room -= 2 * keep
                return f"{head}\n{tail}"
            if self._exhausted or len(self._text) - end > _LONGEST_ESCAPE:
                raise BrokenJson

    def _fill(self) -> None:
        if not self._exhausted and len(self._text) - self._at < WINDOW:
            self._lines, self._counted = self.line, 0
            more = self._file.read(WINDOW)
            self._text, self._at, self._exhausted = self._text[self._at :] + more, 0, len(more) < WINDOW


def last_object(line: str) -> tuple[str, object]:
    """What comes before the whole object that ends the line, and that object. Without one, the line and None."""
    line = line.rstrip()
    at = false_starts = 0
    while (start := _OBJECT.search(line, at)) and false_starts < _MOST_FALSE_STARTS:
        try:
            value, at = _DECODER.raw_decode(line, start.start())
        except (ValueError, RecursionError):
            at, false_starts = start.end(), false_starts + 1
            continue
        if at == len(line):
            return line[: start.start()], value
    return line, None


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
