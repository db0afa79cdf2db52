"""Follows one call: how much work it takes, and which way through the changed functions."""

from __future__ import annotations

import sys
import types
import zlib
from typing import Any

# A line of a changed function is one step. A call stands for its other lines too, which are not followed.
_WORK_PER_CALL = 2


class Endless(BaseException):
    pass


class Tracer:
    """Counts a call's work, and notes its steps through the changed functions."""

    def __init__(self, orders: dict[str, Any]) -> None:
        top = orders["top"]
        self._paths = {f"{top}/{path}": path for path in orders["definitions"]}
        self._focus = {f"{top}/{path}": set(lines) for path, lines in orders["definitions"].items()}
        self._changed = {path: set(lines) for path, lines in orders["changed"].items()}
        self._steps: set[tuple[str, int, int]] = set()
        self._line = self.work = self._limit = 0
        self.ends_in_focus = False

    def start(self, limit: int) -> None:
        self._steps = set()
        self._line = self.work = 0
        self._limit = limit
        sys.settrace(self._on_call)

    def facts(self) -> dict[str, Any]:
        steps = sorted((self._paths[file], line, previous) for file, line, previous in self._steps)
        changed = {(path, line) for path, line, _ in steps if line in self._changed.get(path, ())}
        focus = zlib.crc32(repr(steps).encode()) if steps else 0
        return {"focus": focus, "ends_in_focus": self.ends_in_focus, "changed": sorted(changed), "work": self.work}

    def _on_call(self, frame: types.FrameType, *_: object) -> Any:
        self.work += _WORK_PER_CALL
        if self.work > self._limit:
            self._give_up(frame)
        code = frame.f_code
        if code.co_firstlineno not in self._focus.get(code.co_filename, ()):
            return None
        self._line = 0
        self.ends_in_focus = True
        return self._on_step

    def _on_step(self, frame: types.FrameType, event: str, _: object) -> Any:
        self.work += 1
        if self.work > self._limit:
            self._give_up(frame)
        if event == "line":
            self._steps.add((frame.f_code.co_filename, frame.f_lineno, self._line))
        self._line = frame.f_lineno if event == "line" else 0
        return self._on_step

    def _give_up(self, frame: Any) -> None:
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if frame is None:
            raise Endless
        self.work = 0  # A late import is no work of the call's.
