"""A finished record as an OpenTelemetry trace. It is made from the redacted record, so it holds no more than that."""

import logging
import os
from collections.abc import Iterable
from typing import Any

from gate import __version__
from gate.pull_requests.qa.record import Record
from gate.pull_requests.qa.wording import transcript

_LAMINAR = "https://api.lmnr.ai"
_COLLECTOR_VARIABLES = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_SECONDS = 10


def send_trace(record: Record) -> str | None:
    """To Laminar and to a collector, each only if the user has set it up. Returns what went wrong."""
    destinations: list[dict[str, Any]] = []
    if key := os.environ.get("LMNR_PROJECT_API_KEY", "").strip():
        address = (os.environ.get("LMNR_BASE_URL") or _LAMINAR).rstrip("/")
        destinations.append({"endpoint": f"{address}/v1/traces", "headers": {"Authorization": f"Bearer {key}"}})
    if any(map(os.environ.get, _COLLECTOR_VARIABLES)):
        destinations.append({})  # The exporter reads the standard variables by itself.
    if not destinations or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    logging.getLogger("opentelemetry").addHandler(logging.NullHandler())  # Its errors can quote a header.
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace.export import SpanExportResult

        spans = _spans(record)
        results = [OTLPSpanExporter(timeout=_SECONDS, **settings).export(spans) for settings in destinations]
    except ImportError:
        return "The trace was not sent: install verify-gate with its extra `qa`."
    except (OSError, ValueError):
        results = [SpanExportResult.FAILURE]
    is_sent = all(result == SpanExportResult.SUCCESS for result in results)
    return None if is_sent else "The trace was not accepted. Check the collector's address and its key."


def _spans(record: Record) -> Any:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from opentelemetry.trace import Span, StatusCode, set_span_in_context

    finished = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource.create({"service.name": "verify-gate"}), shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(finished))
    tracer = provider.get_tracer("verify-gate", __version__)

    def span(name: str, parent: Span | None, start: float, end: float, is_ok: bool, **facts: Any) -> Span:
        attributes = {f"qa.{key}": value for key, value in facts.items() if value is not None}
        context = set_span_in_context(parent) if parent else None
        made = tracer.start_span(name, context, attributes=attributes, start_time=int(start * 1e9))
        made.set_status(StatusCode.OK if is_ok else StatusCode.ERROR)
        made.end(int(end * 1e9))
        return made

    def add_steps(ids: Iterable[int], parent: Span) -> None:
        for step in record.observations(sorted(pending.intersection(ids))):
            pending.remove(step.id)
            facts = {"side": step.side, "status": step.status, "transcript": transcript(step, 2000)}
            span(f"qa.{step.kind}", parent, step.started, step.started + step.seconds, step.is_ok, **facts)

    pending = {step.id for step in record.steps}
    names = ("id", "verdict", "reason", "head", "before", "pull", "model", "cost", "iterations", "summary")
    about = {name: getattr(record, name) for name in names}
    root = span("qa", None, record.started, record.started + record.seconds, record.verdict != "fail", **about)
    for trial in record.trials:
        if steps := record.observations(ids := (*trial.base, *trial.head, *trial.retry)):
            claim, start, end = record.claims[trial.claim - 1], steps[0].started, steps[-1].started + steps[-1].seconds
            about = {"scenario": trial.plan.scenario.name, "claim": claim.text, "outcome": trial.outcome}
            add_steps(ids, span("qa.scenario", root, start, end, claim.status != "failed", **about))
    add_steps(set(pending), root)
    return finished.get_finished_spans()
