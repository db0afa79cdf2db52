"""Figures for Prometheus. That endpoint has no token, so they name no repository."""

from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily

from gate.pull_requests.service.database import UNAVAILABLE, Database, jobs, leases
from gate.pull_requests.service.jobs import DAY
from gate.pull_requests.service.leases import WORKER_PREFIX


def living_workers(database: Database) -> list[str]:
    query = sa.select(leases.c.name).where(leases.c.name.startswith(WORKER_PREFIX), leases.c.expires > database.now)
    return sorted(name.removeprefix(WORKER_PREFIX) for (name,) in database.rows(query, patience=0.1))


class Gauges:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._registry = registry = CollectorRegistry()
        self.deliveries = Counter(
            "verify_gate_deliveries", "Deliveries to this process", ["outcome"], registry=registry
        )
        self.acknowledgement = Histogram(
            "verify_gate_acknowledgement_seconds", "To answer a delivery", registry=registry
        )
        registry.register(self)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            stored = list(self._stored())
        except UNAVAILABLE:
            stored = []
        yield GaugeMetricFamily("verify_gate_database_up", "Whether the database answers", bool(stored))
        yield from stored

    def _stored(self) -> Iterator[GaugeMetricFamily]:
        database = self._database

        def one(figure: sa.ColumnElement[float], among: sa.ColumnElement[bool]) -> float:
            return float(database.rows(sa.select(figure).where(among), patience=0.1)[0][0] or 0)

        yield GaugeMetricFamily("verify_gate_workers", "Workers that are alive", len(living_workers(database)))
        counts = GaugeMetricFamily("verify_gate_jobs", "Jobs on record", labels=["kind", "state"])
        query = sa.select(jobs.c.kind, jobs.c.state, sa.func.count()).group_by(jobs.c.kind, jobs.c.state)
        for kind, state, count in database.rows(query, patience=0.1):
            counts.add_metric([kind, state], count)
        yield counts
        waited = one(database.now - sa.func.min(jobs.c.created), jobs.c.state == "queued")
        yield GaugeMetricFamily("verify_gate_longest_wait_seconds", "Age of the oldest queued job", waited)
        spent = one(sa.func.sum(jobs.c.cost), jobs.c.started > database.now - DAY)
        yield GaugeMetricFamily("verify_gate_spent_dollars", "Cost of the last 24 hours", spent)
