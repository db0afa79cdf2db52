"""The SQLite index of the stored runs. The folders are the truth, and it is rebuilt from them, never migrated."""

import json
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from gate.core.errors import UsageError
from gate.core.findings import Scored
from gate.core.run import Origin

FILE_NAME = "index-2.sqlite"
_COLUMNS = ("id", "started", "verdict", "agent", "model", "branch", "label", "series", "attempt")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, started TEXT, verdict TEXT, agent TEXT, model TEXT, branch TEXT, label TEXT, series TEXT,
    attempt INTEGER, rules TEXT, counts INTEGER);
CREATE TABLE IF NOT EXISTS summaries (id TEXT PRIMARY KEY, summary TEXT);
CREATE INDEX IF NOT EXISTS by_time ON runs (started);
CREATE TABLE IF NOT EXISTS scores (
    id TEXT PRIMARY KEY, started TEXT, agent TEXT, model TEXT, critic TEXT, format TEXT, session TEXT, score REAL);
CREATE INDEX IF NOT EXISTS by_critic ON scores (critic, format, started, agent, model, session, score);
CREATE TABLE IF NOT EXISTS state (stamp INTEGER, ids TEXT, unreadable TEXT);
"""
# A folder's time can be this coarse, and so hide a run that arrives just after it was listed.
_SETTLED_NS = 2 * 10**9
Summary = dict[str, Any]


@dataclass(frozen=True)
class Filter:
    verdict: str | None = None
    rule: str | None = None
    agent: str | None = None
    model: str | None = None
    branch: str | None = None
    label: str | None = None
    """A judgement, `any` or `none`."""
    since: str | None = None
    until: str | None = None

    def where(self) -> str:
        """Its parameters are this filter's own fields."""
        terms = {name: f"{name} = :{name}" for name in ("verdict", "agent", "model", "branch", "label")}
        terms |= {
            "rule": "instr(rules, ' ' || :rule || ' ')",
            "since": "started >= :since",
            "until": "started < :until",
        }
        if self.label in ("any", "none"):
            terms["label"] = "label IS NOT NULL" if self.label == "any" else "label IS NULL"
        return " AND ".join(["1", *(term for name, term in terms.items() if getattr(self, name) is not None)])


class Index:
    def __init__(self, place: str) -> None:
        self._database = sqlite3.connect(place, timeout=5)
        try:
            self._database.executescript(f"PRAGMA synchronous = NORMAL; {_SCHEMA}")
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def follow(self, folder: Path, names: Callable[[], list[str]], summarise: Callable[[str], Summary | None]) -> None:
        """`summarise` answers None for a run that cannot be read, which is then tried again every time."""
        stamp, now = folder.stat().st_mtime_ns, time.time_ns()
        old_stamp, unreadable = self._database.execute("SELECT stamp, unreadable FROM state").fetchone() or (0, "")
        due, listing = set(unreadable.split("/")) - {""}, None
        with self._database:
            if stamp != old_stamp:
                # One text is read far faster than 100,000 rows.
                (known,) = self._database.execute("SELECT ids FROM state").fetchone() or ("",)
                if (listing := "/".join(stored := names())) != known:
                    changed = set(known.split("/")).symmetric_difference(stored) - {""}
                    due |= changed
            left = "/".join(sorted(name for name in due if not self._refresh(name, folder, summarise)))
            settled = stamp if now - stamp > _SETTLED_NS else 0
            if listing is not None and listing != known:
                self._database.execute("DELETE FROM state")
                self._database.execute("INSERT INTO state VALUES (?, ?, ?)", (settled, listing, left))
            elif (settled, left) != (old_stamp, unreadable):
                self._database.execute("UPDATE state SET stamp = ?, unreadable = ?", (settled, left))

    def update(self, summary: Summary) -> None:
        with self._database:
            self._put(summary)

    def texts(self, chosen: Filter, limit: int | None, offset: int = 0) -> list[str]:
        """Each summary as JSON, newest first."""
        page = f"SELECT id, started FROM runs WHERE {chosen.where()} ORDER BY started DESC LIMIT :limit OFFSET :offset"
        query = f"SELECT summary FROM ({page}) AS page JOIN summaries USING (id) ORDER BY page.started DESC"
        return [
            text for (text,) in self._database.execute(query, vars(chosen) | {"limit": limit or -1, "offset": offset})
        ]

    def rows(self, columns: str, chosen: Filter, rest: str = "") -> Iterator[Any]:
        return self._database.execute(f"SELECT {columns} FROM runs WHERE {chosen.where()} {rest}", vars(chosen))

    def scores(self, scored: Scored, origin: Origin, most: int) -> list[float]:
        """The last score of each of the newest other sessions. An agent or model that is not known matches any."""
        query = """
            SELECT session, score FROM scores
            WHERE critic = :critic AND format = :format AND session != :session
                AND (:agent IS NULL OR agent = :agent) AND (:model IS NULL OR model = :model)
            ORDER BY started DESC"""
        names = {"agent": _storable(origin.agent), "model": _storable(origin.model)}
        latest: dict[str, float] = {}
        for session, score in self._database.execute(query, vars(scored) | names):
            latest.setdefault(session, score)
            if len(latest) == most:
                break
        return list(latest.values())

    def _refresh(self, name: str, folder: Path, summarise: Callable[[str], Summary | None]) -> bool:
        for table in ("runs", "summaries", "scores"):
            self._database.execute(f"DELETE FROM {table} WHERE id = ?", (name,))
        if not (folder / name).exists():
            return True
        if summary := summarise(name):
            self._put(summary)
        return summary is not None

    def _put(self, summary: Summary) -> None:
        if score := summary.pop("score"):  # It is no part of what `archive list` prints.
            who = [summary[name] for name in ("id", "started", "agent", "model")]
            values = [_storable(value) for value in (*who, *score)]
            self._database.execute("INSERT OR REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        facts = [_storable(summary[name]) for name in _COLUMNS]
        # The statistics leave out a run in which nothing was at stake, and a pass that verified only a part.
        counts = not (summary["empty"] or (summary["partial"] and summary["verdict"] == "passed"))
        row = (*facts, _storable(f" {' '.join(summary['rules'])} "), counts)
        self._database.execute(f"INSERT OR REPLACE INTO runs VALUES ({', '.join('?' * len(row))})", row)
        self._database.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?)", (summary["id"], json.dumps(summary)))


def moment(text: str) -> str:
    """A date, a time or an age, in the form in which runs are indexed."""
    try:
        if age := re.fullmatch(r"(\d+) ?([hdw])", text.strip().lower()):
            hours = int(age[1]) * {"h": 1, "d": 24, "w": 168}[age[2]]
            return (datetime.now(UTC) - timedelta(hours=hours)).isoformat(timespec="microseconds")
        return datetime.fromisoformat(text.strip()).astimezone(UTC).isoformat(timespec="microseconds")
    except (ValueError, OverflowError):
        raise UsageError(f"`{text}` is no date or age.", "Write it as 2026-03-31, or as 12h, 7d or 2w.") from None


def discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


def _storable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
