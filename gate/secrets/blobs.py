"""The content of git objects, in windows of bounded size. No attribute, diff driver or locale has a say."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, NamedTuple

from gate.core.errors import CannotVerify
from gate.secrets.archives import MOST_BYTES, TOO_LARGE, Member, Unpacker, is_archive
from gate.secrets.matching import regex
from gate.system.git import Repository

CHUNK = 256 * 1024
_MARGIN = 16 * 1024
# UTF-32 first: its little-endian mark begins with UTF-16's.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WIDE_ASCII = r"\x00{0,3}(?:[\t\n\r -~]\x00{1,3}){8,}"


class Window(NamedTuple):
    """Each byte of an object is in `data[start:end]` of one window. The rest of `data` is context."""

    data: bytes
    start: int
    end: int
    first_line: int
    is_text: bool
    member: str | None = None
    """For a part of an archive, the name of the file in it. Empty if it has none."""

    def owns(self, position: int) -> bool:
        return self.start <= position < self.end

    def line_number(self, position: int) -> int:
        return self.first_line + self.data.count(b"\n", 0, position)

    def line_around(self, start: int, end: int, reach: int) -> tuple[int, int]:
        """The bounds of the line that holds this span, going no further than `reach` to either side."""
        low, high = max(0, start - reach), min(len(self.data), end + reach)
        stop = self.data.find(b"\n", end, high)
        return max(low, self.data.rfind(b"\n", low, start) + 1), high if stop < 0 else stop


class Blob(NamedTuple):
    size: int
    windows: Iterator[Window]
    gaps: list[str]
    """Why parts of an archive were not read. It is filled as the windows are."""


def read(repo: Repository, oids: Sequence[str]) -> Iterator[Blob]:
    """Each object in the order asked, from one git process. Its windows can be read until the next is taken."""
    if not oids:
        return
    unpacker = Unpacker()
    with repo.stream("cat-file", "--batch", "--buffer", stdin="\n".join([*oids, ""]).encode()) as output:
        for oid in oids:
            size = _size(oid, output.readline())
            chunks = _chunks(output, oid, size)
            gaps: list[str] = []
            yield Blob(size, _with_members(chunks, size, unpacker, gaps), gaps)
            for _ in chunks:  # whatever the caller did not read
                pass
            output.read(1)


def _with_members(chunks: Iterator[bytes], size: int, unpacker: Unpacker, gaps: list[str]) -> Iterator[Window]:
    opening = next(chunks, b"")
    if not is_archive(opening):
        yield from windows(chain([opening], chunks))
    elif size > MOST_BYTES:
        gaps.append(TOO_LARGE)
        yield from windows(chain([opening], chunks))
    else:
        yield from member_windows(unpacker.members(b"".join([opening, *chunks]), gaps))


def member_windows(members: Iterator[Member]) -> Iterator[Window]:
    """None counts as text: nobody can act on a guess, or add an allow-list comment, inside an archive."""
    for name, content in members:
        yield from (window._replace(is_text=False, member=name) for window in windows_of(content))


def windows_of(content: bytes) -> Iterator[Window]:
    return windows(content[at : at + CHUNK] for at in range(0, len(content), CHUNK))


def windows(chunks: Iterator[bytes]) -> Iterator[Window]:
    chunk = next(chunks, b"")
    if len(chunk) < CHUNK and b"\0" not in chunk and chunk[:1] < b"\x80":
        # Most files are plain, and of one window.
        following = next(chunks, None)
        if following is None:
            yield Window(chunk, 0, len(chunk), 1, True)
            return
        chunks = chain([following], chunks)
    encoding = next((name for mark, name in _WIDE_MARKS if chunk.startswith(mark)), None)
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace") if encoding else None
    # The raw bytes of a wide file are read too, because `>>` appends to it in another encoding.
    decoded = _Slider(is_text=True)
    raw = _Slider(is_text=not decoder and b"\0" not in narrow(chunk[:8000])[:-32])
    chunk = chunk.removeprefix(codecs.BOM_UTF8)
    while chunk:
        following = next(chunks, b"")
        if decoder:
            yield decoded.slide(decoder.decode(chunk).encode(), is_last=not following)
        yield raw.slide(chunk, is_last=not following)
        chunk = following


class _Slider:
    def __init__(self, is_text: bool) -> None:
        self._last = Window(b"", 0, 0, 1, is_text)

    def slide(self, chunk: bytes, is_last: bool) -> Window:
        last = self._last
        dropped = max(0, last.end - _MARGIN)
        data = last.data[dropped : last.end] + narrow(last.data[last.end :] + chunk)
        start = last.end - dropped
        end = len(data) if is_last else max(start, len(data) - _MARGIN)
        self._last = Window(data, start, end, last.line_number(dropped), last.is_text)
        return self._last


def narrow(data: bytes) -> bytes:
    """Turn runs of UTF-16 or UTF-32 that no byte order mark announces into ASCII."""
    if b"\0" not in data:
        return data
    parts, position = [], 0
    for run in regex(_WIDE_ASCII).finditer(data):
        parts += [data[position : run.start()], run[0].replace(b"\0", b"")]
        position = run.end()
    return b"".join([*parts, data[position:]])


def _chunks(output: IO[bytes], oid: str, size: int) -> Iterator[bytes]:
    while size:
        chunk = output.read(min(size, CHUNK))
        if not chunk:
            raise _unreadable(oid)
        size -= len(chunk)
        yield chunk


def _size(oid: str, header: bytes) -> int:
    # Git answers "missing" for an absent object, and still exits with 0.
    fields = header.split()
    if len(fields) != 3:
        raise _unreadable(oid)
    return int(fields[2])


def _unreadable(oid: str) -> CannotVerify:
    return CannotVerify(f"Git cannot read object {oid}.", "Run `git fsck`, and fetch what is missing.", "git-failed")
