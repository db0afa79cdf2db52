"""The default model, and what litellm's table says of any model."""

from collections.abc import Mapping
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gate.core.text import load_json

DEFAULT_MODEL = "anthropic/claude-sonnet-5-5"
_TABLE_FILE = "model_prices_and_context_window_backup.json"
_DAYS_OF_WARNING = 90

Table = Mapping[str, Mapping[str, Any]]


def listed_name(model: str, table: Table) -> str | None:
    """A proxy often serves a model under another provider's prefix."""
    names = (model, model.partition("/")[2], model.rpartition("/")[2])
    return next((name for name in names if name in table), None)


def retirement(model: str, today: date) -> str | None:
    """A warning, if the provider has stopped serving the model or soon will."""
    table = _bundled_table()
    entry = table.get(listed_name(model, table) or "", {})
    try:
        end = date.fromisoformat(entry.get("deprecation_date", ""))
    except ValueError:
        return None
    if (end - today).days > _DAYS_OF_WARNING:
        return None
    warning = f"{model} {'reached' if end <= today else 'reaches'} its end of life on {end}, by litellm's table."
    if successor := entry.get("successor_model"):
        warning += f" Its successor is {successor}."
    return warning


@cache
def _bundled_table() -> Table:
    """Read from the file, since importing litellm takes seconds."""
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    table: Table = load_json(Path(spec.origin).with_name(_TABLE_FILE).read_bytes())
    return table
