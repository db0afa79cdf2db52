"""The figures as text, CSV, and a page with charts that loads nothing and runs no script."""

import csv
import io
import json
from collections.abc import Callable
from html import escape

from gate.core.words import count
from gate.pull_requests.metrics.figures import THIN_BELOW, Figure, Report, Row
from gate.results.archive.exporting import as_cell
from gate.results.reports.wording import printable

_CAVEAT = (
    f"A sample under {THIN_BELOW} is thin: do not conclude from it. The groups were not assigned at random, so a"
    " difference between them need not be the bots' doing."
)
_STYLE = """
:root { color-scheme: light dark; --dim: light-dark(#5b6470, #9ba5b3); --line: light-dark(#d8dce2, #343b46);
  --bar: light-dark(#1f5fc4, #77aaf7); --thin: light-dark(#7d5200, #ecc463); }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1240px; margin: 24px auto; padding: 0 16px; }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(520px, 100%), 1fr)); gap: 16px; }
section { border: 1px solid var(--line); border-radius: 8px; padding: 14px 16px; }
h1 { font-size: 22px; margin: 0; } h2 { font-size: 16px; margin: 0 0 8px; }
p, small, thead { color: var(--dim); } section p { font-size: 12.5px; margin: 10px 0 0; } small { display: block; }
table { width: 100%; border-collapse: collapse; } th { font-weight: 400; text-align: left; } thead { font-size: 12px; }
th, td { padding: 3px 10px 3px 0; } td { white-space: nowrap; } td.chart { width: 36%; }
svg { display: block; width: 100%; height: 16px; overflow: visible; } rect { fill: var(--bar); }
line { stroke: currentColor; } .thin rect { opacity: .35; } mark { background: none; color: var(--thin); }
"""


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
    notices = "".join(f"<p>{escape(text)}</p>" for text in (_CAVEAT, *report.notices))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>Is it helping? {escape(report.repository)}</title><style>{_STYLE}</style>"
        f"<h1>Is it helping?</h1><p>{escape(_headline(report))}</p>{notices}"
        f"<main>{''.join(map(_section, report.figures))}</main></html>\n"
    )


FORMATS: dict[str, Callable[[Report], str]] = {
    "text": as_text,
    "html": as_page,
    "json": lambda report: json.dumps(report.to_json(), indent=2) + "\n",
    "csv": as_csv,
}


def _section(figure: Figure) -> str:
    scale = 1 if figure.unit == "share" else max((row.value or 0 for row in figure.rows), default=0) or 1
    rows = "".join(_row(figure, row, scale) for row in figure.rows)
    heads = "".join(f"<th>{escape(text)}</th>" for text in ("", "", figure.unit, figure.counts))
    table = f"<table><thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table>"
    body = f"<h2>{escape(figure.title)}</h2>{table}<p>{escape(figure.definition)}</p>"
    return f'<section id="{figure.name}">{body}</section>'


def _row(figure: Figure, row: Row, scale: float) -> str:
    shapes = f'<rect width="{100 * max(row.value or 0, 0) / scale:.1f}%" height="16" rx="2"/>'
    if row.interval:
        low, high = (f"{100 * end:.1f}%" for end in row.interval)
        shapes += f'<line x1="{low}" x2="{high}" y1="8" y2="8"/>'
    value, thin = escape(figure.shown(row.value)), " <mark>thin</mark>" * bool(row.is_thin and row.sample)
    return (
        f'<tr class="{"thin" * row.is_thin}"><th>{escape(row.group)}<small>{escape(row.note)}</small></th>'
        f'<td class="chart"><svg role="img" aria-label="{value}">{shapes}</svg></td>'
        f"<td>{value}<small>{_interval(figure, row)}</small></td><td>{row.sample}{thin}</td></tr>"
    )


def _interval(figure: Figure, row: Row) -> str:
    return " to ".join(map(figure.shown, row.interval or ()))


def _headline(report: Report) -> str:
    return f"{report.repository}: {count(report.pulls, 'pull request')} opened since {report.since}. Ranges are at 95%."
