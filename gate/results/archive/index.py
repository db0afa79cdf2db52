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
from typing import Any, NamedTuple

from gate.core.errors import UsageError
from gate.core.findings import Scored
from gate.core.run import Origin
from gate.results.archive.search import Searchable, Term, words_in

FILE_NAME = "index-3.sqlite"
OLD_FILE_NAME = "index-2.sqlite"
_COLUMNS = ("id", "started", "verdict", "agent", "model", "branch", "label", "series", "attempt")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, started TEXT, verdict TEXT, agent TEXT, model TEXT, branch TEXT,
    label TEXT, series TEXT, attempt INTEGER, rules TEXT, counts INTEGER);
CREATE INDEX IF NOT EXISTS by_time ON runs (started, id);
CREATE INDEX IF NOT EXISTS by_agent ON runs (agent, started, id);
CREATE TABLE IF NOT EXISTS summaries (number INTEGER PRIMARY KEY, summary TEXT, terms TEXT);
CREATE TABLE IF NOT EXISTS search (number INTEGER PRIMARY KEY, words TEXT);
CREATE TABLE IF NOT EXISTS scores (
    id TEXT PRIMARY KEY, started TEXT, agent TEXT, model TEXT, critic TEXT, format TEXT, session TEXT, score REAL);
CREATE INDEX IF NOT EXISTS by_critic ON scores (critic, format, started, agent, model, session, score);
CREATE TABLE IF NOT EXISTS state (stamp INTEGER, ids TEXT, unreadable TEXT);
"""
# A search may read every run's words, which is quicker from large pages.
_SETTINGS = "PRAGMA page_size = 16384; PRAGMA synchronous = NORMAL;"
_RAREST_FIRST = "zqjxk_vbwygfpmuc.dhlrsnioate"
_NEWEST_FIRST = "ORDER BY started DESC, id DESC"
# A folder's time can be this coarse, and so hide a run that arrives just after it was listed.
_SETTLED_NS = 2 * 10**9
Summary = dict[str, Any]


class Entry(NamedTuple):
    """What the index holds of one run."""

    summary: Summary
    searchable: Searchable
    score: tuple[str, str, str, float] | None
    """The critic, the transcript's format, the session and its score."""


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
    search: str | None = None
    """Words, each of which must be a part of something that the run can be found by."""
    older_than: str | None = None
    """A run's `started` and id, with a space between. Unlike an offset, it holds while runs come and go."""

    def parameters(self) -> dict[str, Any]:
        started, _, run_id = (self.older_than or "").rpartition(" ")
        values = vars(self) | self._patterns() | {"older_started": started, "older_id": run_id}
        return {name: _storable(value) for name, value in values.items()}

    def where(self) -> str:
        terms = {name: f"{name} = :{name}" for name in ("verdict", "agent", "model", "branch", "label")}
        terms |= {
            "rule": "instr(rules, ' ' || :rule || ' ')",
            "since": "started >= :since",
            "until": "started < :until",
            "older_than": "(started, id) < (:older_started, :older_id)",
            "search": self._has_words(),
        }
        if self.label in ("any", "none"):
            terms["label"] = "label IS NOT NULL" if self.label == "any" else "label IS NULL"
        return " AND ".join(["1", *(term for name, term in terms.items() if getattr(self, name) is not None)])

    def _has_words(self) -> str:
        # GLOB is twice as quick as instr(). A trigram index would need a newer SQLite, and is slow to build.
        words = "".join(f" AND words GLOB :{name}" for name in self._patterns())
        return f"EXISTS (SELECT 1 FROM search WHERE search.number = runs.number{words})"

    def _patterns(self) -> dict[str, str]:
        """GLOB skips quickly to a pattern's first character, so a word's rare end rules out most runs sooner."""
        words = words_in(self.search or "")
        parts = dict.fromkeys([*map(_from_rarest_character, words), *words])
        return {f"word{number}": _containing(part) for number, part in enumerate(parts)}


class Index:
    def __init__(self, place: str) -> None:
        self._database = sqlite3.connect(place, timeout=5)
        try:
            self._database.executescript(_SETTINGS + _SCHEMA)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def follow(self, folder: Path, names: Callable[[], list[str]], read: Callable[[str], Entry | None]) -> None:
        """`read` answers None for a run that cannot be read, which is then tried again every time."""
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
            left = "/".join(name for name in sorted(due) if not self._refresh(name, folder, read))
            settled = stamp if now - stamp > _SETTLED_NS else 0
            if listing is not None and listing != known:
                self._database.execute("DELETE FROM state")
                self._database.execute("INSERT INTO state VALUES (?, ?, ?)", (settled, listing, left))
            elif (settled, left) != (old_stamp, unreadable):
                self._database.execute("UPDATE state SET stamp = ?, unreadable = ?", (settled, left))

    def update(self, entry: Entry) -> None:
        with self._database:
            self._remove(entry.summary["id"])
            self._put(entry)

    def texts(self, chosen: Filter, limit: int | None, offset: int = 0) -> list[str]:
        """Each summary as JSON, newest first."""
        return [summary for (summary,) in self._page("summary", chosen, limit, offset)]

    def matches(self, chosen: Filter, limit: int, offset: int) -> list[tuple[Summary, list[Term]]]:
        """Each summary with the terms that its run can be found by, newest first."""
        rows = self._page("summary, terms", chosen, limit, offset)
        return [(json.loads(summary), [Term(*term) for term in json.loads(terms)]) for summary, terms in rows]

    def rows(self, columns: str, chosen: Filter, rest: str = "") -> Iterator[Any]:
        return self._database.execute(f"SELECT {columns} FROM runs WHERE {chosen.where()} {rest}", chosen.parameters())

    def agents(self) -> list[str]:
        query = "SELECT DISTINCT agent FROM runs WHERE agent IS NOT NULL ORDER BY agent"
        return [agent for (agent,) in self._database.execute(query)]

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

    def _page(self, columns: str, chosen: Filter, limit: int | None, offset: int) -> Iterator[Any]:
        page = (
            f"SELECT number, started, id FROM runs WHERE {chosen.where()} {_NEWEST_FIRST} LIMIT :limit OFFSET :offset"
        )
        query = f"SELECT {columns} FROM ({page}) JOIN summaries USING (number) {_NEWEST_FIRST}"
        return self._database.execute(query, chosen.parameters() | {"limit": limit or -1, "offset": offset})

    def _refresh(self, name: str, folder: Path, read: Callable[[str], Entry | None]) -> bool:
        self._remove(name)
        if not (folder / name).exists():
            return True
        if entry := read(name):
            self._put(entry)
        return entry is not None

    def _remove(self, run_id: str) -> None:
        for table in ("summaries", "search"):
            self._database.execute(
                f"DELETE FROM {table} WHERE number = (SELECT number FROM runs WHERE id = ?)", (run_id,)
            )
        for table in ("runs", "scores"):
            self._database.execute(f"DELETE FROM {table} WHERE id = ?", (run_id,))

    def _put(self, entry: Entry) -> None:
        summary, searchable, score = entry
        # The statistics leave out a run in which nothing was at stake, and a pass that verified only a part.
        counts = not (summary["empty"] or (summary["partial"] and summary["verdict"] == "passed"))
        facts = [summary[name] for name in _COLUMNS]
        number = self._insert("runs", None, *facts, f" {' '.join(summary['rules'])} ", counts)
        self._insert("summaries", number, json.dumps(summary), json.dumps(searchable.terms))
        self._insert("search", number, searchable.words)
        if score:
            self._insert("scores", summary["id"], summary["started"], summary["agent"], summary["model"], *score)

    def _insert(self, table: str, *values: object) -> int | None:
        places = ", ".join("?" * len(values))
        return self._database.execute(f"INSERT INTO {table} VALUES ({places})", list(map(_storable, values))).lastrowid


def moment(text: str) -> str:
    """A date, a time or an age, in the form in which runs are indexed."""
    try:
        if age := re.fullmatch(r"(\d+) ?([hdw])", text.strip().lower()):
            hours = int(age[1]) * {"h": 1, "d": 24, "w": 168}[age[2]]
            return (datetime.now(UTC) - timedelta(hours=hours)).isoformat(timespec="microseconds")
        return datetime.fromisoformat(text.strip()).astimezone(UTC).isoformat(timespec="microseconds")
    except (ValueError, OverflowError):
        raise UsageError(f"`{text}` is no date or age.", "Write it as 2026-03-31, or as 12h, 7d or 2w.") from None


def _from_rarest_character(word: str) -> str:
    """At least three characters, where the word has them. A shorter end would be found in most runs."""
    # GLOB is slow to skip to a character outside ASCII.
    starts = [start for start in range(len(word) - 2) if word[start].isascii()]
    return word[min(starts, key=lambda start: _RAREST_FIRST.find(word[start]), default=0) :]


def _containing(word: str) -> str:
    """A GLOB pattern in which the word's own wildcards are plain characters."""
    return "*" + re.sub(r"[*?\[]", r"[\g<0>]", word) + "*"


def discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


def _storable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
