"""Turns an argument into code that builds it again, in the form that the gate's `calls/values.py` reads.

It runs in the middle of a test, so it calls nothing that could do work of its own, such as `repr` or `__reduce__`
of the project's classes.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import linecache
import sys
import types
from typing import Any, Callable

Node = Any

_MOST_NODES = 300
_LONGEST_TEXT = 4000
_LARGEST_INT = 10**400
_GROUPS: dict[type, str] = {list: "list", tuple: "tuple", set: "set"}
# These copy a subclass's content without running any of its methods.
_COPIES: dict[Any, Any] = {str: str.__str__, list: list.copy, dict: lambda value: dict(dict.items(value))}
_HEAP_TYPE = 1 << 9
_MOCKS = ("unittest.mock", "mock", "_pytest", "pytest")


class NotRecordable(Exception):
    pass


def form(start: str, parts: list[Node], end: str = ")", imports: list[str] | None = None) -> dict[str, Any]:
    return {"pieces": [start, end], "parts": parts, "imports": imports or []}


def named(name: str, value: Node) -> Node:
    return {"name": name, "value": value}


def reference(module: str, name: str) -> tuple[str, list[str]]:
    """The code that names a class or a function, and the import that it needs."""
    if "<" in name or module == "__main__" or module.startswith(_MOCKS):
        raise NotRecordable
    if module == "builtins":
        return name, []
    return name, [f"from {module} import {name.partition('.')[0]}"]


class Encoder:
    """For the arguments of one call. `known` gives the code of an object whose making was recorded, or None."""

    def __init__(self, known: Callable[[object], Node]) -> None:
        self._known = known
        self.nodes = 0

    def encode(self, value: Any) -> Node:
        self.nodes += 1
        kind = type(value)
        if self.nodes > _MOST_NODES or (kind in (str, bytes) and len(value) > _LONGEST_TEXT):
            raise NotRecordable
        if value is None or kind in (bool, float, str) or (kind is int and abs(value) < _LARGEST_INT):
            return value
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind in _GROUPS:
            parts = self.each(value)
            return {"kind": _GROUPS[kind], "parts": sorted(parts, key=repr) if kind is set else parts}
        if kind is dict:
            pairs = [{"pieces": ["", ": ", ""], "parts": self.each(pair)} for pair in dict.items(value)]
            return {"kind": "map", "parts": pairs}
        return self._known(value) or self._object(value)

    def each(self, values: Any) -> list[Node]:
        return [self.encode(value) for value in values]

    def call(self, kind: type, parts: list[Node]) -> Node:
        name, imports = reference(kind.__module__, kind.__qualname__)
        return form(f"{name}(", parts, ")", imports)

    def _object(self, value: Any) -> Node:
        kind = type(value)
        if issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType)):
            return _callable(value)
        if issubclass(kind, enum.Enum):
            return _member(value)
        library = _LIBRARY.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}")
        if library:
            return library(self, value)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return self.call(kind, self.each(tuple.__iter__(value)))
        if hasattr(kind, "__dataclass_fields__"):
            fields = [field for field in kind.__dataclass_fields__.values() if field.init]
            names = [field.name for field in fields if field._field_type.name == "_FIELD"]
            return self.call(kind, [named(name, self.encode(object.__getattribute__(value, name))) for name in names])
        if hasattr(kind, "__pydantic_fields_set__"):
            given = {name: item for name, item in vars(value).items() if name in value.__pydantic_fields_set__}
            return self.call(kind, [named(name, self.encode(item)) for name, item in given.items()])
        if hasattr(kind, "__getnewargs__") and _is_python_class(kind):
            return self.call(kind, self.each(value.__getnewargs__()))
        return self._from_attributes(value)

    def _from_attributes(self, value: object) -> Node:
        """Where the constructor's parameters are named like the attributes that it sets."""
        kind = type(value)
        for plain in _COPIES:
            if issubclass(kind, plain) and kind.__init__ is plain.__init__ and kind.__new__ is plain.__new__:
                return self.call(kind, [self.encode(_COPIES[plain](value))])
        if not _is_python_class(kind) or kind is object:
            raise NotRecordable
        if kind.__init__ is object.__init__ and kind.__new__ is object.__new__:
            return self.call(kind, [])
        code = kind.__init__.__code__
        state = attributes_of(value)
        optional = code.co_varnames[code.co_argcount - len(kind.__init__.__defaults__ or ()) :]
        parts = []
        for name in code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]:
            attribute = name if name in state else f"_{name}"
            if attribute in state:
                parts.append(named(name, self.encode(state[attribute])))
            elif name not in optional:
                raise NotRecordable
        return self.call(kind, parts)


def attributes_of(value: object) -> dict[str, Any]:
    """Those in its dict and its slots. Reading them runs no property."""
    kind = type(value)
    found = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for base in kind.__mro__:
        for name, slot in vars(base).items():
            if type(slot) is types.MemberDescriptorType:
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return found


def _is_python_class(kind: type) -> bool:
    return all(base.__flags__ & _HEAP_TYPE for base in kind.__mro__[:-1])


def _member(member: enum.Enum) -> Node:
    kind = type(member)
    name, imports = reference(kind.__module__, kind.__qualname__)
    if member.name not in kind.__members__:
        raise NotRecordable
    others = [f"{name}.{other}" for other in list(kind.__members__)[:12]]
    return {"pieces": [f"{name}.{member.name}"], "imports": imports, "others": others}


def _callable(value: Any) -> Node:
    if value.__name__ == "<lambda>":
        return {"pieces": [_lambda_source(value.__code__)]}
    name, imports = reference(value.__module__ or "<", value.__qualname__)
    return {"pieces": [name], "imports": imports}


_lambdas: dict[str, list[tuple[int, str]]] = {}


def _lambda_source(code: types.CodeType) -> str:
    """Only for one that needs nothing from around it, and stands alone on its line."""
    file = code.co_filename
    if file not in _lambdas:
        _lambdas[file] = []
        lines = linecache.getlines(file)
        for node in ast.walk(ast.parse("".join(lines))):
            if isinstance(node, ast.Lambda) and node.lineno == node.end_lineno and _is_closed(node):
                text = lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()
                _lambdas[file].append((node.lineno, text))
    found = [text for line, text in _lambdas[file] if line == code.co_firstlineno]
    if len(found) != 1 or code.co_freevars:
        raise NotRecordable
    return found[0]


def _is_closed(function: ast.Lambda) -> bool:
    nodes = list(ast.walk(function))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return all(node.id in bound or hasattr(builtins, node.id) for node in nodes if isinstance(node, ast.Name))


# The standard library's types


def _module_call(module: str, name: str, parts: list[Node], **more: Any) -> Node:
    return {**form(f"{module}.{name}(", parts, ")", [f"import {module}"]), **more}


def _moment(encoder: Encoder, value: Any) -> Node:
    fields = ("year", "month", "day", "hour", "minute", "second", "microsecond")
    parts = [getattr(value, field) for field in fields if hasattr(value, field)]
    while len(parts) > 3 and parts[-1] == 0:
        parts.pop()
    if hasattr(value, "year"):  # As a number it would soon be the year 3.
        years = (value.year - 1, value.year + 1, 2000, 2023, 2024, 2100)
        parts[0] = {"pieces": [str(value.year)], "others": list(map(str, years))}
    if not hasattr(value, "tzinfo"):
        return _module_call("datetime", "date", parts)
    if value.tzinfo:
        parts.append(named("tzinfo", encoder.encode(value.tzinfo)))
    zones = [named("tzinfo", _offset(hours)) for hours in (0, 9, -5)]
    return _module_call("datetime", "datetime" if hasattr(value, "year") else "time", parts, options=zones)


def _offset(hours: float) -> Node:
    return _module_call("datetime", "timezone", [_module_call("datetime", "timedelta", [named("hours", hours)])])


def _duration(_: Encoder, value: Any) -> Node:
    units = ("days", "seconds", "microseconds")
    parts = [named(unit, getattr(value, unit)) for unit in units if getattr(value, unit)]
    return _module_call("datetime", "timedelta", parts, options=[named(unit, 1) for unit in units])


def _decimal(_: Encoder, value: Any) -> Node:
    """The number stands between the quotes, so that it is varied as a number."""
    imports = ["from decimal import Decimal"]
    if not value.is_finite() or type(value)(repr(float(value))) != value:
        return form("Decimal(", [str(value)], ")", imports)
    return form('Decimal("', [float(value)], '")', imports)


def _iterator(encoder: Encoder, value: Any) -> Node:
    _, (items,), *position = value.__reduce__()
    start = position[0] if position else len(items)
    return form("iter(", [encoder.encode(list(items[start : start + _MOST_NODES]))])


def _wrapping(plain: Callable[[Any], object]) -> Callable[[Encoder, Any], Node]:
    return lambda encoder, value: encoder.call(type(value), [encoder.encode(plain(value))])


def _with_fields(*fields: str) -> Callable[[Encoder, Any], Node]:
    return lambda encoder, value: encoder.call(type(value), encoder.each(getattr(value, field) for field in fields))


_LIBRARY: dict[str, Callable[[Encoder, Any], Node]] = {
    "builtins.bytearray": _wrapping(bytes),
    "builtins.complex": _with_fields("real", "imag"),
    "builtins.frozenset": _wrapping(set),
    "builtins.list_iterator": _iterator,
    "builtins.range": _with_fields("start", "stop", "step"),
    "builtins.range_iterator": _iterator,
    "builtins.slice": _with_fields("start", "stop", "step"),
    "builtins.tuple_iterator": _iterator,
    "collections.Counter": _wrapping(dict),
    "collections.OrderedDict": _wrapping(dict),
    "collections.defaultdict": lambda encoder, value: encoder.call(
        type(value), encoder.each([value.default_factory, dict(value)])
    ),
    "collections.deque": lambda encoder, value: encoder.call(type(value), encoder.each([list(value), value.maxlen])),
    "datetime.date": _moment,
    "datetime.datetime": _moment,
    "datetime.time": _moment,
    "datetime.timedelta": _duration,
    "datetime.timezone": lambda _, value: _offset(value.utcoffset(None).total_seconds() / 3600),
    "decimal.Decimal": _decimal,
    "fractions.Fraction": _with_fields("numerator", "denominator"),
    "freezegun.FakeDate": _moment,
    "freezegun.FakeDatetime": _moment,
    "_io.BytesIO": lambda encoder, value: _module_call("io", "BytesIO", [encoder.encode(value.getvalue())]),
    "_io.StringIO": lambda encoder, value: _module_call("io", "StringIO", [encoder.encode(value.getvalue())]),
    "pathlib.PosixPath": lambda _, value: _module_call("pathlib", "Path", [str(value)]),
    "pathlib.PurePosixPath": lambda _, value: _module_call("pathlib", "PurePosixPath", [str(value)]),
    "re.Pattern": lambda encoder, value: _module_call("re", "compile", encoder.each([value.pattern, value.flags])),
    "types.SimpleNamespace": lambda encoder, value: encoder.call(
        type(value), [named(name, encoder.encode(item)) for name, item in vars(value).items()]
    ),
    "uuid.UUID": _wrapping(str),
    "zoneinfo.ZoneInfo": _with_fields("key"),
}


def django_setup() -> list[str]:
    """A Django project's modules can only be imported after this."""
    settings = getattr(getattr(sys.modules.get("django.conf"), "settings", None), "_wrapped", None)
    module = getattr(settings, "SETTINGS_MODULE", None)
    if not isinstance(module, str):
        return []
    return [f"import django, os; os.environ.setdefault('DJANGO_SETTINGS_MODULE', {module!r}); django.setup()"]
