"""Settings that a person or a model wrote, read into dataclasses, with errors that name the key and the fix.

The annotations are the schema. Keys may be in any case, with `-` for `_`, and one text stands for a list of one.
A field's `metadata` can say more:

- `range`: the lowest and highest number allowed. Without it, a number must be above 0.
- `prepare`: a function that is given the written value first, to accept further spellings.
- `normalise`: a function that is given the checked value, and returns the one to keep.
- `shorthand`: if true, a text in place of the whole table sets this field.
"""

import dataclasses
import math
from collections.abc import Callable, Collection
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from gate.core.errors import UsageError
from gate.core.text import decode_saved
from gate.core.words import suggest

MAX_TOML_BYTES = 1_000_000
Table = dict[str, Any]
Schema = TypeVar("Schema")
Range = tuple[float, float]


class UnknownKey(UsageError):
    """Its next step is the nearest key of the same table. A caller that knows the whole file can give a better one."""

    def __init__(self, section: str, written: str, known: Collection[str]) -> None:
        self.section = section
        self.name = _field_name(written)
        super().__init__(f"unknown key `{_key_in(section, written)}`.", suggest(self.name, known))


def load_toml(content: bytes, file: str) -> Table:
    import tomllib

    if len(content) > MAX_TOML_BYTES:
        raise UsageError(f"{file} is over {MAX_TOML_BYTES:,} bytes.", "Keep it in a smaller file.")
    try:
        return tomllib.loads(decode_saved(content))
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text (byte {error.start}).", "Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}.", "Correct that line.") from None


def read_as(kind: type[Schema], table: object, key: str = "") -> Schema:
    """Raises `UsageError`. `key` is the table's own name, for the messages."""
    value: Schema = _convert(table, kind, key)
    return value


def _convert(value: object, kind: Any, key: str, limits: Range | None = None) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # Only `X | None` occurs, and None is never written.
        return _convert(value, arguments[0], key, limits)
    if dataclasses.is_dataclass(kind):
        return _section(value, kind, key)
    if origin is dict:
        return _mapping(value, arguments[1], key)
    if origin is tuple:
        return _sequence(value, arguments[0], key)
    if origin is list:
        return list(_sequence(value, arguments[0], key))
    if origin is Literal:
        return _choice(value, arguments, key)
    if kind in (int, float):
        return _number(value, kind, key, limits)
    if kind is str:
        return _text(value, key)
    return _expect(value, kind, key, "true or false")


def _section(value: object, kind: Any, section: str) -> object:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for name, field in fields.items():
        if field.metadata.get("shorthand") and isinstance(value, str):
            value = {name: value}

    settings: Table = {}
    for written, item in _entries(value, section):
        name = _field_name(written)
        if name not in fields:
            raise UnknownKey(section, written, fields)
        if name in settings:
            raise UsageError(f"`{_key_in(section, name)}` is set twice.", f"Remove `{written}`.")
        settings[name] = _setting(item, fields[name], _type_of(kind, fields[name]), _key_in(section, name))

    for name, field in fields.items():
        is_required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        if is_required and name not in settings:
            raise UsageError(f"`{section}` needs the key `{name}`.", "Add it.")
    return kind(**settings)


def _type_of(owner: type, field: "dataclasses.Field[Any]") -> Any:
    """Under `from __future__ import annotations`, which another package's check may use, it is only text."""
    return get_type_hints(owner)[field.name] if isinstance(field.type, str) else field.type


def _setting(value: object, field: "dataclasses.Field[Any]", kind: Any, key: str) -> object:
    prepare: Callable[[Any], object] | None = field.metadata.get("prepare")
    normalise: Callable[[Any], object] | None = field.metadata.get("normalise")
    if prepare:
        value = prepare(value)
    value = _convert(value, kind, key, field.metadata.get("range"))
    if normalise:
        value = normalise(value)
    return value


def _entries(value: object, key: str) -> list[tuple[str, object]]:
    """A key whose value is JSON's null counts as left out."""
    table = _expect(value, dict, key, "a table")
    return [(name, item) for name, item in table.items() if item is not None]


def _mapping(value: object, item_kind: Any, key: str) -> Table:
    return {name: _convert(item, item_kind, f"{key}.{name}") for name, item in _entries(value, key)}


def _sequence(value: object, item_kind: Any, key: str) -> tuple[object, ...]:
    if isinstance(value, str):
        value = [value]
    items = _expect(value, list, key, "a list")
    return tuple(_convert(item, item_kind, f"{key}[{index}]") for index, item in enumerate(items))


def _choice(value: object, choices: tuple[str, ...], key: str) -> str:
    word: str = _expect(value, str, key, "text in quotes").lower()
    if word not in choices:
        raise UsageError(f"`{key}` cannot be {value!r}.", suggest(word, choices))
    return word


def _number(value: object, kind: type, key: str, limits: Range | None) -> float:
    number: float = _expect(value, (int, kind), key, "a number")
    low, high = limits or (math.ulp(0), 10**9)
    if isinstance(number, bool) or not low <= number <= high:
        wanted = f"from {low} to {high}" if limits else "above 0 and at most a billion"
        raise UsageError(f"`{key}` cannot be {value!r}.", f"Use a number {wanted}.")
    return number


def _text(value: object, key: str) -> str:
    text: str = _expect(value, str, key, "text in quotes")
    if "\0" in text:
        raise UsageError(f"`{key}` holds a NUL character.", "Remove it.")
    return text


def _expect(value: object, kind: type | tuple[type, ...], key: str, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"`{key}` must be {wanted}, not {type(value).__name__}.", f"Write it as {wanted}.")
    return value


def _field_name(written: str) -> str:
    return written.lower().replace("-", "_")


def _key_in(section: str, name: str) -> str:
    return f"{section}.{name}" if section else name
