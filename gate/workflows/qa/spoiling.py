"""Control experiments: a scenario must fail with the software broken, and still pass with its unit tests broken."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

Spoiled = Literal["software", "tests"]

# A syntax error in any language, which nothing will execute either.
_NONSENSE = b") ] } spoiled\n"
# A browser shows these whatever they start with, and to serve them is all that a site of plain files does.
_PAGES = (".html", ".htm", ".xhtml", ".css", ".svg", ".xml")
_OTHERS_CODE = {"home", ".venv", "venv", "node_modules"}
_UNIT_TESTS = re.compile(
    r"(?:^|/)(?:test_[^/]*\.py|tests\.py|[^/]*_(?:test|spec)\.(?:py|go|rb|exs)|[^/]*\.(?:test|spec)\.[cm]?[jt]sx?"
    r"|[^/]*Tests?\.(?:java|kt|php)|tests/[^/]*\.rs|(?:test|__tests__)/[^/]*\.[cm]?[jt]sx?)$"
)


def unit_tests(paths: Iterable[str]) -> list[str]:
    return list(filter(_UNIT_TESTS.search, paths))


def spoil_tests(project: Path, tracked: Iterable[str]) -> None:
    for path in unit_tests(tracked):
        _spoil(project / path, is_served=False)


def spoil_software(stage: Path, project: Path, tracked: Iterable[str], *, is_served: bool) -> None:
    """The project, what was built from it, its installed copies, and the installed programs. Text stays readable."""
    own = [project / path for path in tracked]
    originals = {(file.name, _digest(file)) for file in own if _is_plain(file)}
    names = {name for name, _ in originals}
    for folder, subfolders, files in os.walk(stage):
        subfolders[:] = [name for name in subfolders if name not in (".git", "guards")]
        is_others = not _OTHERS_CODE.isdisjoint(Path(folder).relative_to(stage).parts)
        for file in (Path(folder, name) for name in files):
            is_program = folder.endswith("/bin") and not file.name.startswith(("python", "node"))
            if not is_others or is_program or (file.name in names and (file.name, _digest(file)) in originals):
                _spoil(file, is_served)


def _spoil(file: Path, is_served: bool) -> None:
    with suppress(OSError):
        if _is_plain(file):
            mode, content = file.stat().st_mode, file.read_bytes()
            file.unlink()  # It may be a hard link.
            if not (is_served and file.suffix.lower() in _PAGES):
                file.write_bytes(_NONSENSE + (b"" if b"\0" in content[:8000] else content))
                file.chmod(stat.S_IMODE(mode))


def _is_plain(file: Path) -> bool:
    return file.is_file() and os.path.realpath(file) == str(file)


def _digest(file: Path) -> bytes | None:
    with suppress(OSError):
        return hashlib.sha256(file.read_bytes()).digest() if _is_plain(file) else None
    return None
