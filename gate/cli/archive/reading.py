"""`archive list`, `show` and `stats`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from gate.cli.archive.options import ID_HELP, filter_options, pass_archive
from gate.cli.commands import Command
from gate.cli.options import format_option
from gate.cli.output import print_run, short_path
from gate.core.errors import UsageError
from gate.core.run import Run
from gate.results.archive.index import Filter, Summary
from gate.results.archive.store import Archive
from gate.results.reports import FORMATS
from gate.results.reports.wording import printable
from gate.system.git import Repository

_PAGE = 50


@click.command(cls=Command)
@format_option()
@filter_options()
@click.option("--limit", metavar="N", type=int, help="0 for all (default: 50 as text, all as JSON)")
@pass_archive
def list_runs(_: Repository, archive: Archive, format_name: str, chosen: Filter, limit: int | None) -> int:
    if limit is not None and not 0 <= limit <= 10**9:
        raise UsageError("--limit is out of range.", "Use 0 for all.")
    if format_name == "json":
        texts = archive.ask(lambda index: index.texts(chosen, limit))
        sys.stdout.write("[\n" + ",\n".join(texts) + "\n]\n" if texts else "[]\n")
    else:
        _print_page(archive, chosen, _PAGE if limit is None else limit)
    return 0


@click.command(cls=Command, epilog=ID_HELP)
@click.argument("run_id", metavar="[ID]", default="last")
@format_option(FORMATS)
@pass_archive
def show(_: Repository, archive: Archive, run_id: str, format_name: str) -> int:
    run = archive.find(run_id)
    if run.in_ci:  # The path that it recorded is on the CI machine.
        run = replace(run, artifacts=str(archive.runs_dir / run.id))
    print_run(run, format_name, everything=True)
    if format_name == "text":
        print(*map(printable, _background(archive, run)), sep="\n")
    return 0


@click.command(cls=Command)
@format_option()
@filter_options()
@click.option("--by", "period", type=click.Choice(("day", "week", "month")), default="week", help="default: week")
@pass_archive
def stats(_: Repository, archive: Archive, format_name: str, chosen: Filter, period: str) -> int:
    from gate.results.archive.statistics import statistics

    figures = archive.ask(lambda index: statistics(index, chosen, period))
    if format_name == "json":
        print(json.dumps(figures, indent=2))
    else:
        _print_figures(figures, period)
    return 0


def _print_page(archive: Archive, chosen: Filter, limit: int) -> None:
    # One row beyond the limit shows that there are more.
    rows = archive.summaries(chosen, limit and limit + 1)
    for row in rows[: limit or None]:
        print(printable(_line(row)))
    if limit and len(rows) > limit:
        print("... and more: use --limit 0, or a filter.")
    if not rows:
        print("No stored run matches." if any(vars(chosen).values()) else "No runs are stored.")


def _line(row: Summary) -> str:
    facts = [row["id"], f"{row['verdict']:7}", (row["tree"] or "-")[:7], row["branch"] or row["subject"] or "-"]
    facts += [
        row["partial"] and "(partial)",
        row["agent"],
        ", ".join(row["rules"]),
        row["label"] and f"[{row['label']}]",
    ]
    return "  ".join(filter(None, facts))


def _background(archive: Archive, run: Run) -> list[str]:
    """Who made the change, what a person said of the run, and where its files are."""
    origin = run.origin
    lines = []
    if origin.agent or origin.model:
        lines.append(f"by: {' '.join(filter(None, [origin.agent, origin.model]))}")
    if origin.task:
        lines.append(f"task: {origin.task[:300]}")
    label = archive.label_of(run.id)
    if label and (label.judgement or label.cause or label.note):
        lines.append(f"label: {'; '.join(filter(None, [label.judgement, label.cause, label.note]))} ({label.by})")
    folder = archive.runs_dir / run.id
    names = sorted(file.name for file in folder.iterdir())
    return [*lines, f"files in {short_path(folder)}: {', '.join(names)}"]


def _print_figures(figures: dict[str, Any], period: str) -> None:
    print(f"{figures['runs']:,} runs, {figures['blocked']:,} blocked ({_cell(figures['block_rate'])}),", end=" ")
    print(f"{figures['errors']:,} not verified, {figures['false_alarms']:,} labelled as false alarms")
    for title, key in ((period, "over_time"), ("agent", "by_agent"), ("model", "by_model")):
        _table(title, figures[key], ("runs", "blocked", "block_rate"))
    _table("rule", figures["by_rule"], ("runs", "share", "labelled", "false_alarms", "false_alarm_rate"))
    green = figures["attempts_until_green"]
    _table("attempts until green", [{"name": n, "tasks": tasks} for n, tasks in green["histogram"].items()], ["tasks"])
    if green["never_green"]:
        print(f"Not green yet: {green['never_green']:,}")


def _table(title: str, rows: list[dict[str, Any]], columns: Sequence[str]) -> None:
    cells = [[title, *(name.replace("_", " ") for name in columns)]]
    cells += [[printable(row["name"] or "unknown"), *(_cell(row[name]) for name in columns)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, (name, *values) in enumerate(cells if rows else []):
        figures = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        print("\n" * (number == 0) + name.ljust(widths[0]), *figures, sep="  ")


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.0%}"
