"""What the page's server answers, once a request has shown the key."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from gate.core.regex import regex
from gate.results.archive import index
from gate.results.archive.index import Filter, moment
from gate.results.archive.labelling import label_run
from gate.results.archive.search import suggestions
from gate.results.archive.statistics import PERIODS, statistics
from gate.results.archive.store import Archive
from gate.results.viewer.stored_run import StoredRun
from gate.system.git import Repository

_RUNS_PER_PAGE = 100
# A reader pages through one run at a time, and a large patch or transcript takes a while to parse.
_RUNS_KEPT_PARSED = 4
_RUN = regex(r"/api/runs/(\w[\w-]{0,63})(?:/(.+))?", re.ASCII)
Json = dict[str, Any]
Query = Mapping[str, str]


class NotFound(Exception):
    pass


class Routes:
    """Its methods raise `NotFound`, a `GateError`, or `ValueError` and its like for a malformed request."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._stored_run = lru_cache(_RUNS_KEPT_PARSED)(self._read_run)

    def get(self, path: str, query: Query) -> Json:
        archive = Archive(self._repo.state_dir)
        if path == "/api/runs":
            return self._runs(archive, query)
        if path == "/api/stats":
            period = query["by"] if query.get("by") in PERIODS else "day"
            return archive.ask(lambda opened: statistics(opened, _filter(query), period))
        if path == "/api/changes":
            return {"stamp": " ".join(map(_stamp, (archive.runs_dir, archive.state_dir / index.FILE_NAME)))}

        run_id, part = _run_and_part(archive, path)
        run = self._stored_run(run_id, _stamp(archive.runs_dir / run_id / "run.json"))
        if part is None:
            return run.in_one_answer()
        if part not in run.parts:
            raise NotFound
        return run.parts[part]()

    def post(self, path: str, body: Json) -> Json:
        """With `seen`, only the given fields change, and only if nobody else has changed them."""
        archive = Archive(self._repo.state_dir)
        run_id, part = _run_and_part(archive, path)
        if part != "label":
            raise NotFound
        if "seen" not in body:
            body = {"judgement": body["judgement"], "cause": body.get("cause", ""), "note": body.get("note", "")}
        edits: Json = {name: str(body[name]) for name in ("cause", "note") if name in body}
        if "judgement" in body:
            edits["judgement"] = body["judgement"]
        return label_run(self._repo, archive, archive.load(run_id), edits, dict(body.get("seen", {}))).to_json()

    def _runs(self, archive: Archive, query: Query) -> Json:
        chosen, offset = _filter(query), int(query.get("offset", 0))
        # One run beyond the page shows that there are more.
        found, agents = archive.ask(
            lambda opened: (opened.matches(chosen, _RUNS_PER_PAGE + 1, offset), opened.agents())
        )
        suggested = suggestions(chosen.search or "", (term for _, terms in found for term in terms))
        return {
            "runs": [summary for summary, _ in found[:_RUNS_PER_PAGE]],
            "more": len(found) > _RUNS_PER_PAGE,
            "suggestions": [term._asdict() for term in suggested],
            "project": self._repo.root.name,
            "agents": agents,
            "unreadable": archive.unreadable,
        }

    def _read_run(self, run_id: str, _stamp: str) -> StoredRun:
        """The stamp is for the cache, since an import may replace a damaged run."""
        return StoredRun(self._repo, Archive(self._repo.state_dir), run_id)


def _run_and_part(archive: Archive, path: str) -> tuple[str, str | None]:
    found = _RUN.fullmatch(path)
    if found is None or not (archive.runs_dir / found[1]).is_dir():
        raise NotFound
    return found[1], found[2]


def _filter(query: Query) -> Filter:
    chosen = {name: query[name] for name in vars(Filter()) if query.get(name)}
    times = {name: moment(chosen[name]) for name in ("since", "until") if name in chosen}
    return Filter(**chosen | times)


def _stamp(path: Path) -> str:
    return str(path.stat().st_mtime_ns) if path.exists() else ""
