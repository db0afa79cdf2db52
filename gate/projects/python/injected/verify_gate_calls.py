"""Records the calls that a suite makes of chosen functions, each as code that makes the call again."""

from __future__ import annotations

import ast
import builtins
import contextlib
import sys
import types
from typing import Any

from verify_gate_marks import insert_first, pass_results_through, rewrite_on_import
from verify_gate_scripts import Function, History, Script, functions_in, note_result
from verify_gate_values import Node

_HOOK = "__verify_gate_call__"
_RESULT_HOOK = "__verify_gate_result__"
# These are counts, and not times, so that the same suite gives the same calls.
_ENTRIES_PER_TEST = 40
_CALLS_PER_FUNCTION = 800
_MOST_NODES = 200_000
# Calls that do not reach the change only lend their values.
_OTHER_CALLS_PER_FUNCTION = 30
_MOST_OBJECTS = 5000
_FRAMES_SEARCHED = 8
_COST_OF_A_CALL = 8
# Bound now, since suites mock it.
_getframe = sys._getframe


class Recorder:
    def __init__(self, top: str, watched: dict[str, dict[str, bool]]) -> None:
        """`watched` has the names of the functions by path, each with whether it is changed."""
        self._top = top
        self._watched = watched
        self._entries: dict[str, int] = {}
        self._recorded: dict[str, int] = {}
        self._others: dict[str, int] = {}
        self._functions: dict[types.CodeType, Function | None] = {}
        self._histories: dict[int, History] = {}
        self._methods: dict[type, set[types.CodeType]] = {}
        self._calls: list[dict[str, Any]] = []
        self._nodes_left = _MOST_NODES
        self._is_busy = False
        self._changed = {f"{path}::{name}" for path, names in watched.items() for name in names if names[name]}
        self._outermost: dict[str, Any] = {}
        """The record of the last call that a test made."""
        self._running: tuple[int, types.CodeType, list[Node]] | None = None
        """The last call that a test made: its frame's id, its code and its statements."""
        self._classes = {name.rpartition(".")[0] for names in watched.values() for name in names}

    def start(self) -> None:
        setattr(builtins, _HOOK, self._on_entry)
        setattr(builtins, _RESULT_HOOK, self._on_result)
        rewrite_on_import([f"{self._top}/{path}" for path in self._watched], self._add_hooks)

    def take_calls(self) -> list[dict[str, Any]]:
        """Those since it was last asked."""
        calls, self._calls = self._calls, []
        self._entries, self._outermost = {}, {}
        if len(self._histories) > _MOST_OBJECTS:
            self._histories = {}
        return [call for call in calls if call["reaches_the_change"] or self._has_room_for(call)]

    def _has_room_for(self, call: dict[str, Any]) -> bool:
        function_id = call["statements"][-1]["function"]
        self._others[function_id] = self._others.get(function_id, 0) + 1
        return self._others[function_id] <= _OTHER_CALLS_PER_FUNCTION

    def _add_hooks(self, tree: ast.Module, file: str) -> None:
        path = file[len(self._top) + 1 :]
        waiting: list[tuple[str, ast.AST]] = [("", node) for node in tree.body]
        for owner, node in waiting:  # The list grows as it is read.
            if isinstance(node, ast.ClassDef):
                waiting += [(f"{owner}{node.name}.", member) for member in node.body]
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and owner + node.name in self._watched[path]:
                taken = node.args
                parameters = [*taken.posonlyargs, *taken.args, *taken.kwonlyargs, taken.vararg, taken.kwarg]
                names = "".join(f", {parameter.arg}" for parameter in parameters if parameter)
                pass_results_through(node, _RESULT_HOOK)
                insert_first(node, f"{_HOOK}({f'{path}::{owner}{node.name}'!a}{names})")

    def _on_entry(self, function_id: str, *values: Any) -> None:
        """A hot function may get here millions of times, so most calls must cost next to nothing."""
        entries = self._entries[function_id] = self._entries.get(function_id, 0) + 1
        has_room = self._nodes_left > 0 or function_id in self._changed
        if entries <= _ENTRIES_PER_TEST and has_room and not self._is_busy:
            self._record_safely(function_id, _getframe(1), values)
        if function_id in self._changed:
            self._outermost["reaches_the_change"] = True

    def _record_safely(self, function_id: str, frame: types.FrameType, values: tuple[Any, ...]) -> None:
        self._is_busy = True
        try:
            self._record(function_id, frame, values)
        except Exception:  # Whatever goes wrong here, the test must not notice.
            pass
        finally:
            self._is_busy = False

    def _on_result(self, result: Any) -> Any:
        """A test may go on to call a method of the result, or of a part of it."""
        if self._running and self._running[0] == id(_getframe(1)):
            (_, code, statements), self._running = self._running, None
            with contextlib.suppress(Exception):
                if code is _getframe(1).f_code:
                    self._nodes_left -= note_result(self._histories, result, statements, self._is_watched)
        return result

    def _is_watched(self, kind: type) -> bool:
        return any(base.__qualname__ in self._classes for base in kind.__mro__)

    def _record(self, function_id: str, frame: types.FrameType, values: tuple[Any, ...]) -> None:
        if frame.f_code not in self._functions:
            self._functions[frame.f_code] = None  # It stays so if it cannot be found.
            self._functions[frame.f_code] = Function(function_id, frame)
        function = self._functions[frame.f_code]
        if function is None or (function.has_receiver and self._is_inner_call(frame, type(values[0]))):
            return
        if function.is_constructor:
            self._histories.pop(id(values[0]), None)
        is_direct = self._is_called_by_a_test(frame)
        if is_direct:
            self._outermost = {}
        recorded = self._recorded.get(function_id, 0)
        # Calls from the product's own code must not use up the room.
        if recorded >= _CALLS_PER_FUNCTION // (1 if is_direct else 4) or (function.is_private and not is_direct):
            return

        script = Script(self._histories)
        try:
            statements = script.statements_for(function, values)
        finally:
            self._nodes_left -= script.encoder.nodes + _COST_OF_A_CALL
            self._recorded[function_id] = recorded + 1
        call = {"statements": statements, "root": function.root, "is_direct": is_direct}
        call["reaches_the_change"] = function_id in self._changed
        self._calls.append(call)
        if is_direct:
            self._outermost = call
            self._running = id(frame), frame.f_code, statements

    def _is_inner_call(self, frame: Any, kind: type) -> bool:
        """A method that another method calls is no part of the object's history."""
        if kind not in self._methods:
            members = (member for base in kind.__mro__ for member in vars(base).values())
            codes = (function.__code__ for member in members for function in functions_in(member))
            # What a library's method does, such as `update` of a mapping, is known only by the calls that it makes.
            self._methods[kind] = {code for code in codes if code.co_filename.startswith(self._top)}
        for _ in range(_FRAMES_SEARCHED):
            frame = frame.f_back
            if frame is None or self._is_in_tests(frame):
                return False
            if frame.f_code in self._methods[kind]:
                return True
        return False

    def _is_called_by_a_test(self, frame: Any) -> bool:
        """A library's frames, such as a decorator's or `assertRaises`, may stand between."""
        for _ in range(_FRAMES_SEARCHED):
            frame = frame.f_back
            if frame is None or self._is_in_tests(frame):
                return frame is not None
            if frame.f_code.co_filename.startswith(self._top) and "site-packages" not in frame.f_code.co_filename:
                return False
        return False

    def _is_in_tests(self, frame: types.FrameType) -> bool:
        file = frame.f_code.co_filename
        path = file[len(self._top) + 1 :]
        if not file.startswith(self._top):
            return file.startswith("<doctest")
        return "test" in path and "site-packages" not in path and path not in self._watched
