"""Writes a running call as statements that make it again.

An object is recorded by how it was made: its constructor's call, and each call of its methods since. That code also
runs on the base, whatever the change did to the object's private attributes.
"""

from __future__ import annotations

import builtins
import keyword
import re
import types
from typing import Any, Callable

from verify_gate_values import Encoder, Node, NotRecordable, attributes_of, django_setup, form, named, reference

_LONGEST_HISTORY = 14
_PARTS_OF_A_RESULT = 80
# The flags of a code object.
_TAKES_MORE, _TAKES_MORE_BY_NAME, _IS_COROUTINE = 0x04, 0x08, 0x80
_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "and": "&",
    "or": "|",
    "xor": "^",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
# How each special method is called. `@` stands for the receiver.
_SPECIAL: dict[str, list[str]] = {
    **{f"__{name}__": [f"@ {sign} ", ""] for name, sign in _OPERATORS.items()},
    **{f"__r{name}__": ["", f" {sign} @"] for name, sign in _OPERATORS.items()},
    **{f"__{name}__": [f"{name}(@)"] for name in ("abs", "bool", "float", "int", "iter", "len", "next", "repr", "str")},
    "__neg__": ["-@"],
    "__reversed__": ["reversed(@)"],
    "__format__": ["format(@, ", ")"],
    "__call__": ["@(", ")"],
    "__contains__": ["", " in @"],
    "__delitem__": ["del @[", "]"],
    "__getitem__": ["@[", "]"],
    "__setitem__": ["@[", "] = ", ""],
}


def functions_in(member: Any) -> list[Any]:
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


class Function:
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
        (self.plain,) = (each for each in functions_in(self.member) if each.__code__ is self.code)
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
        further = rest.pop(0) if code.co_flags & _TAKES_MORE else ()
        by_name = dict(rest.pop(0)) if code.co_flags & _TAKES_MORE_BY_NAME else {}

        if not all(name.isidentifier() for name in by_name):
            raise NotRecordable

        positional = []
        for number in range(int(self.has_receiver or self.is_of_class), len(names)):
            name, value = names[number], values[number]
            can_be_named = number >= (code.co_argcount if further else code.co_posonlyargcount)
            if not can_be_named or (number < code.co_argcount and name not in default_of):
                positional.append(value)
            elif name not in default_of or value is not default_of[name]:
                by_name[name] = value
        parts = encoder.each([*positional, *further])
        for name, value in by_name.items():
            try:
                parts.append(named(name, encoder.encode(value)))
            except NotRecordable:
                if name not in default_of:  # Without an optional one, it is still a call that anyone might make.
                    raise
        return parts

    def completed(self, call: dict[str, Any]) -> dict[str, Any]:
        """With the function's id, and run to its end if it is a coroutine."""
        if self.code.co_flags & _IS_COROUTINE and len(call["pieces"]) == 2:
            start, end = call["pieces"]
            imports = ["import asyncio", *call.get("imports", ())]
            call = {**call, "pieces": [f"asyncio.run({start}", f"{end})"], "imports": imports}
        return {**call, "function": self.id}

    def method_pieces(self, variable: str) -> list[str]:
        if self.short_name in _SPECIAL:
            return [piece.replace("@", variable) for piece in _SPECIAL[self.short_name]]
        if self.short_name.startswith("__"):
            raise NotRecordable
        attribute = f"{variable}.{self.short_name}"
        if type(self.member) is property and self.member.fset is self.plain:
            return [f"{attribute} = ", ""]
        return [attribute] if type(self.member).__name__.endswith("property") else [f"{attribute}(", ")"]


class History:
    """The statements that made an object what it is. It holds no reference, since tests watch objects die."""

    def __init__(self, kind: type, variable: str, statements: list[Node]) -> None:
        self.kind, self.variable, self.statements = kind, variable, statements


class Script:
    """Writes one call, with the statements that build the objects in it."""

    def __init__(self, histories: dict[int, History]) -> None:
        self._histories = histories
        self._setup: list[Node] = []
        self.encoder = Encoder(self._as_argument)

    def statements_for(self, function: Function, values: tuple[Any, ...]) -> list[Node]:
        if function.has_receiver and not function.is_constructor:
            return self._method_call(function, values)
        module, name = function.module, function.name
        if function.is_constructor or function.is_of_class:
            kind = type(values[0]) if function.is_constructor else values[0]
            module, name = kind.__module__, kind.__qualname__
            if function.is_constructor and function.plain not in functions_in(kind.__init__):
                raise NotRecordable  # The object's own constructor has other parameters.
            if not function.short_name.startswith("__"):
                name += f".{function.short_name}"
        name, imports = reference(module, name)
        parts = function.arguments(values, self.encoder)
        last = form(f"{name}(", parts, ")", django_setup() + imports)
        last = function.completed(last)
        return self._made(values[0], last).statements if function.is_constructor else [*self._setup, last]

    def _method_call(self, function: Function, values: tuple[Any, ...]) -> list[Node]:
        receiver = values[0]
        history = self._history_of(receiver) or self._made(receiver, self.encoder.encode(receiver))
        self._setup = list(history.statements)
        parts = function.arguments(values, self.encoder)
        last = {"pieces": function.method_pieces(history.variable), "parts": parts, "receiver": history.variable}
        last = function.completed(last)
        if len(self._setup) >= _LONGEST_HISTORY:
            raise NotRecordable
        history.statements = [*self._setup, last]
        return history.statements

    def _history_of(self, value: object) -> History | None:
        history = self._histories.get(id(value))
        return history if history and history.kind is type(value) else None

    def _made(self, value: object, making: Node) -> History:
        kind = type(value)
        variable = _variable_for(kind)
        history = History(kind, variable, [*self._setup, {**making, "binds": variable}])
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


def note_result(
    histories: dict[int, History], result: object, statements: list[Node], is_watched: Callable[[type], bool]
) -> int:
    """Gives each watched object in a call's result the history "that call, then this way into its result".

    The project may have built it from parts that no test would think of. Returns how many parts it looked at.
    """
    *setup, last = statements
    taken = {each.get("binds") for each in setup}
    waiting: list[tuple[Any, list[str], list[int]]] = [(result, ["result"], [])]
    seen: set[int] = set()
    for value, pieces, indexes in waiting:  # The list grows as it is read.
        kind = type(value)
        if id(value) in seen:
            continue
        if len(seen) > _PARTS_OF_A_RESULT:
            break
        seen.add(id(value))
        if kind in (list, tuple):
            inside = [*pieces[:-1], f"{pieces[-1]}[", "]"]
            waiting += [(item, inside, [*indexes, number]) for number, item in enumerate(value[:20])]
        elif is_watched(kind) and not _is_known(histories.get(id(value)), kind, statements):
            variable = _variable_for(kind)
            variable += "2" * (variable in taken)
            steps = [{**last, "binds": variable}]
            if value is not result:
                steps = [{**last, "binds": "result"}, {"pieces": pieces, "parts": indexes, "binds": variable}]
            histories[id(value)] = History(kind, variable, [*setup, *steps])
            waiting += [(item, [*pieces[:-1], f"{pieces[-1]}.{name}"], indexes) for name, item in _attributes(value)]
    return len(waiting)


def _is_known(history: History | None, kind: type, statements: list[Node]) -> bool:
    """Whether the call only handed back an object that it was given, as a builder's methods do."""
    return bool(history and history.kind is kind and any(each is history.statements[-1] for each in statements))


def _attributes(value: object) -> list[tuple[str, object]]:
    return [(name, item) for name, item in attributes_of(value).items() if not name.startswith("_")]


def _variable_for(kind: type) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind.__name__).lower().strip("_")
    is_taken = name == kind.__name__ or hasattr(builtins, name) or keyword.iskeyword(name)
    return f"my_{name}" if is_taken else name
