"""Describes a value as JSON that is the same for values that a user could not tell apart."""

from __future__ import annotations

import ast
import contextlib
import enum
import io
import itertools
import re
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

_MOST_NODES = 400
_DEEPEST = 6
_MOST_PROPERTIES = 12
_WORK_PER_NODE = 6
_LONGEST_TEXT = 3000
_ITEMS_TAKEN = 30
_LARGEST_EXACT = 2**53
_ADDRESS = re.compile(r" at 0[xX][0-9a-fA-F]{6,}")
_NAMELESS = (types.FunctionType, types.MethodType, types.BuiltinFunctionType, types.ModuleType)
_LAZY = ("builtins", "itertools")


class Taken(list):  # type: ignore[type-arg]
    """The first items of an iterator."""


def settled(value: Any) -> Any:
    """A generator has done nothing until it is run."""
    return Taken(itertools.islice(value, _ITEMS_TAKEN)) if isinstance(value, Iterator) else value


class Describer:
    def __init__(self, top: str) -> None:
        self._top = top
        self._nodes = self._work = 0

    def text(self, text: str) -> str:
        """Without what differs between two checkouts, or two processes."""
        text = text[: 4 * _LONGEST_TEXT].replace(self._top, ".")
        if sys.prefix != sys.base_prefix:
            text = text.replace(sys.prefix, ".venv")
        return _ADDRESS.sub("", text)[:_LONGEST_TEXT]

    def shape(self, value: Any) -> Any:
        self._nodes = 0
        shape = self._shape(value, 0)
        self._work += _WORK_PER_NODE * self._nodes
        return shape

    def take_work(self) -> int:
        """What describing has cost since it was last asked, in the steps that a call's work is counted in."""
        work, self._work = self._work, 0
        return work

    def shown(self, value: Any) -> str:
        kind = type(value)
        if kind is Taken:
            return f"an iterator of {self.shown(list(value))}"
        if kind.__repr__ is object.__repr__:  # type: ignore[comparison-overlap]
            fields = ", ".join(f"{name}={item!r}" for name, item in _public_attributes(value).items())
            return self.text(f"{kind.__name__}({fields})")
        return self.text(repr(value))

    def _shape(self, value: Any, depth: int) -> Any:
        self._nodes += 1
        kind = type(value)
        if value is None or kind is bool:
            return value
        if kind is str:
            return self.text(value)
        if kind is int:
            return value if abs(value) < _LARGEST_EXACT else {"type": "int", "text": hex(value)[:_LONGEST_TEXT]}
        if kind is float:
            return value if value - value == 0 else {"type": "float", "text": repr(value)}
        if depth > _DEEPEST or self._nodes > _MOST_NODES or isinstance(value, _NAMELESS):
            return {"type": None}
        if kind is list:
            return self._each(value, depth)
        if kind.__module__ in _LAZY and isinstance(value, Iterator):
            return {"type": "iterator", "items": self._each(settled(value), depth)}
        return self._object(value, depth)

    def _each(self, values: Any, depth: int) -> list[Any]:
        return [self._shape(value, depth + 1) for value in itertools.islice(values, _MOST_NODES)]

    def _object(self, value: Any, depth: int) -> dict[str, Any]:
        kind = type(value)
        # A private class may be renamed without anyone noticing.
        name = None if kind.__name__.startswith("_") else kind.__name__
        shape: dict[str, Any] = {"type": "iterator" if kind is Taken else name}
        if isinstance(value, (list, tuple)):
            shape["items"] = self._each(value, depth)
        elif isinstance(value, (set, frozenset)):
            shape["items"] = self._each(sorted(value, key=self.shown), depth)
        elif isinstance(value, dict) or kind is types.MappingProxyType:
            shape["items"] = self._pairs(value, depth)
        elif isinstance(value, (io.StringIO, io.BytesIO)) and not value.closed:
            shape["items"] = self._shape(value.getvalue(), depth)
        elif name and not _lists_its_fields(kind):
            shape.update(self._texts(value))
        if depth <= 1 and "repr" not in shape:
            shape.update(self._properties(value, depth))
        if not isinstance(value, (type, enum.Enum)):
            shape.update({f".{key}": self._shape(item, depth + 1) for key, item in _public_attributes(value).items()})
        return shape

    def _pairs(self, mapping: Mapping[Any, Any], depth: int) -> list[Any]:
        """Two dicts are equal in any order."""
        pairs = list(itertools.islice(mapping.items(), _MOST_NODES))
        if type(mapping).__name__ != "OrderedDict":
            pairs.sort(key=lambda pair: self.shown(pair[0]))
        return [self._each(pair, depth) for pair in pairs]

    def _properties(self, value: object, depth: int) -> dict[str, Any]:
        """An object that has no `repr` may show its state through these alone."""
        members = [(name, member) for base in type(value).__mro__ for name, member in vars(base).items()]
        names = [name for name, member in members if type(member) is property and not name.startswith("_")]
        shapes = {}
        for name in names[:_MOST_PROPERTIES]:
            with contextlib.suppress(Exception):
                shapes[f".{name}"] = self._shape(getattr(value, name), depth + 2)
        return shapes

    def _texts(self, value: Any) -> dict[str, str]:
        kind: Any = type(value)
        writers = {"repr": (repr, kind.__repr__, object.__repr__), "str": (str, kind.__str__, object.__str__)}
        texts = {}
        for name, (write, own, inherited) in writers.items():
            try:
                if own is not inherited:
                    texts[name] = self.text(write(value))
            except Exception as error:
                texts[name] = f"raises {type(error).__name__}"
        return texts


def _lists_its_fields(kind: type) -> bool:
    """Such a class's generated `repr` shows its private fields too."""
    return hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__attrs_attrs__")


def _public_attributes(value: object) -> dict[str, Any]:
    slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
    names = [*getattr(value, "__dict__", ()), *slots]
    return {name: getattr(value, name, None) for name in names if not str(name).startswith("_")}


def literal(value: Any) -> str:
    """Code for an equal value, or "" if there is none."""
    try:
        code = repr(value)
        return code if type(value) is not Taken and ast.literal_eval(code) == value else ""
    except Exception:
        return ""
