"""`archive list`, `show` and `stats`."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gate.cli.archive.filters import chosen_filter
from gate.core.errors import UsageError
from gate.results.archive.store import Archive
from gate.results.reports.wording import printable
from gate.system.git import Repository

_PAGE = 50


def list_runs(args: argparse.Namespace, _: Repository, archive: Archive) -> int:
    chosen = chosen_filter(args)
    if (args.limit or 0) < 0 or (args.limit or 0) > 10**9:
        raise UsageError("--limit is out of range.", "Use 0 for all.")
    if args.format == "json":
        texts = archive.ask(lambda index: index.texts(chosen, args.limit))
        sys.stdout.write("[\n" + ",\n".join(texts) + "\n]\n" if texts else "[]\n")
        return 0
    limit = _PAGE if args.limit is None else args.limit
    rows = archive.summaries(chosen, limit and limit + 1)
    for row in rows[: limit or None]:
        facts = [row["id"], f"{row['verdict']:7}", (row["tree"] or "-")[:7], row["branch"] or row["subject"] or "-"]
        facts += [row["agent"], ", ".join(row["rules"]), row["label"] and f"[{row['label']}]"]
        print(printable("  ".join(filter(None, facts))))
    if limit and len(rows) > limit:
        print("... and more: use --limit 0, or a filter.")
    if not rows:
        print("No stored run matches." if any(vars(chosen).values()) else "No runs are stored.")
    return 0


def show_runs(args: argparse.Namespace, _: Repository, archive: Archive) -> int:
    from gate.cli.output import print_run, short_path

    run = archive.find(args.id)
    folder = archive.runs_dir / run.id
    print_run(replace(run, artifacts=str(folder)) if run.in_ci else run, args.format, everything=True)
    if args.format == "text":
        origin, label = run.origin, archive.label_of(run.id)
        lines = [f"by: {' '.join(filter(None, [origin.agent, origin.model]))}"] if origin.agent or origin.model else []
        lines += [f"task: {origin.task[:300]}"] if origin.task else []
        if label and label.judgement:
            lines.append(f"label: {'; '.join(filter(None, [label.judgement, label.cause, label.note]))} ({label.by})")
        lines.append(f"files in {short_path(folder)}: {', '.join(sorted(file.name for file in folder.iterdir()))}")
        print(*map(printable, lines), sep="\n")
    return 0


def stats_runs(args: argparse.Namespace, _: Repository, archive: Archive) -> int:
    from gate.results.archive.statistics import statistics

    stats = archive.ask(lambda index: statistics(index, chosen_filter(args), args.by))
    if args.format == "json":
        print(json.dumps(stats, indent=2))
        return 0
    print(f"{stats['runs']:,} runs, {stats['blocked']:,} blocked ({_cell(stats['block_rate'])}),", end=" ")
    print(f"{stats['errors']:,} not verified, {stats['false_alarms']:,} labelled as false alarms")
    for title, key in ((args.by, "over_time"), ("agent", "by_agent"), ("model", "by_model")):
        _table(title, stats[key], ("runs", "blocked", "block_rate"))
    _table("rule", stats["by_rule"], ("runs", "share", "labelled", "false_alarms", "false_alarm_rate"))
    green = stats["attempts_until_green"]
    _table("attempts until green", [{"name": n, "tasks": tasks} for n, tasks in green["histogram"].items()], ["tasks"])
    if green["never_green"]:
        print(f"Not green yet: {green['never_green']:,}")
    return 0


def _table(title: str, rows: list[dict[str, Any]], columns: Sequence[str]) -> None:
    cells = [[title, *(name.replace("_", " ") for name in columns)]]
    cells += [[printable(row["name"] or "unknown"), *(_cell(row[name]) for name in columns)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, (name, *values) in enumerate(cells if rows else []):
        figures = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        print("\n" * (number == 0) + name.ljust(widths[0]), *figures, sep="  ")


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.0%}"
