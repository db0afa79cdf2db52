"""Turns the headings of an issue's form, and tables of examples, into sentences."""

from collections.abc import Iterator

from gate.core.regex import regex

_HEADING = regex(r"(?i)[#*_ ]{1,8}(expected|actual|current|observed)[\w ]{0,20}[*_: ]{0,6}$")
_COLUMN = regex(r"(?i)\b(?:(expected|want\w*|should|after|desired|correct)|actual|got|current\w*|now|before)\b")


def as_sentences(prose: str) -> str:
    return "\n".join(_with_headings_joined(list(_with_rows_told(prose.split("\n")))))


def _with_headings_joined(lines: list[str]) -> Iterator[str]:
    """A heading such as "Expected behaviour" says what the line below it is."""
    label = ""
    for line in lines:
        if heading := _HEADING.match(line):
            label = "\nExpected: " if heading[1].lower() == "expected" else "\nActual: "
        elif line:
            yield label + line
            label = ""
        else:
            yield line


def _with_rows_told(lines: list[str]) -> Iterator[str]:
    labels: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if not line.lstrip().startswith("|"):
            labels = []
            yield line
        elif not labels:
            labels = [_label(cell) for cell in cells]
        else:
            yield "\n" + ", ".join(label + cell for label, cell in zip(labels, cells, strict=False))


def _label(title: str) -> str:
    column = _COLUMN.search(title)
    if column is None:
        return "gives " if title.lower().strip("* ") in ("output", "result", "returns", "value") else ""
    return "expected " if column[1] else "actual "
