"""The record of each job: its state, its outcome and its cost. DBOS decides when it runs."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from gate.forges.merge_queue import QUEUE_FOLDER
from gate.pull_requests.service.config import Automation
from gate.pull_requests.service.database import Database, jobs, leases
from gate.pull_requests.service.job_files import Ending, State

ACTIVE = ("queued", "running")
DAY = 86400
_LEAST_ALLOWANCE = 0.01
_IS_IN_QUEUE = jobs.c.target.startswith(f"{QUEUE_FOLDER}/")


@dataclass(frozen=True)
class Job:
    id: str
    repository: str
    number: int
    head: str
    automation: Automation
    is_trusted: bool
    """Someone with write access asked for it, on this very commit."""
    is_fork: bool
    target: str
    """The pull request's target. For a job in a merge queue, the group's own branch."""
    grants: list[str]
    """The labels that loosen its rules. Its verdict holds for these, and for `target`."""
    state: State = "queued"
    why_unwanted: str | None = None
    summary: str = ""
    attempts: int = 0

    @property
    def kind(self) -> str:
        return self.automation.run

    @property
    def queue_branch(self) -> str:
        """Empty for a job on the pull request's own head."""
        return self.target if self.target.startswith(f"{QUEUE_FOLDER}/") else ""

    def __str__(self) -> str:
        return f"{self.kind} of {self.repository}#{self.number} at {self.head[:7]}"


def add_job(database: Database, job: Job) -> None:
    row = asdict(job) | {"kind": job.kind, "created": database.now}
    database.change(database.insert(jobs).values(row).on_conflict_do_nothing())


def job_by_id(database: Database, job_id: str, patience: float = float("inf")) -> Job:
    return read_job(database.rows(sa.select(jobs).filter_by(id=job_id), patience)[0])


def jobs_like(database: Database, job: Job) -> list[Job]:
    """Those of its kind for its commit and pull request, oldest first."""
    query = sa.select(jobs).filter_by(repository=job.repository, number=job.number, head=job.head, kind=job.kind)
    return list(map(read_job, database.rows(query.order_by(jobs.c.created))))


def last_jobs(database: Database, repository: str, number: int) -> dict[str, Job]:
    """A pull request's newest of each kind, whatever its commit. Those in a merge queue are apart."""
    query = (
        sa.select(jobs).filter_by(repository=repository, number=number).where(~_IS_IN_QUEUE).order_by(jobs.c.created)
    )
    return {row.kind: read_job(row) for row in database.rows(query)}


def cancel_others(database: Database, repository: str, number: int, head: str | None, why: str) -> None:
    """Those for any commit but `head`. Each one's worker notices, ends it, and reports that."""
    others = jobs.update().filter_by(repository=repository, number=number).where(jobs.c.head != (head or ""))
    database.change(others.where(jobs.c.state.in_(ACTIVE), ~_IS_IN_QUEUE).values(why_unwanted=why))


def cancel_unqueued(database: Database, repository: str, number: int, queued: list[str], why: str) -> None:
    """The pull request's jobs for merge groups, except those for the commits that are still `queued`."""
    gone = jobs.update().filter_by(repository=repository, number=number).where(jobs.c.head.not_in(queued))
    database.change(gone.where(jobs.c.state.in_(ACTIVE), _IS_IN_QUEUE).values(why_unwanted=why))


def queued_commits(database: Database, repository: str) -> set[str]:
    """The merge groups that have had a job."""
    query = sa.select(jobs.c.head).filter_by(repository=repository).where(_IS_IN_QUEUE)
    return {row.head for row in database.rows(query)}


def begin(database: Database, job: Job, holder: str, wanted: float, daily_budget: float) -> float | None:
    """Sets aside what this attempt may spend: 0 if the budget is used up, None if a running job may free some."""

    def attempt(connection: sa.Connection) -> float | None:
        if database.is_postgres:  # SQLite has one writer at a time anyway.
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(job.repository))))
        this = jobs.update().filter_by(id=job.id)
        # What a killed attempt spent is unknown. One that this holder began was never started.
        charged = sa.case((jobs.c.holder == holder, 0), else_=jobs.c.allowance)
        connection.execute(this.values(cost=jobs.c.cost + charged, allowance=0))
        today = (jobs.c.repository == job.repository) & (jobs.c.started > database.now - DAY)
        left = daily_budget - _total(connection, jobs.c.cost + jobs.c.allowance, today)
        live = sa.select(leases.c.holder).where(leases.c.expires > database.now)
        if left < wanted and _total(connection, jobs.c.allowance, today & jobs.c.holder.in_(live)):
            return None
        if left < _LEAST_ALLOWANCE and left < wanted and wanted:
            return 0
        allowance = min(wanted, max(left, 0))
        started = {"state": "running", "started": database.now, "attempts": job.attempts + 1}
        connection.execute(this.values(allowance=allowance, holder=holder, **started))
        return allowance

    return database.run(attempt)


def finish(database: Database, job: Job, ending: Ending) -> None:
    spent = jobs.c.allowance if ending.cost is None else ending.cost
    outcome = {"state": ending.state, "summary": ending.summary, "detail": ending.detail, "finished": database.now}
    unfinished = jobs.update().filter_by(id=job.id).where(jobs.c.state.in_(ACTIVE))
    database.change(unfinished.values(cost=jobs.c.cost + spent, allowance=0, **outcome))


def mark_reported(database: Database, job: Job) -> None:
    database.change(jobs.update().filter_by(id=job.id).values(is_reported=True))


def unreported(database: Database, seconds: float) -> list[Job]:
    """Those that ended at least that long ago, and whose last status has not reached the forge."""
    query = sa.select(jobs).filter_by(is_reported=False).where(jobs.c.finished < database.now - seconds)
    return list(map(read_job, database.rows(query.order_by(jobs.c.finished))))


def _total(connection: sa.Connection, amount: Any, among: Any) -> float:
    return float(connection.scalar(sa.select(sa.func.sum(amount)).where(among)) or 0)


def read_job(row: Any) -> Job:
    stored = {name: getattr(row, name) for name in Job.__dataclass_fields__ if name != "automation"}
    return Job(automation=Automation(**row.automation), **stored)
