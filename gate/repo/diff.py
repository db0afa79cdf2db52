"""Where two trees differ, by line number. The text itself is read from the files, which are redacted whole."""

import codecs
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gate.core.change import ABSENT
from gate.system.git import Repository, split_nul

CONTEXT = 3
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
# A name may have spaces, so the first line gives it only where both sides are the same. Later lines give the others.
_PATH_HEADERS = (
    re.compile(rb'diff --git ("?)a/(.{1,4096})\1 \1b/\2\1'),
    re.compile(rb'(?:---|\+\+\+) ("?)[ab]/(.*?)\1\t?'),
    re.compile(rb'(?:rename|copy) to ("?)(.*)\1'),
)
_ESCAPE = re.compile(rb'\\(?:[0-3][0-7]{2}|[abfnrtv"\\])')
_OPTIONS = ("-r", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none")
# As text whatever the attributes say, or a change could hide its lines by calling them binary.
_PATCH = ("-p", "-U0", "--inter-hunk-context=0", "--text", "--submodule=short")


class Edit(NamedTuple):
    """Old lines that became new ones. An empty range starts at the line after the gap."""

    old: range
    new: range


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str | None
    """None for an added file."""
    is_deleted: bool
    edits: tuple[Edit, ...]

    @cached_property
    def added(self) -> frozenset[int]:
        return frozenset(line for edit in self.edits for line in edit.new)

    @cached_property
    def touched(self) -> frozenset[int]:
        """The added lines, and those on both sides of a deletion."""
        gaps = (line for edit in self.edits if not edit.new for line in (edit.new.start - 1, edit.new.start))
        return self.added | frozenset(gaps)

    def hunks(self, context: int = CONTEXT) -> list[list[Edit]]:
        groups: list[list[Edit]] = []
        for edit in self.edits:
            if groups and edit.new.start - groups[-1][-1].new.stop <= 2 * context:
                groups[-1].append(edit)
            else:
                groups.append([edit])
        return groups

    def shows(self, first: int, last: int) -> bool:
        """Whether a forge has these lines of the head in one hunk, and so takes a comment on them."""
        spans = ((hunk[0].new.start - CONTEXT, hunk[-1].new.stop + CONTEXT) for hunk in self.hunks())
        return not self.is_deleted and any(start <= first and last < stop for start, stop in spans)

    def follow(self, old_line: int) -> range:
        """What became of a line: itself, or all that replaced it."""
        shift = 0
        for edit in self.edits:
            if old_line in edit.old:
                return edit.new
            if edit.old.stop <= old_line:
                shift = edit.new.stop - edit.old.stop
        return range(old_line + shift, old_line + shift + 1)


@dataclass
class FileSection:
    """One file's part of a patch."""

    path: str = ""
    """The new one, unless the file is deleted."""
    hunks: list[Edit] = field(default_factory=list)
    """Each with its lines of context, if the patch has any."""
    header: list[bytes] = field(default_factory=list)
    """The lines before the first hunk."""
    body: list[bytes] = field(default_factory=list)
    """The lines from there on."""

    @property
    def added(self) -> list[bytes]:
        return [line[1:] for line in self.body if line.startswith(b"+")]

    @property
    def removed(self) -> list[bytes]:
        return [line[1:] for line in self.body if line.startswith(b"-")]


def read_diff(repo: Repository, old: str, new: str) -> dict[str, FileDiff]:
    return _read_files(repo, ("-M", old, new))


def _read_files(repo: Repository, what: tuple[str, ...]) -> dict[str, FileDiff]:
    fields = iter(split_nul(repo.run("diff-tree", *_OPTIONS, "-z", "--raw", *what)))
    with repo.stream("diff-tree", *_OPTIONS, *_PATCH, *what) as patch:
        sections = iter([section.hunks for section in parse_patch(patch)])
    files = {}
    for info in fields:
        old_mode, new_mode, _, _, status = info[1:].split()
        old_path = next(fields)
        path = next(fields) if status[0] == "R" else old_path
        edits = next(sections)
        if status == "T":  # A file that became a link is printed as a deletion, then an addition.
            edits += next(sections)
        files[path] = FileDiff(path, None if old_mode == ABSENT else old_path, new_mode == ABSENT, tuple(edits))
    return files


def added_lines(repo: Repository, old: str, new: str, paths: Collection[str]) -> dict[str, frozenset[int]]:
    """The numbers of each file's added or edited lines. A file that moved counts as new."""
    if not paths:
        return {}
    files = _read_files(repo, ("--no-renames", old, new, "--", *(f":(literal){path}" for path in paths)))
    return {path: files[path].added if path in files else frozenset() for path in paths}


def parse_patch(lines: Iterable[bytes], *, with_text: bool = False) -> Iterator[FileSection]:
    """A patch in git's format, which may be cut short. The sections' lines are kept only `with_text`."""
    section: FileSection | None = None
    for line in lines:
        # In a hunk every line starts with a sign or a space, so no content can pass for a header.
        if line.startswith(b"diff --git "):
            if section:
                yield section
            section = FileSection()
        if section is None:
            continue
        if hunk := _HUNK.match(line):
            section.hunks.append(Edit(_span(hunk[1], hunk[2]), _span(hunk[3], hunk[4])))
        elif not section.hunks:
            section.path = _path_in(line) or section.path
        if with_text:
            part = section.body if section.hunks else section.header
            part.append(line.removesuffix(b"\n"))
    if section:
        yield section


def _path_in(line: bytes) -> str | None:
    for pattern in _PATH_HEADERS:
        if header := pattern.fullmatch(line.rstrip(b"\n")):
            quote, name = header.groups()
            return os.fsdecode(unescaped(name) if quote else name)
    return None


def unescaped(name: bytes) -> bytes:
    """Git quotes and escapes an unusual name. An imported patch may have any escape, valid or not."""
    return _ESCAPE.sub(lambda escape: codecs.escape_decode(escape[0])[0], name)


def show_hunks(file: FileDiff, old: Sequence[str], new: Sequence[str], context: int) -> Iterator[list[str]]:
    """With the head's line numbers, which a model cannot be trusted to count."""

    def rows(sign: str, numbers: Iterable[int]) -> list[str]:
        return [f"{number:>5} {sign} {new[number - 1]}" for number in numbers if 0 < number <= len(new)]

    for hunk in file.hunks(context):
        shown, at = [], hunk[0].new.start - context
        for edit in hunk:
            shown += rows(" ", range(at, edit.new.start))
            shown += [f"      - {line}" for line in old[edit.old.start - 1 : edit.old.stop - 1]]
            shown += rows("+", edit.new)
            at = edit.new.stop
        yield shown + rows(" ", range(at, at + context))


def _span(start: bytes, length: bytes | None) -> range:
    size = 1 if length is None else int(length)
    first = int(start) + (size == 0)
    return range(first, first + size)
