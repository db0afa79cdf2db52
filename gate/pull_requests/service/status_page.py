"""The status page: workers, each repository's spending, and recent jobs. Every value in it is escaped."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from html import escape
from typing import Any

import sqlalchemy as sa

from gate.pull_requests.service.context import Service
from gate.pull_requests.service.database import jobs
from gate.pull_requests.service.gauges import living_workers
from gate.pull_requests.service.jobs import ACTIVE, DAY

_JOBS_SHOWN = 200
_FIELDS = ("id", "repository", "number", "head", "kind", "state", "summary", "cost", "attempts", "is_trusted")
_COLUMNS = [jobs.c[name] for name in (*_FIELDS, "created", "started", "finished")]
_STYLE = """:root{color-scheme:light dark}body{font:15px/1.4 system-ui,sans-serif;margin:2rem auto;max-width:72rem;
padding:0 1rem}table{border-collapse:collapse;width:100%}th,td{text-align:left;vertical-align:top;padding:.3rem .6rem;
border-bottom:1px solid #8884}td:last-child,pre{overflow-wrap:anywhere;white-space:pre-wrap}"""


class _Html(str):
    """Markup of our own."""


def status(service: Service) -> dict[str, Any]:
    database = service.database
    recent = sa.select(*_COLUMNS).order_by(jobs.c.created.desc()).limit(_JOBS_SHOWN)
    counts = [sa.func.count().filter(jobs.c.state == state).label(state) for state in ACTIVE]
    today = (jobs.c.started > database.now - DAY) | jobs.c.state.in_(ACTIVE)
    totals = sa.select(jobs.c.repository, *counts, sa.func.sum(jobs.c.cost).label("spent")).where(today)
    repositories = database.rows(totals.group_by(jobs.c.repository).order_by(jobs.c.repository), patience=0.1)
    return {
        "schema": 1,
        "workers": living_workers(database),
        "daily_budget": service.config.limits.daily_budget,
        "repositories": [row._asdict() for row in repositories],
        "jobs": [row._asdict() for row in database.rows(recent, patience=0.1)],
    }


def overview(service: Service) -> str:
    now = status(service)
    spending = (
        [each["repository"], each["queued"], each["running"], f"${each['spent']:.2f} of ${now['daily_budget']:g}"]
        for each in now["repositories"]
    )
    workers = ", ".join(now["workers"]) or "none, so no job will start"
    return _page(
        f"<p>Workers: {escape(workers)}</p><h2>Repositories, in the last 24 hours</h2>",
        _table(("Repository", "Queued", "Running", "Spent"), spending),
        "<h2>Recent jobs</h2>",
        _jobs_table(service, now["jobs"], "status/"),
    )


def job_page(service: Service, job_id: str) -> str | None:
    rows = service.database.rows(sa.select(*_COLUMNS, jobs.c.detail).filter_by(id=job_id), patience=0.1)
    if not rows:
        return None
    table = _jobs_table(service, [rows[0]._asdict()], "")
    return _page('<p><a href="../status">All jobs</a></p>', table, f"<pre>{escape(rows[0].detail)}</pre>")


def _jobs_table(service: Service, listed: list[dict[str, Any]], job_folder: str) -> str:
    server = service.setup.server

    def cells(job: dict[str, Any]) -> list[object]:
        page = f"{server.web}/{job['repository']}/{'pull' if server.kind == 'github' else 'pulls'}/{job['number']}"
        return [
            f"{datetime.fromtimestamp(job['created'], UTC):%Y-%m-%d %H:%M}",
            _link(page, f"{job['repository']}#{job['number']}"),
            job["head"][:7],
            _link(job_folder + job["id"], job["kind"]),
            job["state"],
            f"${job['cost']:.2f}",
            job["summary"],
        ]

    return _table(("Queued (UTC)", "Pull request", "Commit", "Job", "State", "Cost", "Result"), map(cells, listed))


def _link(url: str, text: str) -> _Html:
    return _Html(f'<a href="{escape(url)}">{escape(text)}</a>')


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        texts = (cell if isinstance(cell, _Html) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table>{row('th', headings)}{body}</table>" if body else "<p>None yet.</p>"


def _page(*parts: str) -> str:
    head = f'<meta name="viewport" content="width=device-width"><title>verify-gate</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}<h1>verify-gate</h1>{"".join(parts)}</html>'
