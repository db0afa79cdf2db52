"""From a merge queue to jobs. A required status must be set on each group's commit, or the queue stalls."""

import hashlib
import os

from gate.forges.protocol import Forge, MergeGroup
from gate.pull_requests.service.context import Service
from gate.pull_requests.service.events import QUEUED, Event, caught_up
from gate.pull_requests.service.jobs import Job, cancel_unqueued, jobs_like, queued_commits

UNQUEUED = "it left the merge queue"
_WAIVERS = "waivers"


def route_groups(service: Service, event: Event) -> None:
    """Those of the event's pull request. As ever, the forge's own answer decides."""
    forge, database = service.forge(event.repository), service.database
    queue = caught_up(forge.merge_groups, lambda groups: _lacks_its_group(groups, event))
    groups = [group for group in queue if group.number == event.number]
    cancel_unqueued(database, event.repository, event.number, [group.commit for group in groups], UNQUEUED)
    for group in groups:
        pull = forge.pull(group.number)
        for automation in service.config.automations_for(event.repository, pull).values():
            job = Job(
                id=hashlib.sha256(f"{event.id} {group.commit} {automation.run}".encode()).hexdigest()[:20],
                repository=event.repository,
                number=group.number,
                head=group.commit,
                automation=automation,
                is_trusted=True,
                is_fork=False,
                target=group.branch,
                grants=[],
            )
            earlier = jobs_like(database, job)
            is_outdated = _WAIVERS in event.names and job.kind == "gate" and job.id not in (each.id for each in earlier)
            if not earlier or is_outdated:
                service.record_job(job)


def announce_new_waivers(service: Service, forge: Forge, event: Event) -> None:
    """The groups behind a pull request hold its changes too, and the forge does not say which those are."""
    groups = forge.merge_groups()
    targets = {group.target for group in groups if group.number == event.number}
    for number in {group.number for group in groups if group.target in targets}:
        service.store_event(Event(f"{event.id}:queue:{number}", event.repository, number, QUEUED, names=(_WAIVERS,)))


def poll_groups(service: Service, forge: Forge, repository: str) -> None:
    if groups := forge.merge_groups():
        known = queued_commits(service.database, repository)
        for group in (each for each in groups if each.commit not in known):
            service.store_event(Event(f"poll-{os.urandom(12).hex()}", repository, group.number, QUEUED))


def is_in_queue(forge: Forge, job: Job) -> bool:
    return any((group.branch, group.commit) == (job.target, job.head) for group in forge.merge_groups())


def _lacks_its_group(groups: list[MergeGroup], event: Event) -> bool:
    return bool(event.head) and all(group.commit != event.head for group in groups)
