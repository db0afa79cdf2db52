"""One job, from its turn in the queue to its last commit status. Any part of this may be cut off and run again."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.forges.protocol import ForgeError, PullRequest
from gate.pull_requests.service import processes
from gate.pull_requests.service.context import Service, log
from gate.pull_requests.service.database import UNAVAILABLE
from gate.pull_requests.service.folders import clone_folder, keep_history, scratch_folder
from gate.pull_requests.service.job_files import Ending
from gate.pull_requests.service.jobs import ACTIVE, Job, begin, finish, job_by_id, jobs_like, mark_reported
from gate.pull_requests.service.leases import Lease
from gate.pull_requests.service.merge_queue import UNQUEUED, is_in_queue
from gate.pull_requests.service.routing import CLOSED, MOVED
from gate.pull_requests.service.setup import uses_model

_MOST_ATTEMPTS = 5
_BEAT_SECONDS = 0.5
# A job keeps its own limit, and needs time to post what it has.
_OVERTIME_SECONDS = 180
# After a kill, a request that was on its way may still take effect.
_SETTLING_SHARE = 1 / 3


def run_job(service: Service, job_id: str) -> None:
    """Returns when the job has ended, or the service is stopping."""
    while not service.stopping.is_set() and (job := job_by_id(service.database, job_id)).state in ACTIVE:
        if job.why_unwanted and job.state == "queued":
            finish(service.database, job, _cancelled(job.why_unwanted))
        elif not _Attempt(service, job).make():
            service.stopping.wait(_BEAT_SECONDS)


def give_up(service: Service, job_id: str, why: str) -> None:
    finish(service.database, job_by_id(service.database, job_id), Ending("broken", service.redacted(why)))


def report(service: Service, job_id: str) -> None:
    job = job_by_id(service.database, job_id)
    if jobs_like(service.database, job)[-1].id == job.id:  # Otherwise the status is a later job's to set.
        service.set_status(job)
    mark_reported(service.database, job)
    log.info("%s: %s. %s", job, job.state, job.summary)


def _cancelled(why: str) -> Ending:
    return Ending("cancelled", f"Cancelled: {why}")


class _Attempt:
    """The lease keeps two jobs of one kind off one pull request, whichever machines they are on."""

    def __init__(self, service: Service, job: Job) -> None:
        self._service, self._job = service, job
        self._lease_seconds = service.config.limits.lease_seconds
        self._lease = Lease(service.database, f"{job.kind}:{job.repository}#{job.number}", self._lease_seconds)
        self._was_cut_off = False
        self._is_over = threading.Event()

    def make(self) -> bool:
        """False if it must wait, or was cut off."""
        if not self._lease.take():
            return False
        renewer = threading.Thread(target=self._renew, daemon=True)
        renewer.start()
        try:
            self._job = job_by_id(self._service.database, self._job.id)  # The last holder may have ended it.
            if self._job.state in ACTIVE and (ending := self._ending()):
                finish(self._service.database, self._job, ending)
                return True
            return False
        finally:
            self._is_over.set()
            renewer.join()
            self._lease.release(self._lease_seconds * _SETTLING_SHARE if self._was_cut_off else 0)

    def _renew(self) -> None:
        while not self._is_over.wait(self._lease_seconds / 10):
            if time.monotonic() < self._lease.safe_until:  # Once it has lapsed, another may have been here.
                self._lease.take()

    def _ending(self) -> Ending | None:
        service, job = self._service, self._job
        if job.why_unwanted:
            return _cancelled(job.why_unwanted)
        pull = self._pull()
        if why := self._why_outdated(pull):
            return _cancelled(why)
        # The settings may have changed since it was queued.
        if not (automation := service.config.automations_for(job.repository, pull).get(job.kind)):
            return _cancelled("the service's settings no longer cover it")
        job = self._job = replace(job, automation=automation)
        if job.attempts >= _MOST_ATTEMPTS:
            return Ending("broken", f"It was cut off {_MOST_ATTEMPTS} times. Ask for it again")
        wanted = job.automation.max_budget if uses_model(job.automation) and not job.queue_branch else 0
        budget = service.config.limits.daily_budget
        allowance = begin(service.database, job, self._lease.holder, wanted, budget)
        if allowance is None:
            return None
        if wanted and not allowance:
            return Ending("broken", f"Not run: this repository has used its ${budget:g} for the day")
        with suppress(ForgeError):
            service.set_status(job)
        with scratch_folder(service.folder) as temp:
            clone = clone_folder(service.folder, job, temp)
            ending = self._run(allowance, clone, temp)
        if ending:
            keep_history(clone, job.head, pull.base)
        return ending

    def _run(self, allowance: float, clone: Path, temp: Path) -> Ending | None:
        service, job = self._service, self._job
        token = service.setup.account.token(job.repository)
        request = processes.request_for(job, service.setup.server, allowance)
        env = processes.environment_for(token, temp, job.automation.pass_env)
        deadline = time.monotonic() + job.automation.timeout_minutes * 60 + _OVERTIME_SECONDS
        self._was_cut_off, why = True, None
        with processes.started(request, clone, env, temp, self._lease.safe_until) as child:
            while not child.has_ended(_BEAT_SECONDS):
                child.allow_until(self._lease.safe_until)
                if service.stopping.is_set():
                    return None
                if why := self._why_unwanted():
                    break
                if time.monotonic() > deadline:
                    return Ending("broken", f"It did not end within {job.automation.timeout_minutes:g} minutes")
        if why:
            return _cancelled(why)._replace(cost=processes.spent_so_far(temp))
        if child.process.returncode < 0 or (child.process.returncode > 1 and service.stopping.wait(_BEAT_SECONDS)):
            return None  # Killed, perhaps by the signal that also stops this service.
        self._was_cut_off = False
        ending = processes.ending_of(child.process.returncode, temp)
        summary, detail = (service.redacted(text, token) for text in (" ".join(ending.summary.split()), ending.detail))
        with suppress(ForgeError):  # The job made sure of its commit, so an outage now does not void its verdict.
            if not job.queue_branch and self._pull().head != job.head:
                return _cancelled(MOVED)._replace(cost=ending.cost)
        return processes.shortened(ending._replace(summary=summary, detail=detail))

    def _why_outdated(self, pull: PullRequest) -> str | None:
        if self._job.queue_branch:
            return None if is_in_queue(self._service.forge(self._job.repository), self._job) else UNQUEUED
        if not pull.is_open:
            return CLOSED
        return MOVED if pull.head != self._job.head else None

    def _why_unwanted(self) -> str | None:
        with suppress(*UNAVAILABLE):
            return job_by_id(self._service.database, self._job.id, patience=0).why_unwanted
        return None

    def _pull(self) -> PullRequest:
        return self._service.forge(self._job.repository).pull(self._job.number)
