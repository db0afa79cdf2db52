"""What one worker does for all, now and then: polling the forge, sending late statuses, and forgetting old work."""

import os
from datetime import UTC, datetime, timedelta

from gate.forges.protocol import BadToken, ForgeError, RateLimited, Unavailable
from gate.pull_requests.service.context import Service, log
from gate.pull_requests.service.database import jobs, leases
from gate.pull_requests.service.events import Event
from gate.pull_requests.service.jobs import DAY, mark_reported, unreported
from gate.pull_requests.service.merge_queue import poll_groups
from gate.pull_requests.service.running import report
from gate.pull_requests.service.sightings import Sighting, last_seen, remember
from gate.pull_requests.service.targets import target_tips

# A new service leaves pull requests that were idle before it alone, until they change.
_FIRST_LOOK_BACK = 3600
# Longer than GitHub's three days for delivering again.
_WORKFLOWS_KEPT = timedelta(days=7)
_JOBS_KEPT = 90 * DAY


def poll(service: Service) -> None:
    for repository in filter(service.config.covers, service.setup.account.repositories()):
        try:
            _poll_repository(service, repository.lower())
        except RateLimited:
            raise
        except ForgeError as error:
            log.warning("%s was not polled. %s %s", repository, error.cause, error.next_step)


def report_late(service: Service) -> None:
    """After an expired token or a long outage, which would leave them pending for good."""
    for job in unreported(service.database, service.config.limits.lease_seconds):
        try:
            report(service, job.id)
        except (RateLimited, Unavailable, BadToken):
            raise
        except ForgeError as error:
            log.warning("%s has no status. %s", job, error.cause)  # Such as an archived repository.
            mark_reported(service.database, job)


def tidy(service: Service) -> None:
    database = service.database
    database.change(jobs.delete().where(jobs.c.finished < database.now - _JOBS_KEPT))
    database.change(leases.delete().where(leases.c.expires < database.now - DAY))
    before = (datetime.now(UTC) - _WORKFLOWS_KEPT).isoformat()
    while old := service.engine.list_workflows(completed_before=before, limit=500, load_input=False, load_output=False):
        service.engine.delete_workflows([workflow.workflow_id for workflow in old])


def _poll_repository(service: Service, repository: str) -> None:
    seen, changed = last_seen(service.database, repository), []
    forge = service.forge(repository)
    pulls = list(forge.pulls("open"))
    tips = target_tips(service, forge, repository, pulls)
    for pull in pulls:
        before = seen.pop(pull.number, None)
        tip = tips.get(pull.number, before.target_tip if before else "")
        now = Sighting.of(pull, tip)
        if before is None and now.updated < service.database.created - _FIRST_LOOK_BACK:
            remember(service.database, repository, pull, tip)
        # Gitea's listing also names reviewers who have answered, so a difference is confirmed first.
        elif now != before and (before is None or Sighting.of(forge.pull(pull.number), tip) != before):
            changed.append(pull.number)
    for number in (*changed, *seen):  # What is left has been closed.
        service.store_event(Event(f"poll-{os.urandom(12).hex()}", repository, number))
    if pulls:
        poll_groups(service, forge, repository)
