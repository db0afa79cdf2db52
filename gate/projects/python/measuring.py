"""Sets a run up to note which statements execute, in the test process and in the Pythons that it starts."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from gate.projects.invocation import Invocation
from gate.projects.python.startup import write_startup
from gate.projects.results import Watch


def watch_orders(invocation: Invocation, watch: Watch, events: Path) -> dict[str, object]:
    """What `verify_gate_lines` is told."""
    orders: dict[str, object] = {
        "top": str(invocation.top),
        "events": str(events),
        "lines": watch.lines,
        "per_test": watch.per_test,
        "coverage": _coverage_to_lend(invocation.files),
    }
    if invocation.selection is None:
        orders["startup"] = write_startup(invocation, "verify_gate_lines", orders)
    return orders


def _coverage_to_lend(files: Iterable[str]) -> str | None:
    """The gate's own copy of coverage.py. It must not take the name from a module of the project's."""
    if any(f"/{path}".endswith(("/coverage.py", "/coverage/__init__.py")) for path in files):
        return None
    spec = find_spec("coverage")
    return spec.origin if spec else None
