"""LCOV and Cobertura, as other languages' tools write them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.parsers import expat

from gate.core.errors import CannotVerify
from gate.core.text import decode

Hits = dict[str, dict[int, bool]]
"""By the file's name in the report: whether each executable line ran."""


def read_report(report: Path) -> Hits:
    try:
        with report.open("rb") as file:
            is_xml = decode(file.read(200)).lstrip().startswith("<")
            file.seek(0)
            lines = map(decode, file)
            hits = _cobertura(lines) if is_xml else _lcov(lines)
    except (ValueError, KeyError, OSError, expat.ExpatError) as error:
        raise CannotVerify(f"{report.name} cannot be read: {error}.", "Check `coverage.report`.") from error
    if not hits:
        raise CannotVerify(f"{report.name} is empty, or neither LCOV nor Cobertura.", "Check `coverage.report`.")
    return hits


def lines_of(path: str, hits: Hits, folder: Path) -> dict[int, bool] | None:
    """Reports name files absolutely, or from a source root of their own. None if no name is surely this file's."""
    names = [name for name in hits if name in (path, f"{folder}/{path}")]
    names = names or [name for name in hits if path.endswith(f"/{name}") or name.endswith(f"/{path}")]
    return hits[names[0]] if len(names) == 1 else None


def _lcov(lines: Iterable[str]) -> Hits:
    hits: Hits = defaultdict(dict)
    name = None
    for line in map(str.strip, lines):
        if line.startswith("SF:"):
            name = line[3:].removeprefix("./")
        elif name and (data := re.match(r"DA:(\d{1,9}),(\d+)", line)):
            _note(hits[name], data[1], data[2])
    return dict(hits)


def _cobertura(lines: Iterable[str]) -> Hits:
    hits: Hits = defaultdict(dict)
    names = [""]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "class":
            names.append(attributes["filename"].removeprefix("./"))
        elif tag == "line":
            _note(hits[names[-1]], attributes["number"], attributes["hits"])

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for index, line in enumerate(filter(str.strip, lines)):
        parser.Parse(line if index else line.lstrip())
    parser.Parse("", True)
    return dict(hits)


def _note(lines: dict[int, bool], number: str, count: str) -> None:
    lines[int(number)] = lines.get(int(number), False) or bool(count.strip("0"))
