"""What the gate tells its recorder inside the test process."""

import json
from pathlib import Path

from gate.projects.invocation import Invocation


def write_orders(invocation: Invocation, events: Path, *, is_wrapped: bool) -> str:
    """Returns the path of the file that `verify_gate_events` reads. The recorder is to write to `events`."""
    # In a suite of any language, the chosen files need not be Python's, so all of its tests run.
    is_traced = invocation.suite.ecosystem.is_traced
    selection = invocation.selection if is_traced else None
    orders = {
        "events": str(events),
        "top": str(invocation.top),
        "selection": selection and vars(selection),
        "watch": None,
        "functions": invocation.watch.functions if is_traced and invocation.watch else None,
        "is_wrapped": is_wrapped,
    }
    if turn := invocation.turn:
        own_folders = [str(folder) for folder in (*turn.own_folders, events)]
        orders["turn"] = {"file": turn.file and str(turn.file), "own_folders": own_folders}
    if is_traced and invocation.watch and invocation.watch.lines:
        from gate.projects.python.measuring import watch_orders

        orders["watch"] = watch_orders(invocation, invocation.watch, events)
    if is_traced and invocation.watch and invocation.watch.mapmaking:
        from gate.projects.python.reach.record import record_file

        orders["reach"] = {**invocation.watch.mapmaking._asdict(), "record": str(record_file(invocation))}
    file = invocation.report.with_suffix(".orders")
    file.write_text(json.dumps(orders))
    return str(file)
