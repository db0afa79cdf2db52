"""Notes what a test asks of the project's code: its calls with their inputs, and the names that those reach."""

from __future__ import annotations

import gc
import hashlib
import inspect
import io
import os
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any

_MOST_CALLS = 5000
_MOST_SHOWN = 160
_MOST_ITEMS = 200
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE
_NO_DEFAULT = object()
_PLAIN = (str, bytes, bytearray, int, float, complex, bool, range, type(None))
_PLAIN_MODULES = ("datetime", "decimal", "fractions", "ipaddress", "uuid")
# A runner calls these while it explains a failure, and Python at moments of its own choosing.
_INCIDENTAL = {"__repr__", "__str__", "__eq__", "__ne__", "__len__", "__iter__", "__hash__", "__bool__", "__del__"}
# Its inputs are the test's own failure, which a mended test no longer has.
_INCIDENTAL |= {"__exit__", "__aexit__"}


class Usage:
    def __init__(self, top: str, test_files: list[str]) -> None:
        self._top = top + os.sep
        self._test_files = {self._top + path for path in test_files}
        self._sides: dict[str, str] = {}
        self._defaults: dict[CodeType, dict[str, object]] = {}
        self._calls: dict[str, str] = {}
        self._reached: set[CodeType] = set()

    def start(self) -> None:
        self._calls, self._reached = {}, set()
        sys.setprofile(self._on_event)

    def stop(self) -> dict[str, Any]:
        is_whole = sys.getprofile() == self._on_event and len(self._calls) < _MOST_CALLS
        sys.setprofile(None)
        return {
            "calls": self._calls if is_whole else None,
            "entered": sorted({code.co_name for code in self._reached}),
            "read": sorted({name for code in self._reached for name in code.co_names}),
            "files": sorted({code.co_filename[len(self._top) :] for code in self._reached}),
        }

    def _side_of(self, file: str) -> str:
        if file not in self._sides:
            is_ours = file.startswith(self._top) and "/site-packages/" not in file
            self._sides[file] = "test" if file in self._test_files else "source" if is_ours else ""
        return self._sides[file]

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event != "call" or self._side_of(code.co_filename) != "source" or code.co_name == "<module>":
            return
        self._reached.add(code)
        is_resumed = code.co_flags & _SUSPENDS and frame.f_lineno > code.co_firstlineno
        if is_resumed or code.co_name in _INCIDENTAL or len(self._calls) >= _MOST_CALLS:
            return
        caller = frame.f_back
        while caller and not self._side_of(caller.f_code.co_filename):
            caller = caller.f_back
        if caller and self._side_of(caller.f_code.co_filename) == "test":
            self._note(frame)

    def _note(self, frame: FrameType) -> None:
        code = frame.f_code
        starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
        if code not in self._defaults:
            self._defaults[code] = _defaults_of(code)
        given = ((name, frame.f_locals.get(name)) for name in names if name not in ("self", "cls"))
        try:
            inputs = [
                _render(value, 4).replace(self._top, "")
                for name, value in given
                if value is not self._defaults[code].get(name, _NO_DEFAULT)
            ]
        except Exception:  # Such as a closed file. An error here would fail the test.
            inputs = []
        function = getattr(code, "co_qualname", code.co_name)
        digests = (hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12] for text in inputs)
        call = f"{function}({', '.join(inputs)})"
        # Never cut short, so that no half of a secret escapes redaction.
        self._calls[" ".join([function, *digests])] = call if len(call) <= _MOST_SHOWN else f"{function}(...)"


def _defaults_of(code: CodeType) -> dict[str, object]:
    """A frame does not know its function."""
    for function in gc.get_referrers(code):
        if type(function) is FunctionType:
            names = reversed(code.co_varnames[: code.co_argcount])
            return {**dict(zip(names, reversed(function.__defaults__ or ()))), **(function.__kwdefaults__ or {})}
    return {}


def _render(value: Any, depth: int) -> str:
    """Runs none of the project's code, and shows no address."""
    kind = type(value)
    if kind in _PLAIN or kind.__module__ in _PLAIN_MODULES:
        return repr(value)
    if kind in (io.StringIO, io.BytesIO):
        return repr(value.getvalue())
    if kind is dict and depth and len(value) <= _MOST_ITEMS:
        return "{" + ", ".join(f"{_render(k, depth - 1)}: {_render(v, depth - 1)}" for k, v in value.items()) + "}"
    if kind in (list, tuple, set, frozenset) and depth and len(value) <= _MOST_ITEMS:
        items = [_render(item, depth - 1) for item in value]
        return "[" + ", ".join(items if kind in (list, tuple) else sorted(items)) + "]"
    return f"<{kind.__name__}>"
