"""A call as a tree of source code. Its leaves are plain values, so the gate can vary it in any language."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

Plain = bool | int | float | str | bytes | None


@dataclass(frozen=True)
class Group:
    """A collection, to which items can be added. A map's items are `Form`s of a key and a value."""

    kind: Literal["list", "tuple", "set", "map"]
    parts: tuple["Value", ...]


@dataclass(frozen=True)
class Form:
    """Source code with values in it, such as `date(2024, 2, 29)`."""

    pieces: tuple[str, ...]
    """The text around the parts. With just two pieces, any number of parts go between them, with commas."""
    parts: tuple["Value", ...] = ()
    imports: tuple[str, ...] = ()
    function: str = ""
    """The id of the project's function that it calls, if any."""
    options: tuple["Value", ...] = ()
    """Further parts that it accepts after these."""
    others: tuple[str, ...] = ()
    """Code that could stand in its place, such as an enumeration's other members."""
    least: int = 1
    """The fewest arguments that it may be shrunk to, in a language that does not refuse a call with too few."""


@dataclass(frozen=True)
class Named:
    """An argument that is passed by name, and may be left out if its `Form` lists it among the options."""

    name: str
    value: "Value"


Value = Plain | Group | Form | Named
Place = tuple[int, ...]
"""The way down to a value: the number of a statement, then that of each part."""


@dataclass(frozen=True)
class Statement:
    form: Form
    binds: str = ""
    """The variable that takes its result."""
    receiver: str = ""
    """The variable whose method it calls."""


Call = tuple[Statement, ...]
"""The last statement is the one that is observed. Those before it build its receiver and its arguments."""


def unnamed(part: Value) -> Value:
    """An argument's value, whether or not it is passed by name."""
    return part.value if isinstance(part, Named) else part


def bare(call: Call) -> Call:
    """The last statement, after only those that bind a variable."""
    return tuple(each for each in call[:-1] if each.binds) + call[-1:]


def parts_of(value: Value) -> tuple[Value, ...]:
    if isinstance(value, Named):
        return (value.value,)
    return value.parts if isinstance(value, Group | Form) else ()


def walk(call: Call) -> Iterator[tuple[Place, Value]]:
    """Every value in the call, with each statement's own form."""
    waiting: list[tuple[Place, Value]] = [((number,), statement.form) for number, statement in enumerate(call)]
    for place, value in waiting:  # The list grows as it is read.
        yield place, value
        waiting += [((*place, number), part) for number, part in enumerate(parts_of(value))]


def with_value(call: Call, place: Place, value: Value) -> Call:
    number, *rest = place
    form = _with_part(call[number].form, rest, value)
    assert isinstance(form, Form)
    return (*call[:number], replace(call[number], form=form), *call[number + 1 :])


def _with_part(whole: Value, place: list[int], value: Value) -> Value:
    if not place:
        return value
    number, *rest = place
    if isinstance(whole, Named):
        return Named(whole.name, _with_part(whole.value, rest, value))
    assert isinstance(whole, Group | Form)
    parts = list(whole.parts)
    parts[number] = _with_part(parts[number], rest, value)
    return replace(whole, parts=tuple(parts))


def call_from_json(statements: list[dict[str, Any]]) -> Call:
    """As a recorder writes it. Raises KeyError, TypeError or ValueError for anything else."""
    return tuple(Statement(_form(each), each.get("binds", ""), each.get("receiver", "")) for each in statements)


def _value(data: Any) -> Value:
    if data is None or isinstance(data, bool | int | float | str):
        return data
    if "bytes" in data:
        return bytes.fromhex(data["bytes"])
    if "name" in data:
        return Named(data["name"], _value(data["value"]))
    if "kind" in data:
        return Group(data["kind"], tuple(map(_value, data["parts"])))
    return _form(data)


def _form(data: dict[str, Any]) -> Form:
    return Form(
        pieces=tuple(data["pieces"]),
        parts=tuple(map(_value, data.get("parts", ()))),
        imports=tuple(data.get("imports", ())),
        function=data.get("function", ""),
        options=tuple(map(_value, data.get("options", ()))),
        others=tuple(data.get("others", ())),
    )
