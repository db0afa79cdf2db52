"""LCOV and Cobertura, as other languages' tools write them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.xml_reports import UNREADABLE, parse_report

Hits = dict[str, dict[int, bool]]
"""By the file's name: whether each executable line ran."""

_LINE_DATA = regex(r"DA: *(\d{1,9}) *,([^,]+)(?:,.*)?")


class Report(NamedTuple):
    hits: Hits
    sources: list[str]
    """The folders that the files' names start from, where the report says."""


def read_report(report: Path) -> Report:
    try:
        with report.open("rb") as file:
            is_xml = decode(file.read(200)).lstrip().startswith("<")
            file.seek(0)
            found = _cobertura(report) if is_xml else Report(_lcov(map(decode, file)), [])
    except UNREADABLE as error:
        raise CannotVerify(f"{report.name} cannot be read: {error}.", "Check `coverage.report`.") from error
    if not any(found.hits.values()):
        raise CannotVerify(f"{report.name} is empty, or neither LCOV nor Cobertura.", "Check `coverage.report`.")
    return found


def _lcov(lines: Iterable[str]) -> Hits:
    """A line that is lost would count as one that cannot run, so damage is refused."""
    hits: Hits = {}
    record: dict[int, bool] | None = None
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("SF:"):
            if record is not None:
                raise ValueError(f"the record before line {number} has no end")
            record = hits.setdefault(line[3:].strip(), {})
        elif line.startswith("DA:"):
            data = _LINE_DATA.fullmatch(line)
            if data is None or record is None:
                raise ValueError(f"line {number} is damaged")
            _note(record, data[1], data[2])
        elif line == "end_of_record":
            record = None
    if record is not None:
        raise ValueError("it is cut short")
    return hits


def _cobertura(report: Path) -> Report:
    found = Report({}, [])
    lines: dict[int, bool] = {}
    text: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal lines
        text.clear()
        if tag == "class":
            lines = found.hits.setdefault(attributes["filename"], {})
        elif tag == "line" and found.hits:
            _note(lines, attributes["number"], attributes["hits"])

    def end(tag: str) -> None:
        if tag == "source":
            found.sources.append("".join(text).strip())

    parse_report(report, start, end, text.append)
    return found


def _note(lines: dict[int, bool], number: str, count: str) -> None:
    lines[int(number)] = lines.get(int(number), False) or float(count) > 0
