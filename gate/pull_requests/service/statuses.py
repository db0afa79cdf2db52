"""A commit has one status of each name, though it may be the head of several pull requests."""

import sqlalchemy as sa

from gate.forges.protocol import CheckState
from gate.pull_requests.service.database import Database, jobs
from gate.pull_requests.service.jobs import Job, read_job
from gate.pull_requests.service.sightings import last_seen

# The worst first.
_STATES: dict[str, CheckState] = {
    "failure": "failure",
    "broken": "broken",
    "cancelled": "broken",
    "queued": "pending",
    "running": "pending",
    "success": "success",
}


def status_for(database: Database, job: Job, *, is_leaving: bool = False) -> tuple[Job, CheckState, str] | None:
    """The worst of the last jobs of that kind on that commit, so that one pull request cannot clear another.

    With `is_leaving`, `job`'s own pull request has closed or moved on, and None says that no other has the commit.
    """
    query = sa.select(jobs).filter_by(repository=job.repository, head=job.head, kind=job.kind)
    last = {row.number: read_job(row) for row in database.rows(query.order_by(jobs.c.created))}
    own = last.pop(job.number)
    seen = last_seen(database, job.repository) if last else {}
    others = [each for number, each in last.items() if number in seen and seen[number].head == job.head]
    if is_leaving and not others:
        return None
    counted = others if others and (is_leaving or own.state == "cancelled") else [own, *others]
    # Anyone can open a pull request from a fork, with any commit.
    counted = [each for each in counted if not each.is_fork] or counted
    worst = min(counted, key=lambda each: list(_STATES).index(each.state))
    summary = worst.summary or worst.state.capitalize()
    return worst, _STATES[worst.state], f"Pull request {worst.number}: {summary}" if others else summary
