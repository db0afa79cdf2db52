"""Records the calls that a suite makes of chosen functions, each as code that makes the call again.

An object is recorded by how it was made: its constructor's call, and each call of its methods since. That code also
runs on the base, whatever the change did to the object's private attributes.
"""

from __future__ import annotations

import ast
import builtins
import re
import sys
import types
from typing import Any

from verify_gate_marks import insert_first, rewrite_on_import
from verify_gate_values import Encoder, Node, NotRecordable, django_setup, form, named, reference

_HOOK = "__verify_gate_call__"
# These are counts, and not times, so that the same suite gives the same calls.
_ENTRIES_PER_TEST = 40
_CALLS_PER_FUNCTION = 400
_MOST_NODES = 150_000
_LONGEST_HISTORY = 14
_MOST_OBJECTS = 5000
_FRAMES_SEARCHED = 8
_COST_OF_A_CALL = 8
_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|",
    "xor": "^", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}
# How each special method is called. `@` stands for the receiver.
_SPECIAL: dict[str, list[str]] = {
    **{f"__{name}__": [f"@ {sign} ", ""] for name, sign in _OPERATORS.items()},
    **{f"__{name}__": [f"{name}(@)"] for name in ("abs", "bool", "float", "int", "iter", "len", "next", "repr", "str")},
    "__call__": ["@(", ")"],
    "__contains__": ["", " in @"],
    "__delitem__": ["del @[", "]"],
    "__getitem__": ["@[", "]"],
    "__setitem__": ["@[", "] = ", ""],
}


class Recorder:
    def __init__(self, top: str, watched: dict[str, list[str]]) -> None:
        """`watched` has the names of the functions, by path."""
        self._top = top
        self._watched = watched
        self._entries: dict[str, int] = {}
        self._recorded: dict[str, int] = {}
        self._functions: dict[types.CodeType, _Function | None] = {}
        self._histories: dict[int, _History] = {}
        self._methods: dict[type, set[types.CodeType]] = {}
        self._calls: list[dict[str, Any]] = []
        self._nodes_left = _MOST_NODES
        self._is_busy = False

    def start(self) -> None:
        setattr(builtins, _HOOK, self._on_entry)
        rewrite_on_import([f"{self._top}/{path}" for path in self._watched], self._add_hooks)

    def take_calls(self) -> list[dict[str, Any]]:
        """Those since it was last asked."""
        calls, self._calls = self._calls, []
        self._entries = {}
        if len(self._histories) > _MOST_OBJECTS:
            self._histories = {}
        return calls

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
                insert_first(node, f"{_HOOK}({f'{path}::{owner}{node.name}'!a}{names})")

    def _on_entry(self, function_id: str, *values: Any) -> None:
        """A hot function may get here millions of times, so the way out comes first."""
        entries = self._entries[function_id] = self._entries.get(function_id, 0) + 1
        if entries > _ENTRIES_PER_TEST or self._nodes_left < 0 or self._is_busy:
            return
        self._is_busy = True
        try:
            self._record(function_id, sys._getframe(1), values)
        except Exception:  # Whatever goes wrong here, the test must not notice.
            pass
        finally:
            self._is_busy = False

    def _record(self, function_id: str, frame: types.FrameType, values: tuple[Any, ...]) -> None:
        if frame.f_code not in self._functions:
            self._functions[frame.f_code] = None  # It stays so if it cannot be found.
            self._functions[frame.f_code] = _Function(function_id, frame)
        function = self._functions[frame.f_code]
        if function is None or (function.has_receiver and self._is_inner_call(frame, type(values[0]))):
            return
        if function.is_constructor:
            self._histories.pop(id(values[0]), None)
        is_direct = self._is_called_by_a_test(frame)
        recorded = self._recorded.get(function_id, 0)
        # Calls from the product's own code must not use up the room.
        if recorded >= _CALLS_PER_FUNCTION // (1 if is_direct else 4) or (function.is_private and not is_direct):
            return

        script = _Script(self._histories)
        try:
            statements = script.statements_for(function, values)
        finally:
            self._nodes_left -= script.encoder.nodes + _COST_OF_A_CALL
        self._recorded[function_id] = recorded + 1
        self._calls.append({"statements": statements, "is_direct": is_direct, "root": function.root})

    def _is_inner_call(self, frame: Any, kind: type) -> bool:
        """A method that another method calls is no part of the object's history."""
        if kind not in self._methods:
            members = (member for base in kind.__mro__ for member in vars(base).values())
            self._methods[kind] = {function.__code__ for member in members for function in _functions_in(member)}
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


def _functions_in(member: Any) -> list[Any]:
    """The plain functions behind a property, a class method or a decorator."""
    found, waiting = [], [member]
    for each in waiting:  # The list grows as it is read.
        kind = type(each)
        if kind is types.FunctionType:
            found.append(each)
        if kind is property:
            waiting += [each.fget, each.fset]
        elif kind in (classmethod, staticmethod):
            waiting.append(each.__func__)
        elif kind.__name__ == "cached_property":
            waiting.append(each.func)
        elif (kind is types.FunctionType or kind.__module__ == "functools") and hasattr(each, "__wrapped__"):
            waiting.append(each.__wrapped__)
    return found


class _Function:
    """How a running function is called from outside. Raises if its module does not hold it under its name."""

    def __init__(self, function_id: str, frame: types.FrameType) -> None:
        self.id = function_id
        self.code = frame.f_code
        self.module = frame.f_globals["__name__"]
        self.root = self.code.co_filename.rsplit("/", self.module.count(".") + 1 + ("__path__" in frame.f_globals))[0]
        self.name = function_id.partition("::")[2]
        *owners, self.short_name = self.name.split(".")
        holder: Any = frame.f_globals
        for owner in owners:
            holder = vars(holder[owner])
        self.member = holder[self.short_name]
        (self.plain,) = (each for each in _functions_in(self.member) if each.__code__ is self.code)
        self.is_of_class = type(self.member) is classmethod or self.short_name == "__new__"
        self.has_receiver = bool(owners) and type(self.member) not in (classmethod, staticmethod)
        self.is_constructor = self.short_name == "__init__"
        self.is_private = self.short_name.startswith("_") and not self.short_name.endswith("__")

    def arguments(self, values: tuple[Any, ...], encoder: Encoder) -> list[Node]:
        """One that is still its default is left out, so that each side uses its own default."""
        code, defaults = self.code, self.plain.__defaults__ or ()
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        default_of = dict(zip(names[code.co_argcount - len(defaults) :], defaults))
        default_of.update(self.plain.__kwdefaults__ or {})
        rest = list(values[len(names) :])
        further = rest.pop(0) if code.co_flags & 0x04 else ()
        by_name = dict(rest.pop(0)) if code.co_flags & 0x08 else {}

        positional = []
        for number in range(int(self.has_receiver or self.is_of_class), len(names)):
            name, value = names[number], values[number]
            can_be_named = number >= (code.co_argcount if further else code.co_posonlyargcount)
            if not can_be_named or (number < code.co_argcount and name not in default_of):
                positional.append(value)
            elif name not in default_of or value is not default_of[name]:
                by_name[name] = value
        if not all(name.isidentifier() for name in by_name):
            raise NotRecordable
        return [*encoder.each([*positional, *further]), *(named(k, encoder.encode(v)) for k, v in by_name.items())]

    def method_pieces(self, variable: str) -> list[str]:
        if self.short_name in _SPECIAL:
            return [piece.replace("@", variable) for piece in _SPECIAL[self.short_name]]
        if self.short_name.startswith("__"):
            raise NotRecordable
        attribute = f"{variable}.{self.short_name}"
        if type(self.member) is property and self.member.fset is self.plain:
            return [f"{attribute} = ", ""]
        return [attribute] if type(self.member).__name__.endswith("property") else [f"{attribute}(", ")"]


class _History:
    """The statements that made an object what it is. It holds no reference, since tests watch objects die."""

    def __init__(self, kind: type, variable: str, statements: list[Node]) -> None:
        self.kind, self.variable, self.statements = kind, variable, statements


class _Script:
    """Writes one call, with the statements that build the objects in it."""

    def __init__(self, histories: dict[int, _History]) -> None:
        self._histories = histories
        self._setup: list[Node] = []
        self.encoder = Encoder(self._as_argument)

    def statements_for(self, function: _Function, values: tuple[Any, ...]) -> list[Node]:
        if function.has_receiver and not function.is_constructor:
            return self._method_call(function, values)
        module, name = function.module, function.name
        if function.is_constructor or function.is_of_class:
            kind = type(values[0]) if function.is_constructor else values[0]
            module, name = kind.__module__, kind.__qualname__
            if function.is_constructor and function.plain not in _functions_in(kind.__init__):
                raise NotRecordable  # The object's own constructor has other parameters.
            if not function.short_name.startswith("__"):
                name += f".{function.short_name}"
        name, imports = reference(module, name)
        parts = function.arguments(values, self.encoder)
        last = form(f"{name}(", parts, ")", django_setup() + imports)
        last["function"] = function.id
        return self._made(values[0], last).statements if function.is_constructor else [*self._setup, last]

    def _method_call(self, function: _Function, values: tuple[Any, ...]) -> list[Node]:
        receiver = values[0]
        history = self._history_of(receiver) or self._made(receiver, self.encoder.encode(receiver))
        self._setup = list(history.statements)
        parts = function.arguments(values, self.encoder)
        last = {"pieces": function.method_pieces(history.variable), "parts": parts, "function": function.id}
        last["receiver"] = history.variable
        if len(self._setup) >= _LONGEST_HISTORY:
            raise NotRecordable
        history.statements = [*self._setup, last]
        return history.statements

    def _history_of(self, value: object) -> _History | None:
        history = self._histories.get(id(value))
        return history if history and history.kind is type(value) else None

    def _made(self, value: object, making: Node) -> _History:
        kind = type(value)
        variable = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower().strip("_")
        if variable == kind.__name__ or hasattr(builtins, variable) or not _is_variable(variable):
            variable = f"my_{variable}"
        history = _History(kind, variable, [*self._setup, {**making, "binds": variable}])
        self._histories[id(value)] = history
        return history

    def _as_argument(self, value: object) -> Node:
        history = self._history_of(value)
        if history is None:
            return None
        *earlier, making = (each for each in history.statements if each.get("receiver") != history.variable)
        taken = {each.get("binds") for each in self._setup}
        if not earlier and (len(history.statements) == 1 or history.variable in taken):
            return making
        if not taken.isdisjoint(each.get("binds", "") for each in history.statements):
            raise NotRecordable
        self._setup += history.statements
        return {"pieces": [history.variable]}


def _is_variable(name: str) -> bool:
    return name.isidentifier() and not __import__("keyword").iskeyword(name)
