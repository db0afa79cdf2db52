"""From an event to jobs. Deliveries come late, twice, out of order or never, so the forge's own answer decides."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from gate.core.waiver import waiver_labels
from gate.forges.protocol import Forge, ForgeError, PullRequest
from gate.pull_requests.service.config import ACCEPT_LABEL, TARGET_MOVED, Automation
from gate.pull_requests.service.context import Service
from gate.pull_requests.service.events import QUEUED, Event, caught_up
from gate.pull_requests.service.jobs import Job, cancel_others, jobs_like, last_jobs
from gate.pull_requests.service.merge_queue import announce_new_waivers, route_groups
from gate.pull_requests.service.sightings import Sighting, last_seen, remember
from gate.pull_requests.service.targets import announce_move, follows_its_target, target_tips
from gate.repo.pulls import why_untrusted

MOVED, CLOSED = "a newer commit was pushed", "the pull request was closed"


def route(service: Service, event: Event) -> None:
    """A job is recorded, shown as pending, then enqueued. Wherever that is cut off, its status still gets an end."""
    try:
        if event.trigger == QUEUED:
            route_groups(service, event)
        elif event.trigger == TARGET_MOVED and event.names:
            announce_move(service, event, event.names[0])
        else:
            _decide(service, event)
    finally:
        service.enqueue_jobs(event.repository, event.number)


def _decide(service: Service, event: Event) -> None:
    forge, database = service.forge(event.repository), service.database
    pull = caught_up(lambda: forge.pull(event.number), lambda pull: _is_older(pull, event))
    head, why = (pull.head, MOVED) if pull.is_open else (None, CLOSED)
    # Before the jobs are read: one that is still queued then will see this tip, or a later one.
    found_tip = target_tips(service, forge, event.repository, [pull]).get(pull.number)
    cancel_others(database, event.repository, pull.number, head, why)
    last = last_jobs(database, event.repository, pull.number)
    before = last_seen(database, event.repository, number=pull.number).get(pull.number)
    for job in (job for job in last.values() if before and job.head == before.head != head):
        with suppress(ForgeError):  # Its verdict may be what another pull request's status shows.
            service.set_status(job, is_leaving=True)
    tip = found_tip or (before.target_tip if before else "")
    if not found_tip and event.trigger == TARGET_MOVED and follows_its_target(service, event.repository, pull):
        tip = f"unknown after {event.id}"  # The move is certain, so the old verdict must not stand.
    if pull.merged:
        announce_move(service, event, pull.base_branch)
    if head:
        if event.trigger == "labeled" and not event.names:
            event = replace(event, names=forge.labels_just_added(pull.number, event.sender))
        router = _Router(service, forge, event, pull, before, tip)
        for kind, automation in service.config.automations_for(event.repository, pull).items():
            router.consider(automation, last.get(kind))
        if _may_have_new_waivers(before, pull, event):
            announce_new_waivers(service, forge, event)
    # Last, so that after a crash the change is found again.
    remember(database, event.repository, pull, tip)


def _is_older(pull: PullRequest, event: Event) -> bool:
    return pull.head != event.head and pull.updated.timestamp() < event.updated


def _may_have_new_waivers(before: Sighting | None, pull: PullRequest, event: Event) -> bool:
    if before is None:
        return event.trigger in ("labeled", "") and bool(event.sender)
    return waiver_labels(before.labels) != waiver_labels(pull.labels)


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


class _Ask(NamedTuple):
    """A label, or a request for a review, that asks for an automation."""

    name: str
    head: str
    """The commit that the asker saw."""
    is_by_writer: bool


class _Router:
    def __init__(
        self, service: Service, forge: Forge, event: Event, pull: PullRequest, before: Sighting | None, tip: str
    ) -> None:
        self._service, self._forge, self._event, self._pull = service, forge, event, pull
        self._changes = list(_changes(before, pull, event))
        self._new_tip = "" if before and before.target_tip == tip else tip
        """The target's, if it has moved, or may have while the pull request was closed."""
        self._may_write = cache(forge.may_write)

    def consider(self, automation: Automation, last: Job | None) -> None:
        """Queues a job, if the event calls for one. `last` is this pull request's newest job of that kind."""
        current = last if last and last.head == self._pull.head else None
        asks = self._asks_for(automation)
        job = self._job_for(automation, asks, current)
        if not self._is_needed(job, asks, current):
            return
        if any(each.id == job.id for each in jobs_like(self._service.database, job)):
            return
        self._service.record_job(job)

    def _changes_for(self, automation: Automation) -> list[Event]:
        return [change for change in self._changes if change.trigger in automation.events]

    def _asks_for(self, automation: Automation) -> list[_Ask]:
        asks = []
        for change in self._changes_for(automation):
            for name in change.names:
                if self._asks(automation, change, name):
                    asks.append(_Ask(name, change.head, self._is_by_writer(change, name)))
        return asks

    def _job_for(self, automation: Automation, asks: list[_Ask], current: Job | None) -> Job:
        pull, event = self._pull, self._event
        # Whoever asked has seen one commit, and vouches for no later one.
        vouched = [ask.name for ask in asks if ask.is_by_writer and ask.head == pull.head]
        origin = f"{event.id} {pull.head} {automation.run}"
        if automation.run == "gate":
            origin += self._new_tip
        return Job(
            # From the event, so that routing it again after a crash finds the same job.
            id=hashlib.sha256(origin.encode()).hexdigest()[:20],
            repository=event.repository,
            number=pull.number,
            head=pull.head,
            automation=automation,
            is_trusted=bool(vouched or (current and current.is_trusted)),
            is_fork=pull.is_fork,
            target=pull.base_branch,
            grants=self._grants(automation, vouched, current),
        )

    def _is_needed(self, job: Job, asks: list[_Ask], current: Job | None) -> bool:
        # A result that stands on this commit under other terms is replaced, whichever events were chosen.
        if current and (current.target, current.grants) != (job.target, job.grants):
            return True
        if current and job.kind == "gate" and self._new_tip and (current.state != "queued" or current.why_unwanted):
            return True
        if not asks and not self._is_due(job.automation):
            return False
        if current is None:
            return True
        return self._adds_to(current, job, is_asked_for=any(ask.is_by_writer for ask in asks))

    def _is_due(self, automation: Automation) -> bool:
        is_labelled = "labeled" in automation.events and set(self._pull.labels) & set(automation.asking_labels)
        if is_labelled and any(change.trigger == "pushed" for change in self._changes):
            return True
        has_changed = any(change.trigger in ("opened", "pushed", "ready") for change in self._changes_for(automation))
        return has_changed and (not self._pull.is_draft or self._takes_draft(automation))

    def _grants(self, automation: Automation, vouched: list[str], current: Job | None) -> list[str]:
        labels = sorted(self._pull.labels)
        if automation.run == "gate":  # The job itself looks up who added them.
            return waiver_labels(labels)
        is_accepted = ACCEPT_LABEL in (*vouched, *(current.grants if current else ()))
        return [ACCEPT_LABEL] if is_accepted and ACCEPT_LABEL in labels else []

    def _adds_to(self, last: Job, job: Job, *, is_asked_for: bool) -> bool:
        """Whether a second job for this commit could end in another way."""
        if last.why_unwanted or last.state == "cancelled":
            return True
        # The review follows CI and people's answers, and calls no model for a commit that it has read.
        if is_asked_for and (last.state in ("broken", "failure") or (last.state, job.kind) == ("success", "review")):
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
            is_ours = name in automation.asking_labels or (automation.run, name) == ("qa", ACCEPT_LABEL)
            return is_ours and name in self._pull.labels
        return change.trigger == "review_requested" and name == self._service.login(self._forge)

    def _is_by_writer(self, change: Event, name: str) -> bool:
        look_up = self._forge.labelled_by if change.trigger == "labeled" else self._forge.requested_by
        sender = change.sender or look_up(change.number, name)
        # On Gitea the review asks itself, to withdraw its verdict.
        return bool(sender and sender != name and self._may_write(sender))
