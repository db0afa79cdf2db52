"""A stored patch as numbered lines, in pages."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gate.core.text import decode
from gate.repo.diff import Edit, FileSection, parse_patch, unescaped
from gate.results.archive.logs import BROKEN_OFF
from gate.results.viewer.paging import in_pages

_ROWS_PER_PAGE = 1000
_TELLING_HEADERS = (b"new file", b"deleted file", b"rename from", b"old mode", b"new mode")


class Row(NamedTuple):
    kind: Literal["added", "removed", "context", "remark"]
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class File:
    path: str
    rows: list[Row]
    hunks: Sequence[Edit] = ()
    is_changed: bool = True
    """False for lines that the patch lacks, and that are shown because a finding is about them."""

    def position_of(self, line: int) -> int | None:
        return next((position for position, row in enumerate(self.rows) if row.new == line), None)


def read_files(patch: Iterable[bytes]) -> list[File]:
    return [File(section.path, list(_rows(section)), section.hunks) for section in parse_patch(patch, with_text=True)]


def is_broken_off(patch: bytes) -> bool:
    return patch.endswith(b"\n" + BROKEN_OFF + b"\n")


def _rows(section: FileSection) -> Iterator[Row]:
    for line in section.header:
        if line.startswith(b"Binary"):
            yield Row("remark", None, None, "A binary file.")
        elif line.startswith(_TELLING_HEADERS):
            yield Row("remark", None, None, decode(unescaped(line)))
    hunks = iter(section.hunks)
    old = new = 0
    for line in section.body:
        text = decode(line[1:])
        if line.startswith(b"+"):
            yield Row("added", None, new, text)
            new += 1
        elif line.startswith(b"-"):
            yield Row("removed", old, None, text)
            old += 1
        elif line.startswith(b" "):
            yield Row("context", old, new, text)
            old, new = old + 1, new + 1
        elif line:
            yield Row("remark", None, None, decode(line))
            if line.startswith(b"@@ -") and (hunk := next(hunks, None)):
                old, new = hunk.old.start, hunk.new.start


class Diff:
    def __init__(self, files: list[File], first: Collection[str]) -> None:
        """The files whose paths are in `first` come first, in that order."""
        order = {path: rank for rank, path in enumerate(first)}
        self.files = sorted(files, key=lambda file: order.get(file.path, len(order)))
        # A file's name takes a row too, so that a file with no lines has a page.
        rows = [(number, row) for number, file in enumerate(self.files) for row in (None, *file.rows)]
        self.pages = in_pages(rows, _ROWS_PER_PAGE, size=lambda item: len(item[1].text) if item[1] else 0)
        self._page_of: dict[tuple[str, int | None], int] = {}
        for page_number, page in enumerate(self.pages, 1):
            for number, row in page:
                self._page_of.setdefault((self.files[number].path, row.new if row else None), page_number)

    def page_of(self, path: str | None, line: int | None) -> int | None:
        """The page with that line, or else with the file's start."""
        return self._page_of.get((path or "", line)) or self._page_of.get((path or "", None))

    def has_line(self, path: str | None, line: int | None) -> bool:
        return line is not None and (path, line) in self._page_of

    def page(self, number: int) -> list[dict[str, Any]]:
        parts: dict[int, dict[str, Any]] = {}
        for file_number, row in self.pages[number - 1]:
            file = self.files[file_number]
            start = {"path": file.path, "is_changed": file.is_changed, "is_continued": row is not None, "rows": []}
            part = parts.setdefault(file_number, start)
            if row:
                part["rows"].append(row)
        return list(parts.values())

    def contents(self) -> list[dict[str, Any]]:
        """Each changed file, with the page on which it starts."""
        return [
            {
                "path": file.path,
                "page": self.page_of(file.path, None),
                "added": sum(row.kind == "added" for row in file.rows),
                "removed": sum(row.kind == "removed" for row in file.rows),
            }
            for file in self.files
            if file.is_changed
        ]

    def around(self, path: str | None, line: int | None, reach: int) -> list[Row]:
        for file in self.files:
            if line and file.path == path and (position := file.position_of(line)) is not None:
                rows = file.rows[max(0, position - reach) : position + reach + 1]
                return [row for row in rows if row.kind != "remark"]
        return []
