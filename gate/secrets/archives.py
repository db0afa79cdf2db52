"""The files inside zip and tar archives and compressed files. They are read in memory, and nothing is extracted."""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

DEEPEST = 3
MOST_MEMBERS = 10_000
MOST_BYTES = 100_000_000
"""Unpacked, over all that one file of the change holds."""
MOST_BYTES_IN_ALL = 1_000_000_000

_ZIP = re.compile(rb"PK\x03\x04")
_TAR = re.compile(rb".{257}ustar[\0 ]", re.S)
_COMPRESSED = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)")
_PIECE = 1 << 16
_ENCRYPTED = 1
_USUAL_HEADER = 4096
TOO_LARGE = f"it holds more than {MOST_BYTES // 10**6} MB"


class Member(NamedTuple):
    name: str
    """With those of the archives around it. Empty for what a compressed file holds, and for an archive's own bytes."""
    content: bytes


def is_archive(opening: bytes) -> bool:
    return bool(_ZIP.match(opening) or _COMPRESSED.match(opening) or _TAR.match(opening))


class Unpacker:
    def __init__(self) -> None:
        self._bytes_left_in_all = MOST_BYTES_IN_ALL
        self._bytes_left = self._members_left = 0
        self._gaps: list[str] = []

    def members(self, archive: bytes, gaps: list[str]) -> Iterator[Member]:
        """Of one file of the change. `gaps` is told why, each time that a part is left unread."""
        self._bytes_left, self._members_left, self._gaps = MOST_BYTES, MOST_MEMBERS, gaps
        return self._unpacked(Member("", archive), 1)

    def _unpacked(self, archive: Member, depth: int) -> Iterator[Member]:
        try:
            for name, content in self._listed(archive.content):
                member = Member("/".join(filter(None, (archive.name, name))), content)
                if not is_archive(content):
                    yield member
                elif _COMPRESSED.match(archive.content) and _TAR.match(content):
                    yield from self._unpacked(member, depth)  # A compressed tar archive is one level, not two.
                elif depth < DEEPEST:
                    yield from self._unpacked(member, depth + 1)
                else:
                    self._gaps.append(f"it has archives more than {DEEPEST} deep")
                    yield member
        except Exception:  # Each format's library has errors of its own, and damage brings out others.
            self._gaps.append("it is damaged")
            yield archive
        else:
            if not _TAR.match(archive.content):
                yield archive  # For its names and comments.

    def _listed(self, content: bytes) -> Iterator[Member]:
        if _ZIP.match(content):
            return self._in_zip(content)
        if compression := _COMPRESSED.match(content):
            return iter([Member("", self._read(_decompressing(content, compression.lastgroup)))])
        return self._in_tar(content)

    def _in_zip(self, content: bytes) -> Iterator[Member]:
        import zipfile

        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in archive.infolist():
                if not self._may_take_another():
                    return
                if entry.flag_bits & _ENCRYPTED:
                    self._gaps.append("it is encrypted")
                elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # zipfile unpacks the other methods with no bound on their size.
                    self._gaps.append("it uses a method other than deflate")
                elif self._fits(entry.file_size):
                    yield Member(entry.filename, self._read(archive.open(entry)))

    def _in_tar(self, content: bytes) -> Iterator[Member]:
        import tarfile

        rest, done = [b"\n"], 0  # With a byte in front, the rest is not taken for a tar archive again.
        headers = _Headers(content)
        with tarfile.open(fileobj=headers, mode="r:") as archive:
            for entry in archive:
                if not self._may_take_another():
                    break
                headers.allowance += _USUAL_HEADER
                if entry.isfile() and not entry.issparse():
                    rest.append(content[done : entry.offset_data])
                    done = entry.offset_data + entry.size
                    yield Member(entry.name, content[entry.offset_data : done])
        # The names and links, and whatever follows a damaged header, at which tarfile stops without a word.
        yield Member("", b"".join([*rest, content[done:]]))

    def _may_take_another(self) -> bool:
        self._members_left -= 1
        if self._members_left < 0:
            self._gaps.append(f"it has more than {MOST_MEMBERS:,} members")
        return self._members_left >= 0

    def _fits(self, size: int) -> bool:
        if size > self._bytes_left:
            self._gaps.append(TOO_LARGE)
        elif size > self._bytes_left_in_all:
            self._gaps.append(f"the change's archives hold more than {MOST_BYTES_IN_ALL // 10**6:,} MB")
        return size <= min(self._bytes_left, self._bytes_left_in_all)

    def _read(self, file: IO[bytes] | io.BufferedIOBase) -> bytes:
        """As much as there is room for, and as much as comes before any damage."""
        content = io.BytesIO()
        read = getattr(file, "read1", file.read)  # Unlike `read`, it does not drop what it had when it fails.
        try:
            with file:
                while (piece := read(_PIECE)) and self._fits(len(piece)):
                    content.write(piece)
                    self._bytes_left -= len(piece)
                    self._bytes_left_in_all -= len(piece)
        except Exception:
            self._gaps.append("it is damaged")
        return content.getvalue()


class _Headers(io.BytesIO):
    """tarfile is asked only for the headers, and takes minutes over huge ones."""

    allowance = 32 * _USUAL_HEADER

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.allowance -= len(data)
        if self.allowance < 0:
            raise ValueError("its headers are too large")
        return data


def _decompressing(content: bytes, method: str | None) -> io.BufferedIOBase:
    # Not every Python is built with each of these.
    if method == "gzip":
        import gzip

        return gzip.GzipFile(fileobj=io.BytesIO(content))
    if method == "bzip2":
        import bz2

        return bz2.BZ2File(io.BytesIO(content))
    import lzma

    return lzma.LZMAFile(io.BytesIO(content))
