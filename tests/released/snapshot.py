"""Comparing what the program does now with what the released one did. A release may add, and never remove."""

import json
import os
from pathlib import Path

SNAPSHOTS = Path(__file__).with_name("snapshots")
STORED = Path(__file__).with_name("stored")
RELEASED_BIN = os.environ.get("VERIFY_GATE_RECORD")
"""Set by `record.sh`."""
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def released(name, text):
    """The snapshot of that name. While recording, `text` becomes it."""
    file = SNAPSHOTS / name
    if RELEASED_BIN:
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    return file.read_text()


def json_keys(value, path=""):
    """Each key's path with its type, such as `.checks[].name: string`."""
    keys = {f"{path or '.'}: {_JSON_TYPES.get(type(value), 'null')}"}
    if isinstance(value, dict):
        for key, item in value.items():
            keys |= json_keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            keys |= json_keys(item, f"{path}[]")
    return keys


def assert_keeps_keys(name, *outputs):
    """The outputs, taken together, have every key that the released program's had, with the same type."""
    keys = set()
    for output in outputs:
        keys |= json_keys(json.loads(output))
    before = released(f"keys/{name}.txt", "".join(f"{key}\n" for key in sorted(keys)))
    lost = set(before.splitlines()) - keys
    assert not lost, f"{name} has lost {sorted(lost)}"


def without_additions(now, before):
    """`now`, less the keys that `before` does not have."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: without_additions(now[key], before[key]) for key in before if key in now}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(without_additions, now, before))
    return now
