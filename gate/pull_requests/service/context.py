"""What every part of a running service shares, and the one place where work is handed to DBOS."""

import logging
import os
import threading
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as engine_errors

from gate.forges.connection import forge_at
from gate.forges.protocol import Forge, ForgeError
from gate.pull_requests.service.database import DATABASE_VARIABLE, Database, jobs
from gate.pull_requests.service.events import Event
from gate.pull_requests.service.jobs import Job, add_job
from gate.pull_requests.service.setup import Setup
from gate.pull_requests.service.statuses import status_for
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values

APPLICATION = "verify-gate"
EVENTS, JOBS, CHORES = "events", "jobs", "chores"
"""Each names a queue, and the workflow that runs on it."""

log = logging.getLogger("verify-gate")


class Service:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.config = setup, setup.config
        self.folder = Path(self.config.folder).absolute()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds clones of private repositories.
        self.database = Database(os.environ.get(DATABASE_VARIABLE, "").strip(), self.folder)
        self.stopping = threading.Event()
        self._login: str | None = None

    @cached_property
    def engine(self) -> DBOSClient:
        return DBOSClient(
            system_database_engine=self.database.engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,
            lazy=True,
        )

    def forge(self, repository: str) -> Forge:
        return forge_at(self.setup.server, repository, self.setup.account.token(repository))

    def login(self, forge: Forge) -> str:
        self._login = self._login or forge.me()
        return self._login

    def redacted(self, text: str, *tokens: str) -> str:
        text = Redactor({*secret_values({}), *tokens}).text(text)
        return text.encode(errors="replace").decode().replace("\0", "")

    def set_status(self, job: Job, *, is_leaving: bool = False) -> None:
        """From what the database now says of it."""
        if status := status_for(self.database, job, is_leaving=is_leaving):
            shown, state, summary = status
            page = f"{self.config.public_url.rstrip('/')}/status/{shown.id}" if self.config.public_url else ""
            self.forge(job.repository).set_status(job.head, f"verify-gate/{job.kind}", state, summary, page)

    def record_job(self, job: Job) -> None:
        """Stores it and shows it as pending. It runs only after `enqueue_jobs`."""
        add_job(self.database, job)
        with suppress(ForgeError):  # The job tries again when it starts.
            self.set_status(job)
        log.info("%s: queued%s", job, ", for the merge queue" if job.queue_branch else "")

    def store_event(self, event: Event, patience: float = float("inf")) -> bool:
        """False for a repeat."""
        options = _options(EVENTS, f"event:{event.id}", event.repository) | {"workflow_id_reuse_policy": "reject"}
        try:
            self.database.run(lambda link: self.engine.enqueue_in_transaction(link, options, asdict(event)), patience)
        except engine_errors.DBOSWorkflowIDInUseError:
            return False
        return True

    def enqueue_jobs(self, repository: str, number: int) -> None:
        """Those of this pull request that have not begun. DBOS ignores one that it has already."""
        waiting = sa.select(jobs.c.id).filter_by(repository=repository, number=number, state="queued")

        def enqueue(connection: sa.Connection) -> None:
            for job in connection.scalars(waiting.order_by(jobs.c.created)).all():
                self.engine.enqueue_in_transaction(connection, _options(JOBS, f"job:{job}", repository), job)

        self.database.run(enqueue)


def _options(queue: str, workflow: str, repository: str) -> EnqueueOptions:
    return {"queue_name": queue, "workflow_name": queue, "workflow_id": workflow, "queue_partition_key": repository}
