"""A worker's heartbeat. Alone, DBOS resumes only a process's own work; here the living take over from the dead."""

import os
import socket
import threading
import time
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS
from dbos import error as engine_errors

from gate.pull_requests.service.context import CHORES, Service, log
from gate.pull_requests.service.database import UNAVAILABLE, leases
from gate.pull_requests.service.leases import WORKER_PREFIX, Lease

_TIDY_SECONDS = 3600


class Worker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.name = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(3).hex()}"
        self._seconds = service.config.limits.lease_seconds
        self._lease = Lease(service.database, WORKER_PREFIX + self.name, self._seconds)
        self._steady_since = time.monotonic()
        self._periods: dict[str, int] = {}
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def enrol(self) -> None:
        """Before it takes any work."""
        self._lease.take()
        self._heart.start()

    def start_duties(self) -> None:
        threading.Thread(target=self._do_duties, daemon=True).start()

    def resign(self) -> None:
        self._heart.join(5)
        self._lease.release()

    def _beat(self) -> None:
        while not self._service.stopping.wait(self._seconds / 6):
            if not self._lease.take():
                self._steady_since = time.monotonic()

    def _do_duties(self) -> None:
        poll_seconds = self._service.config.forge.poll_seconds
        while True:
            try:
                self._take_over()
                if poll_seconds:
                    self._schedule("polling", poll_seconds)
                self._schedule("reporting", 4 * self._seconds)
                self._schedule("tidying", _TIDY_SECONDS)
            except UNAVAILABLE:
                log.warning("The database does not answer. Work goes on when it does.")
            except Exception as error:  # This thread must outlive any one failure.
                log.warning("A worker's duties failed: %s", self._service.redacted(f"{type(error).__name__}: {error}"))
            if self._service.stopping.wait(min(self._seconds / 6, poll_seconds or self._seconds)):
                return

    def _take_over(self) -> None:
        database = self._service.database
        pending = self._service.engine.list_workflows(status="PENDING", load_input=False, load_output=False)
        workers = sa.select(leases.c.name, leases.c.expires > database.now).where(
            leases.c.name.startswith(WORKER_PREFIX)
        )
        rows = database.rows(workers, patience=0)
        # Just after the database has been away everyone looks dead, except that those who resigned left no row.
        can_judge = time.monotonic() - self._steady_since > self._seconds / 2
        living = {name.removeprefix(WORKER_PREFIX) for name, is_alive in rows if is_alive or not can_judge}
        if dead := {each.executor_id for each in pending if each.executor_id} - living - {self.name}:
            log.info("Taking over the work of %s", ", ".join(sorted(dead)))
            DBOS.recover_workflows(sorted(dead))

    def _schedule(self, chore: str, seconds: float) -> None:
        """Every worker asks, and the id lets one request through in each period."""
        if (period := int(time.time() // seconds)) != self._periods.get(chore):
            workflow = f"{chore}:{seconds:g}:{period}"
            with suppress(engine_errors.DBOSQueueDeduplicatedError):  # The last one is still going.
                self._service.engine.enqueue(
                    {"queue_name": CHORES, "workflow_name": CHORES, "workflow_id": workflow, "deduplication_id": chore},
                    chore,
                )
            self._periods[chore] = period
