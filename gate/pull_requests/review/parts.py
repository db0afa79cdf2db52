"""The diff as a model reads it, in parts small enough for one reviewer each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gate.pull_requests.review.subject import Subject
from gate.repo.diff import FileDiff, show_hunks

PART_SIZE = 60_000
MAX_FILE_DIFF = 300_000
MAX_LINE = 5_000
_CONTEXT = 6
_LOCK_FILE = re.compile(r"(^|/)([^/]*\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$")
_MEDIA = re.compile(r"\.(png|jpe?g|gif|webp|avif|ico|woff2?|[ot]tf|mp[34]|pdf)$", re.I)
# An approval does not vouch for these, and everyone knows it.
HARMLESS = ("excluded by the policy", "a lock file", "an image, font or other media", "deleted")


@dataclass
class Part:
    paths: list[str] = field(default_factory=list)
    text: str = ""


def divide(subject: Subject, files: Mapping[str, FileDiff]) -> tuple[list[Part], dict[str, str]]:
    """The parts, and why each other file is in none. Git's order keeps a folder's files together."""
    reader, parts, unread = subject.reader, list[Part](), {}
    reader.preload(files)
    reader.preload((file.old_path for file in files.values() if file.old_path), "base")
    for path, file in files.items():
        old = reader.lines(file.old_path, "base") if file.old_path else []
        new = [] if file.is_deleted else reader.lines(path)
        rows = [row for hunk in show_hunks(file, old or [], new or [], _CONTEXT) for row in (*hunk, "  ...")]
        if reason := _why_unread(subject, file, rows, is_text=None not in (old, new)):
            unread[path] = reason
            continue
        for text in _pieces(_heading(file), rows):
            if not parts or len(parts[-1].text) + len(text) > PART_SIZE:
                parts.append(Part())
            parts[-1].paths.append(path)
            parts[-1].text += text
    return parts, unread


def was_unread_under_its_old_name(subject: Subject, file: FileDiff) -> bool:
    if file.old_path is None or file.old_path == file.path:
        return False
    return bool(subject.excluded.match(file.old_path) or _LOCK_FILE.search(file.old_path))


def _why_unread(subject: Subject, file: FileDiff, rows: list[str], *, is_text: bool) -> str | None:
    if subject.excluded.match(file.path):
        return HARMLESS[0]
    if _LOCK_FILE.search(file.path):
        return HARMLESS[1]
    if not is_text and _MEDIA.search(file.path):
        return HARMLESS[2]
    if not is_text:
        withheld = "it holds credentials" if subject.reader.is_withheld(file.path) else None
        return HARMLESS[3] if file.is_deleted else withheld or "binary, a submodule, or over 2 MB"
    if sum(map(len, rows)) > MAX_FILE_DIFF or any(len(row) > MAX_LINE for row in rows):
        return HARMLESS[3] if file.is_deleted else "its diff is too large, or minified"
    return None


def _heading(file: FileDiff) -> str:
    if file.is_deleted or file.old_path is None:
        return f"=== {file.path} ({'deleted' if file.is_deleted else 'added'})"
    return f"=== {file.path}" + ("" if file.old_path == file.path else f" (was {file.old_path})")


def _pieces(heading: str, rows: list[str]) -> Iterator[str]:
    piece, size = [heading], 0
    for row in rows:
        if size + len(row) > PART_SIZE:
            yield "\n".join(piece) + "\n\n"
            piece, size = [f"{heading}, continued"], 0
        piece.append(row)
        size += len(row) + 1
    yield "\n".join(piece) + "\n\n"
