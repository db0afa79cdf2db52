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
    r"(?:^|/)(?:test_[^/]*|tests|[^/]*(?:[._-](?:test|spec)|[a-z]Tests?)|(?:tests?|__tests__)/[^/]*)"
    r"\.(?:py|go|rs|rb|exs|[cm]?[jt]sx?|c|cc|cpp|cs|java|kt|php|swift|sh|bats)$"
)
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


def unit_tests(paths: Iterable[str]) -> list[str]:
    return list(filter(_UNIT_TESTS.search, paths))


def spoil_tests(project: Path, tracked: Iterable[str]) -> None:
    for path in unit_tests(tracked):
        file = project / path
        with suppress(OSError):
            content = file.read_bytes() if _is_plain(file) else b""
            if content and _SCRIPT.search(path):  # It must still compile, since a build takes in the tests too.
                _replace(file, content + b'\n;throw new Error("spoiled");\n')
            elif not path.endswith(".py") or re.search(rb"def test|assert", content):  # Not the program's `ab_test.py`.
                _spoil(file)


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
                (_remove if is_served and file.suffix.lower() in _PAGES else _spoil)(file)


def _spoil(file: Path) -> None:
    with suppress(OSError):
        if _is_plain(file):
            content = file.read_bytes()
            _replace(file, _NONSENSE + (b"" if b"\0" in content[:8000] else content))


def _remove(file: Path) -> None:
    with suppress(OSError):
        if _is_plain(file):
            file.unlink()


def _replace(file: Path, content: bytes) -> None:
    mode = stat.S_IMODE(file.stat().st_mode)
    file.unlink()  # It may be a hard link.
    file.write_bytes(content)
    file.chmod(mode)


def _is_plain(file: Path) -> bool:
    return file.is_file() and os.path.realpath(file) == str(file)


def _digest(file: Path) -> bytes | None:
    with suppress(OSError):
        return hashlib.sha256(file.read_bytes()).digest() if _is_plain(file) else None
    return None
