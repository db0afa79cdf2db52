"""Transcripts that are compressed with Zstandard, as Codex does to its old rollouts, or with gzip."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_ZSTANDARD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_CHUNK = 1 << 20
# A bomb shrinks by thousands of times, which no real transcript does.
_HIGHEST_RATIO = 200
_LOWEST_LIMIT, _HIGHEST_LIMIT = 20_000_000, 1_000_000_000


class _Unpacked(io.RawIOBase):
    """It ends where the damage starts, so that all before it can be read."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.is_damaged = False
        self._file = file
        self._stream, self._errors = _decoder(file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            return 0 if self.is_damaged else self._stream.readinto1(buffer)
        except self._errors:
            self.is_damaged = True
            return 0

    def close(self) -> None:
        self._file.close()
        super().close()


def open_unpacked(path: Path) -> io.BufferedReader:
    """The content of any file, compressed or not. Call `condition` before reading all of it."""
    file = path.open("rb")
    return io.BufferedReader(_Unpacked(file)) if _is_compressed(file) else file


def size_limit(path: Path) -> int:
    return min(max(_HIGHEST_RATIO * path.stat().st_size, _LOWEST_LIMIT), _HIGHEST_LIMIT)


def condition(path: Path) -> Literal["whole", "damaged", "too large"]:
    """Unpacking is far quicker than parsing, so a pass that keeps nothing finds a bomb at once."""
    with path.open("rb") as file:
        if not _is_compressed(file):
            return "whole"
        unpacked, room, buffer = _Unpacked(file), size_limit(path), bytearray(_CHUNK)
        while size := unpacked.readinto(buffer):
            room -= size
            if room < 0:
                return "too large"
        return "damaged" if unpacked.is_damaged else "whole"


def _is_compressed(file: io.BufferedReader) -> bool:
    return file.peek(len(_ZSTANDARD)).startswith((_ZSTANDARD, _GZIP))


def _decoder(file: io.BufferedReader) -> tuple[io.BufferedIOBase, tuple[type[Exception], ...]]:
    """With the errors by which it reports damage."""
    if file.peek(len(_GZIP)).startswith(_GZIP):
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=file), (EOFError, gzip.BadGzipFile, zlib.error)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdFile(file), (EOFError, zstd.ZstdError)
