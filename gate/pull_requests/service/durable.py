"""The workflows, their queues and the engine's settings. Steps do the work, and each can be run again."""

import threading
import time
from collections.abc import Callable
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer

from gate.core.errors import GateError
from gate.forges.protocol import RateLimited, Unavailable
from gate.pull_requests.service import chores
from gate.pull_requests.service.context import APPLICATION, CHORES, EVENTS, JOBS, Service, log
from gate.pull_requests.service.events import Event
from gate.pull_requests.service.routing import route
from gate.pull_requests.service.running import give_up, report, run_job

# DBOS resumes only workflows of its own version. Raise this when a workflow's steps or arguments change.
WORKFLOWS_VERSION = "1"
_CHORES = {"polling": chores.poll, "reporting": chores.report_late, "tidying": chores.tidy}
_EVENTS_PER_WORKER = 4
_QUEUE_POLL_SECONDS = 0.25
# A little over an hour in all, which outlasts a rate limit.
_FORGE_PAUSES = (2, 5, 15, 30, 60, 120, *[300] * 12)


class Steps:
    """Counts those under way. Once the service is stopping none returns, so that DBOS runs it again elsewhere."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._under_way: set[int] = set()

    def run(self, name: str, work: Callable[[], None], pauses: tuple[int, ...] = _FORGE_PAUSES) -> str | None:
        """Why it failed, or None."""

        def step() -> str | None:
            self._under_way.add(threading.get_ident())
            try:
                return None if self._service.stopping.is_set() else self._persist(name, work, pauses)
            finally:
                self._under_way.discard(threading.get_ident())
                if self._service.stopping.is_set():
                    threading.Event().wait()

        return DBOS.run_step({"name": name.partition(" ")[0]}, step)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._under_way and time.monotonic() < deadline:
            time.sleep(0.05)

    def _persist(self, name: str, work: Callable[[], None], pauses: tuple[int, ...]) -> str | None:
        try:
            for pause in pauses:
                try:
                    work()
                    return None
                except (Unavailable, RateLimited):
                    if self._service.stopping.wait(pause):
                        raise
            work()
            return None
        except GateError as error:
            why = f"{error.cause} {error.next_step}"
        except Exception as error:
            why = f"{type(error).__name__}: {error}"
        why = self._service.redacted(why)
        log.warning("%s failed. %s", name, why)
        return why


def launch(service: Service, executor: str, *, works: bool) -> Steps:
    steps, limits = Steps(service), service.config.limits

    @DBOS.workflow(name=EVENTS)
    def handle_event(fields: dict[str, Any]) -> None:
        event = Event(**fields)
        steps.run(f"routing {event.repository}#{event.number}", lambda: route(service, event))

    @DBOS.workflow(name=JOBS)
    def handle_job(job: str) -> None:
        if why := steps.run(f"running job {job}", lambda: run_job(service, job)):
            steps.run(f"ending job {job}", lambda: give_up(service, job, why))
        steps.run(f"reporting job {job}", lambda: report(service, job))

    @DBOS.workflow(name=CHORES)
    def do_chore(name: str) -> None:
        steps.run(name, lambda: _CHORES[name](service), pauses=())

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": WORKFLOWS_VERSION,
            "executor_id": executor,
            "system_database_url": service.database.url.render_as_string(hide_password=False),
            "sys_db_pool_size": 8,
            "serializer": DBOSPortableJSONSerializer(),  # Its default is pickle.
            "use_listen_notify": False,
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    DBOS.listen_queues([EVENTS, JOBS, CHORES] if works else [])
    DBOS.launch()
    # One repository's events are routed in turn, so that two cannot both decide to start the same job.
    sizes = {EVENTS: (1, _EVENTS_PER_WORKER), JOBS: (limits.jobs_per_repository, limits.jobs_per_worker)}
    for queue, (per_repository, per_worker) in sizes.items():
        DBOS.register_queue(
            queue,
            partition_concurrency=per_repository,
            worker_concurrency=per_worker,
            polling_interval_sec=_QUEUE_POLL_SECONDS,
        )
    DBOS.register_queue(CHORES)
    return steps
