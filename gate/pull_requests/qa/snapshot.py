"""A folder as it was after setup, so that no scenario depends on what an earlier one left behind."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from gate.system.files import remove_tree

_Signature = tuple[int, ...]


class FolderSnapshot:
    """No process may be using the folder. Links in it are never followed, since untrusted code made them."""

    def __init__(self, folder: Path, copy: Path) -> None:
        self._folder, self._copy = folder, copy
        self._signatures = dict(_walk(str(folder)))
        copy.mkdir()
        for path in self._signatures:
            _copy_entry(folder / path, copy / path)

    def restore(self) -> None:
        """Copies back only what differs: a `node_modules` is rarely touched."""
        intact = set()
        for path, signature in _walk(str(self._folder)):
            if self._signatures.get(path) == signature:
                intact.add(path)
            elif stat.S_ISDIR(signature[0]):
                remove_tree(self._folder / path)
            else:
                (self._folder / path).unlink()
        for path in [path for path in self._signatures if path not in intact]:
            self._signatures[path] = _signature(_copy_entry(self._copy / path, self._folder / path))


def _walk(top: str) -> Iterator[tuple[str, _Signature]]:
    """Parents first. The caller may remove the entry that it was just given."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        folder = os.path.join(top, prefix)
        if not os.path.isdir(folder):
            continue
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):  # Go's module cache is read-only.
            os.chmod(folder, stat.S_IRWXU)
        with os.scandir(folder) as listing:
            entries = [(prefix + entry.name, entry.stat(follow_symlinks=False)) for entry in listing]
        for path, status in entries:
            yield path, _signature(status)
            if stat.S_ISDIR(status.st_mode):
                pending.append(f"{path}/")


def _signature(status: os.stat_result) -> _Signature:
    if stat.S_ISDIR(status.st_mode):
        return (stat.S_IFDIR,)
    return (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def _copy_entry(source: Path, target: Path) -> os.stat_result:
    mode = source.lstat().st_mode
    if stat.S_ISDIR(mode):
        target.mkdir()
    elif stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and mode & stat.S_IRUSR):
        shutil.copy2(source, target, follow_symlinks=False)
    else:  # A socket or a pipe whose owner has ended, or a file that nobody can read.
        target.touch()
    return target.lstat()
