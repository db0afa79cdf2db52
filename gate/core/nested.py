"""Reading JSON whose shape nobody has checked."""

from typing import Any


def dig(value: object, *keys: str) -> Any:
    """None wherever a key is missing, or the value is no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
