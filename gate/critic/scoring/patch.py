"""The change that a trace shows: the diff that it submits, or else the sum of its edits."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gate.core.regex import regex
from gate.core.text import decode
from gate.core.trajectory import Step
from gate.repo.diff import parse_patch

_HEREDOC_BODY = regex(r"<<-?\s*['\"]?\w+['\"]?.*\n")


class FilePatch(NamedTuple):
    path: str
    added: list[str]
    removed: list[str]
    places: int
    step: int


def patches(steps: Sequence[Step], shell_edits: dict[int, str]) -> list[FilePatch]:
    """`shell_edits` maps the number of each command that edits to the file that it edits."""
    return _submitted(steps[-1]) or _sum_of_edits(steps, shell_edits)


def _submitted(last: Step) -> list[FilePatch]:
    if last.kind != "finish" or not last.output:
        return []
    files = []
    for section in parse_patch(last.output.encode(errors="replace").split(b"\n"), with_text=True):
        added = _lines(decode(b"\n".join(section.added)))
        removed = _lines(decode(b"\n".join(section.removed)))
        files.append(FilePatch(section.path, added, removed, len(section.hunks), last.number))
    return files


def _sum_of_edits(steps: Sequence[Step], shell_edits: dict[int, str]) -> list[FilePatch]:
    net: dict[str, Counter[str]] = {}
    touched: dict[str, list[int]] = {}
    for step in steps:
        if step.kind == "edit" and not step.failed:
            path, added = step.text, step.added
        elif step.number in shell_edits:
            opening = _HEREDOC_BODY.search(step.text)
            path, added = shell_edits[step.number], step.text[opening.end() if opening else 0 :]
        else:
            continue
        lines = net.setdefault(path, Counter())
        if step.kind != "edit" or not step.removed:  # Writing a file again does not add its lines twice.
            lines |= Counter(_lines(added))
        else:
            lines.update(_lines(added))
            lines.subtract(_lines(step.removed))
        touched.setdefault(path, []).append(step.number)
    return [
        FilePatch(path, list((+lines).elements()), list((-lines).elements()), len(touched[path]), touched[path][-1])
        for path, lines in net.items()
    ]


def _lines(text: str) -> list[str]:
    return [stripped for line in text.splitlines() if (stripped := line.strip())]
