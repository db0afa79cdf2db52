"""From an event to jobs. Deliveries come late, twice, out of order or never, so the forge's own answer decides."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from gate.bots.pulls import why_untrusted
from gate.forges.ci import LABEL_PREFIX
from gate.forges.protocol import Forge, ForgeError, PullRequest
from gate.workflows.service.config import Automation, matches
from gate.workflows.service.context import Service, log
from gate.workflows.service.events import Event
from gate.workflows.service.jobs import Job, add_job, cancel_others, jobs_like
from gate.workflows.service.sightings import Sighting, last_seen, remember

MOVED, CLOSED = "a newer commit was pushed", "the pull request was closed"
_LAG_PAUSES = (0.5, 1.5)


def route(service: Service, event: Event) -> None:
    """A job is recorded, shown as pending, then enqueued. Wherever that is cut off, its status still gets an end."""
    try:
        _decide(service, event)
    finally:
        service.enqueue_jobs(event.repository, event.number)


def _decide(service: Service, event: Event) -> None:
    forge, database = service.forge(event.repository), service.database
    pull = _caught_up(forge, event)
    head, why = (pull.head, MOVED) if pull.is_open else (None, CLOSED)
    cancel_others(database, event.repository, pull.number, head, why)
    if head:
        if event.trigger == "labeled" and not event.names:
            event = replace(event, names=forge.labels_just_added(pull.number, event.sender))
        before = last_seen(database, event.repository, number=pull.number).get(pull.number)
        router = _Router(service, forge, event, pull, before)
        for automation in _automations_for(service, event.repository, pull):
            router.consider(automation)
    remember(database, event.repository, pull)


def _caught_up(forge: Forge, event: Event) -> PullRequest:
    """An API can lag behind its own webhook."""
    pull = forge.pull(event.number)
    for pause in _LAG_PAUSES:
        if pull.head != event.head and pull.updated.timestamp() < event.updated:
            time.sleep(pause)
            pull = forge.pull(event.number)
    return pull


def _automations_for(service: Service, repository: str, pull: PullRequest) -> list[Automation]:
    """Of each kind, the first whose filters fit."""
    chosen: dict[str, Automation] = {}
    for automation in service.config.automations:
        is_skipped = pull.author.lower() in map(str.lower, automation.skip_authors)
        if automation.covers(repository) and matches(pull.base_branch, automation.base_branches) and not is_skipped:
            chosen.setdefault(automation.run, automation)
    return list(chosen.values())


def _changes(before: Sighting | None, pull: PullRequest, event: Event) -> Iterator[Event]:
    """The event, and those that must have happened. Their sender is unknown, and so is the commit after a push."""
    yield event
    unseen = Event(event.id, event.repository, event.number)
    if before is None:
        yield replace(unseen, trigger="opened")
        before = Sighting("", pull.base_branch, pull.is_draft, [], [], 0)
    elif (before.head, before.base_branch) != (pull.head, pull.base_branch):
        yield replace(unseen, trigger="pushed")
    if before.is_draft and not pull.is_draft:
        yield replace(unseen, trigger="ready")
    labels = tuple(set(pull.labels) - set(before.labels))
    reviewers = tuple(set(pull.requested_reviewers) - set(before.reviewers))
    yield replace(unseen, trigger="labeled", names=labels, head=before.head)
    yield replace(unseen, trigger="review_requested", names=reviewers, head=before.head)


class _Router:
    def __init__(
        self, service: Service, forge: Forge, event: Event, pull: PullRequest, before: Sighting | None
    ) -> None:
        self._service, self._forge, self._event, self._pull = service, forge, event, pull
        self._changes = list(_changes(before, pull, event))
        # A verdict holds for one base, whose policy it followed.
        self._is_retargeted = before is not None and before.base_branch != pull.base_branch
        self._may_write = cache(forge.may_write)

    def consider(self, automation: Automation) -> None:
        pull, event = self._pull, self._event
        changes = [change for change in self._changes if change.trigger in automation.events]
        asks = [(change, name) for change in changes for name in change.names if self._asks(automation, change, name)]
        is_due = any(change.trigger in ("opened", "pushed", "ready") for change in changes)
        if not (asks or (is_due and (not pull.is_draft or self._takes_draft(automation)))):
            return
        by_writer = [(change, name) for change, name in asks if self._is_by_writer(change, name)]
        # Whoever asked has seen one commit, and vouches for no later one.
        is_trusted = any(change.head == pull.head and not name.startswith(LABEL_PREFIX) for change, name in by_writer)
        # From the event, so that routing it again after a crash finds the same job.
        job_id = hashlib.sha256(f"{event.id} {pull.head} {automation.run}".encode()).hexdigest()[:20]
        job = Job(job_id, event.repository, pull.number, pull.head, automation, is_trusted)
        if earlier := jobs_like(self._service.database, job):
            is_known = any(each.id == job.id for each in earlier)
            if is_known or not self._adds_to(earlier[-1], job, [name for _, name in by_writer]):
                return
            job = replace(job, is_trusted=is_trusted or earlier[-1].is_trusted)
        add_job(self._service.database, job)
        with suppress(ForgeError):  # The job tries again when it starts.
            self._service.set_status(job, "pending", "Queued")
        log.info("%s: queued", job)

    def _adds_to(self, last: Job, job: Job, writers_asks: list[str]) -> bool:
        """Whether a second job for this commit could end in another way."""
        if last.why_unwanted or last.state == "cancelled" or self._is_retargeted:
            return True
        if writers_asks and last.state == "broken":
            return True
        if last.state != "success" and any(name.startswith(LABEL_PREFIX) for name in writers_asks):
            return True
        is_newly_trusted = job.is_trusted and not (last.is_trusted or self._pull.is_fork)
        return is_newly_trusted and why_untrusted(self._forge, self._pull) is not None

    def _takes_draft(self, automation: Automation) -> bool:
        """Always, or while a label or a request for it stands."""
        labels = set(self._pull.labels) if "labeled" in automation.events else set()
        reviewers = self._pull.requested_reviewers if "review_requested" in automation.events else ()
        if automation.drafts or labels & set(automation.asking_labels):
            return True
        return bool(reviewers) and self._service.login(self._forge) in reviewers

    def _asks(self, automation: Automation, change: Event, name: str) -> bool:
        if change.trigger == "labeled":
            is_ours = name in automation.asking_labels or (automation.run == "gate" and name.startswith(LABEL_PREFIX))
            return is_ours and name in self._pull.labels
        return change.trigger == "review_requested" and name == self._service.login(self._forge)

    def _is_by_writer(self, change: Event, name: str) -> bool:
        look_up = self._forge.labelled_by if change.trigger == "labeled" else self._forge.requested_by
        sender = change.sender or look_up(change.number, name)
        return bool(sender and self._may_write(sender))
