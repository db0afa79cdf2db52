"""Values as JavaScript."""

from collections.abc import Iterable
from math import isfinite

from gate.core.regex import regex
from gate.projects.calls.values import Form, Group, Plain, Value

IDENTIFIER = regex(r"[A-Za-z_$][\w$]*")
_QUOTED_KEY = regex(r"^'([A-Za-z_$][A-Za-z0-9_$]*)': ")
_PROTOTYPE = regex(r"^'__proto__'")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_RECORD = ("{ ", " }")


def plain(value: Plain) -> str:
    if isinstance(value, str):
        return "'" + "".join(map(_character, value)) + "'"
    if isinstance(value, bytes):
        return f"Buffer.from({plain(value.decode())})" if value.isascii() else f"Buffer.from('{value.hex()}', 'hex')"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float) and not isfinite(value):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    return repr(value).removesuffix(".0")


def group(kind: str, parts: list[str]) -> str:
    if kind == "map":
        by_key = {part.partition("': ")[0]: part for part in parts}  # TypeScript allows no key twice.
        # Without the brackets, that key would set the object's prototype.
        entries = (_QUOTED_KEY.sub(r"\1: ", _PROTOTYPE.sub("['__proto__']", part)) for part in by_key.values())
        return f"{{ {', '.join(entries)} }}" if parts else "{}"
    items = f"[{', '.join(parts)}]"
    return f"new Set({items})" if kind == "set" else items


def dictionary(fields: Iterable[tuple[str, Value]]) -> Group:
    """An object whose keys may come and go."""
    return Group("map", tuple(Form(("", ": ", ""), pair) for pair in fields))


def record(fields: Iterable[tuple[str, Value]]) -> Form:
    """An object that keeps its keys. Without one of them, it would be of the wrong type."""
    entries = (Form((f"{key if IDENTIFIER.fullmatch(key) else plain(key)}: ", ""), (value,)) for key, value in fields)
    return Form(_RECORD, tuple(entries))


def is_record(value: Value) -> bool:
    return isinstance(value, Form) and value.pieces == _RECORD


def fields_of(value: Value) -> list[tuple[str, Value]]:
    """Of a dictionary or a record. Any other value has none."""
    if not isinstance(value, Form | Group):
        return []
    entries = [part for part in value.parts if isinstance(part, Form)]
    if is_record(value):
        return [(entry.pieces[0].removesuffix(": ").strip("'"), entry.parts[0]) for entry in entries]
    is_dictionary = isinstance(value, Group) and value.kind == "map"
    return [(str(entry.parts[0]), entry.parts[1]) for entry in entries] if is_dictionary else []


def _character(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\u{ord(character):04x}" if ord(character) < 0x10000 else f"\\u{{{ord(character):x}}}"
