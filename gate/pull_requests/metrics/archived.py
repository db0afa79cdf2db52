"""What this clone's archive adds: the gate's blocks, coverage over time, and what the agents cost."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.pull_requests.metrics.figures import Figure, Row
from gate.pull_requests.metrics.histories import History, as_cost
from gate.results.archive.index import Filter, Summary
from gate.results.archive.store import Archive

_MOST_RUNS = 5000
_COVERED = re.compile(r"([\d,]+) of ([\d,]+) changed lines? ran")


def recent_runs(archive: Archive, since: str) -> list[Summary]:
    """The newest run of each tree, without partial and empty ones."""
    whole = (
        each for each in archive.summaries(Filter(since=since), _MOST_RUNS) if not (each["partial"] or each["empty"])
    )
    return list({each["tree"]: each for each in reversed(list(whole)) if each["tree"]}.values())


def blocks(runs: Sequence[Summary], agent_trees: set[str]) -> Figure:
    rows = [
        Row.share(group, (each["verdict"] == "blocked" for each in runs if (each["tree"] in agent_trees) == is_agents))
        for group, is_agents in (("by agents", True), ("by others", False))
    ]
    definition = (
        "Of the trees that the whole gate judged in this clone. Old passes are pruned, so long periods err high."
    )
    return Figure("gate_blocks", "Changes that the gate blocked", definition, "share", "trees", rows)


def coverage(archive: Archive, runs: Sequence[Summary]) -> Figure:
    weeks: dict[str, list[list[int]]] = {}
    for summary in (each for each in runs if each["verdict"] == "passed"):
        with suppress(CannotVerify, ValueError):
            day = datetime.fromisoformat(summary["started"]).date()
            for check in archive.load(summary["id"]).checks:
                if check.name == "coverage" and (found := _COVERED.match(check.summary)):
                    monday = day - timedelta(day.weekday())
                    weeks.setdefault(f"week of {monday}", []).append([int(n.replace(",", "")) for n in found.groups()])
    rows = []
    for week, counts in sorted(weeks.items()):
        ran, lines = map(sum, zip(*counts, strict=True))
        rows.append(Row(week, ran / lines if lines else None, len(counts), note=f"{ran:,} of {lines:,} lines"))
    definition = (
        "The share of changed lines that the suite ran, over the trees that passed the gate in this clone, by week."
    )
    return Figure(
        "coverage", "Coverage of changed lines", definition, "share", "trees", rows or [Row("any week", None, 0)]
    )


def cost(archive: Archive, histories: Sequence[History], since: str) -> Figure:
    loops = []
    for file in archive.state_dir.glob("loops/*/loop.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            spent = load_json(file.read_bytes())["cost"]
            if spent is not None and datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat() >= since:
                loops.append(as_cost(spent))
    costs = {
        "review, a pull request": [
            sum(as_cost(facts.get("cost")) for _, facts in each.bot_reviews) for each in histories if each.bot_reviews
        ],
        "QA, a pull request": [each.qa_cost for each in histories if each.qa_cost is not None],
        "agent, a loop": loops,
    }
    rows = [Row.mean(group, values, f"${sum(values):,.2f} in all" if values else "") for group, values in costs.items()]
    definition = (
        "The mean spent on models, by the bots' posts and this clone's loops. Runs that posted nothing are missing."
    )
    return Figure("cost", "Cost", definition, "dollars", "pull requests or loops", rows)
