"""The figures as text, CSV, and a page with charts that loads nothing and runs no script."""

import csv
import io
import json
from collections.abc import Callable

from gate.core.words import count
from gate.pull_requests.metrics.figures import THIN_BELOW, Figure, Report, Row
from gate.results.archive.exporting import as_cell
from gate.results.reports.wording import printable

_CAVEAT = (
    f"A sample under {THIN_BELOW} is thin: do not conclude from it. The groups were not assigned at random, so a"
    " difference between them need not be the bots' doing."
)


def as_text(report: Report) -> str:
    lines = [_headline(report), *(f"note: {notice}" for notice in report.notices)]
    for figure in report.figures:
        lines += ["", figure.title, f"  {figure.definition}"]
        for row in figure.rows:
            facts = (
                [f"n = {row.sample}", "thin" * row.is_thin, _interval(figure, row), row.note]
                if row.sample
                else [row.note]
            )
            lines.append(f"  {row.group:34} {figure.shown(row.value):>9}  {', '.join(filter(None, facts))}".rstrip())
    return "".join(f"{printable(line)}\n" for line in [*lines, "", _CAVEAT])


def as_csv(report: Report) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(
        ["figure", "group", "value", "unit", "low", "high", "sample", "counts", "thin", "note", "definition"]
    )
    for figure in report.figures:
        for row in figure.rows:
            low, high = row.interval or (None, None)
            measured = [figure.name, row.group, row.value, figure.unit, low, high, row.sample, figure.counts]
            writer.writerow(map(as_cell, [*measured, json.dumps(row.is_thin), row.note, figure.definition]))
    return output.getvalue()


def as_page(report: Report) -> str:
    import jinja2

    loader = jinja2.PackageLoader(__package__, ".")
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = pages.get_template("page.html")
    return (
        page.render(report=report, headline=_headline(report), caveat=_CAVEAT, interval=_interval, scale=_scale) + "\n"
    )


FORMATS: dict[str, Callable[[Report], str]] = {
    "text": as_text,
    "html": as_page,
    "json": lambda report: json.dumps(report.to_json(), indent=2) + "\n",
    "csv": as_csv,
}


def _scale(figure: Figure) -> float:
    """The value of a bar that fills its chart."""
    if figure.unit == "share":
        return 1
    return max((row.value or 0 for row in figure.rows), default=0) or 1


def _interval(figure: Figure, row: Row) -> str:
    return " to ".join(map(figure.shown, row.interval or ()))


def _headline(report: Report) -> str:
    return f"{report.repository}: {count(report.pulls, 'pull request')} opened since {report.since}. Ranges are at 95%."
