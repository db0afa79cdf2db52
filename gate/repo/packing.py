"""A head start for `git add` on many new files: their objects, in uncompressed packs.

Git spends most of that time on writing objects, and writes none that it already has. It still reads and hashes every
file itself, so it alone decides the tree. An object that it does not want, such as that of a file which a filter
converts or which has changed since, is never used. gitformat-pack(5) describes the files.
"""

import hashlib
import os
import stat
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from gate.system.files import read_plain_file, write_atomically

LARGEST_FILE = 4 << 20
_PACK_BYTES = 4 << 20
_THREADS = 2
_TYPE_NUMBERS = {b"tree": 2, b"blob": 3}
_FOLDER_MODE = b"40000"


class _Entry(NamedTuple):
    mode: bytes
    oid: bytes


def pack_files(root: Path, paths: Sequence[bytes], objects: Path, algorithm: str) -> None:
    """Adds the files to that object folder, with the trees of folders that hold nothing else."""
    (objects / "pack").mkdir(exist_ok=True)
    top = os.fsencode(root)

    def pack_blobs(some: Sequence[bytes]) -> dict[bytes, _Entry]:
        writer, entries = _PackWriter(objects / "pack", algorithm), {}
        for path in some:
            if file := read_plain_file(top + b"/" + path, LARGEST_FILE):
                mode = b"100755" if file.mode & stat.S_IXUSR else b"100644"
                entries[path] = _Entry(mode, writer.add(b"blob", file.content))
        writer.flush()
        return entries

    with ThreadPoolExecutor(_THREADS) as pool:
        shares = pool.map(pack_blobs, [paths[start::_THREADS] for start in range(_THREADS)])
        files = {path: entry for share in shares for path, entry in share.items()}
    _pack_trees(files, _PackWriter(objects / "pack", algorithm))


def _pack_trees(files: dict[bytes, _Entry], writer: "_PackWriter") -> None:
    # By depth, so that a folder's tree is made after those of the folders in it.
    levels: dict[int, dict[bytes, _Entry]] = defaultdict(dict)
    for path, entry in files.items():
        levels[path.count(b"/")][path] = entry
    for depth in range(max(levels, default=0), 0, -1):
        rows: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
        for path, (mode, oid) in levels[depth].items():
            folder, _, name = path.rpartition(b"/")
            sort_key = name + b"/" if mode == _FOLDER_MODE else name
            rows[folder][sort_key] = b"%s %s\0%s" % (mode, name, oid)
        for folder, unsorted in rows.items():
            tree = b"".join(row for _, row in sorted(unsorted.items()))
            levels[depth - 1][folder] = _Entry(_FOLDER_MODE, writer.add(b"tree", tree))
    writer.flush()


class _PackWriter:
    """It begins a new pack every few megabytes, which bounds the memory."""

    def __init__(self, folder: Path, algorithm: str) -> None:
        self._folder = folder
        self._algorithm = algorithm
        self._packed: dict[bytes, bytes] = {}
        self._size = 0

    def add(self, kind: bytes, content: bytes) -> bytes:
        """Returns the object's id."""
        oid = self._hash(b"%s %d\0" % (kind, len(content)), content)
        self._packed[oid] = _object_header(kind, len(content)) + zlib.compress(content, 0)
        self._size += len(content)
        if self._size >= _PACK_BYTES:
            self.flush()
        return oid

    def flush(self) -> None:
        if not self._packed:
            return
        oids = sorted(self._packed)
        records = [self._packed[oid] for oid in oids]
        header = struct.pack(">4sII", b"PACK", 2, len(oids))
        body = b"".join([header, *records])
        checksum = self._hash(body)
        offsets = accumulate(map(len, records[:-1]), initial=len(header))
        first_bytes = Counter(oid[0] for oid in oids)
        index = b"".join(
            [
                struct.pack(">4sI", b"\xfftOc", 2),
                struct.pack(">256I", *accumulate(first_bytes[byte] for byte in range(256))),
                *oids,
                struct.pack(f">{len(oids)}I", *map(zlib.crc32, records)),
                struct.pack(f">{len(oids)}I", *offsets),
                checksum,
            ]
        )
        self._packed, self._size = {}, 0

        # Git sees a pack only once it has an index.
        index_file = self._folder / f"pack-{checksum.hex()}.idx"
        if not index_file.exists():
            with index_file.with_suffix(".pack").open("wb") as pack:
                pack.writelines([body, checksum])
            write_atomically(index_file, index + self._hash(index), durable=False)

    def _hash(self, *parts: bytes) -> bytes:
        digest = hashlib.new(self._algorithm, usedforsecurity=False)
        for part in parts:
            digest.update(part)
        return digest.digest()


def _object_header(kind: bytes, size: int) -> bytes:
    """The type and four bits of the size, then seven bits a byte. The top bit says that another byte follows."""
    header = bytearray([_TYPE_NUMBERS[kind] << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)
