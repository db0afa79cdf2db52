"""Facts that the bots keep in their own posts, as an HTML comment. Anyone can type one: check the author first."""

import json
from typing import Any

from gate.core.regex import regex
from gate.core.text import load_json

MARKER_VERSION = 1
# Only at the very start, where no quoted text can stand.
_MARKER = regex(r"<!-- verify-gate:([a-z-]+) (\{[^<>\n]*\}) -->")


def marker(kind: str, **facts: object) -> str:
    text = json.dumps({"version": MARKER_VERSION, **facts}, separators=(",", ":"))
    for character in "<>@":
        text = text.replace(character, f"\\u{ord(character):04x}")
    text = text.replace("--", "-\\u002d")
    return f"<!-- verify-gate:{kind} {text} -->"


def read_marker(kind: str, body: str) -> dict[str, Any] | None:
    found = _MARKER.match(body)
    if not found or found[1] != kind:
        return None
    try:
        facts: dict[str, Any] = load_json(found[2])
    except ValueError:
        return None
    return facts if isinstance(facts.get("version"), int) else None
