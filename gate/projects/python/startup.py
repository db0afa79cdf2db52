"""Gets one of the injected modules into every Python that a run starts."""

from pathlib import Path

from gate.projects.invocation import Invocation

INJECTED = Path(__file__).with_name("injected")


def write_startup(invocation: Invocation, module: str, orders: dict[str, object]) -> str:
    """Makes a folder for PYTHONPATH. Its `sitecustomize` calls the module's `on_startup` with the orders."""
    folder = invocation.report.with_suffix(f".{module}")
    folder.mkdir()
    orders = {**orders, "startup": str(folder)}
    source = (INJECTED / "verify_gate_startup.py").read_text(encoding="utf-8")
    (folder / "sitecustomize.py").write_text(f"{source}\nstart({module!a}, {orders!a}, {str(INJECTED)!a})\n")
    return str(folder)
