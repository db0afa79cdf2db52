"""The status page: workers, each repository's spending, and recent jobs."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import sqlalchemy as sa

from gate.forges.kinds import FORGES
from gate.pull_requests.service.context import Service
from gate.pull_requests.service.database import jobs
from gate.pull_requests.service.gauges import living_workers
from gate.pull_requests.service.jobs import ACTIVE, DAY

_JOBS_SHOWN = 200
_FIELDS = ("id", "repository", "number", "head", "kind", "state", "summary", "cost", "attempts", "is_trusted")
_COLUMNS = [jobs.c[name] for name in (*_FIELDS, "created", "started", "finished")]
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,  # A job's summary and detail quote the pull request.
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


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
    return _render(service, **status(service))


def job_page(service: Service, job_id: str) -> str | None:
    rows = service.database.rows(sa.select(*_COLUMNS, jobs.c.detail).filter_by(id=job_id), patience=0.1)
    return _render(service, job=rows[0]._asdict()) if rows else None


def _render(service: Service, **values: object) -> str:
    server = service.setup.server
    pull_page = partial(FORGES[server.kind].pull_page, server)
    return _TEMPLATES.get_template("status_page.html").render(pull_page=pull_page, minute=_minute, **values)


def _minute(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M}"
