"""How often the gate blocks, whom, for what, and how often wrongly."""

from collections import Counter, defaultdict
from statistics import fmean, median
from typing import Any

from gate.results.archive.index import Filter, Index

_PERIODS = {
    "day": "substr(started, 1, 10)",
    "week": "date(substr(started, 1, 10), '-6 days', 'weekday 1')",
    "month": "substr(started, 1, 7)",
}
PERIODS = tuple(_PERIODS)
_TALLY = "count(*), total(verdict = 'blocked'), total(verdict = 'error'), total(label = 'false-alarm')"
Json = dict[str, Any]


def statistics(index: Index, chosen: Filter, period: str) -> Json:
    def by(key: str) -> list[Json]:
        rows = index.rows(f"{key}, {_TALLY}", chosen, "AND counts GROUP BY 1 ORDER BY 1")
        return [{"name": name, **_rates(*tally)} for name, *tally in rows]

    total = _rates(*next(index.rows(_TALLY, chosen, "AND counts")))
    return {
        "schema": 1,
        **total,
        "period": period,
        "over_time": by(_PERIODS[period]),
        "by_agent": by("agent"),
        "by_model": by("model"),
        "by_rule": _by_rule(index, chosen, total["runs"]),
        "attempts_until_green": _attempts(index, chosen),
    }


def _rates(runs: int, blocked: float, errors: float, false_alarms: float) -> Json:
    counts = {"runs": runs, "blocked": int(blocked), "errors": int(errors), "false_alarms": int(false_alarms)}
    return counts | {"block_rate": blocked / runs if runs else None}


def _by_rule(index: Index, chosen: Filter, runs: int) -> list[Json]:
    tally: dict[str, Counter[str | None]] = defaultdict(Counter)
    for rules, label, count in index.rows("rules, label, count(*)", chosen, "AND counts GROUP BY 1, 2"):
        for rule in rules.split():
            tally[rule][label] += count
    rows = []
    for rule, labels in sorted(tally.items(), key=lambda item: (-item[1].total(), item[0])):
        labelled, wrong = labels.total() - labels[None], labels["false-alarm"]
        row = {"name": rule, "runs": labels.total(), "share": labels.total() / runs, "labelled": labelled}
        rows.append(row | {"false_alarms": wrong, "false_alarm_rate": wrong / labelled if labelled else None})
    return rows


def _attempts(index: Index, chosen: Filter) -> Json:
    """A task is one loop or one turn of an agent. Otherwise it is a branch's runs up to a pass."""
    tries: Counter[tuple[str, ...]] = Counter()
    green: Counter[int] = Counter()
    done = set()
    columns = "series, branch, agent, verdict, attempt"
    for series, branch, agent, verdict, attempt in index.rows(columns, chosen, "AND counts ORDER BY started"):
        if series and series in done:
            continue  # A refinement.
        key = (series,) if series else (branch, agent)
        tries[key] = attempt or tries[key] + 1
        if verdict == "passed":
            green[tries.pop(key)] += 1
            done.add(series)
    counts = list(green.elements())
    return {
        "tasks": len(counts),
        "never_green": len(tries),
        "median": median(counts) if counts else None,
        "mean": fmean(counts) if counts else None,
        "histogram": {str(attempts): green[attempts] for attempts in sorted(green)},
    }
