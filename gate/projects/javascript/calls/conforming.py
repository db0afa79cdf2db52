"""Keeps recorded arguments within their types when they are varied.

JavaScript does not complain of a missing field or an unknown keyword. Two versions of a function may well differ on
such an input, and that says nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.projects.calls.replayer import Definition, Seed
from gate.projects.calls.values import Form, Group, Statement, Value
from gate.projects.javascript.calls.samples import OPTIONS
from gate.projects.javascript.calls.writing import dictionary, fields_of, is_record, plain, record

Slot = tuple[str, ...]
"""A function, its parameter's number, and the keys that lead into that argument."""

_ITEM = "[]"


def conformed(seeds: list[Seed], watched: Sequence[Definition]) -> list[Seed]:
    shapes = _Shapes(seeds, watched)
    return [seed._replace(call=tuple(map(shapes.statement, seed.call))) for seed in seeds]


class _Shapes:
    def __init__(self, seeds: list[Seed], watched: Sequence[Definition]) -> None:
        self._parameters = {function.id: function.parameters or () for function in watched}
        read = {name for function in watched for name in function.mentions}
        self._required: dict[Slot, set[str]] = defaultdict(read.copy)
        """The keys that the code reads, and that every test gives."""
        self._fewest: dict[str, int] = {}
        """By function, the fewest arguments that a test gives."""
        for form in {statement.form: None for seed in seeds for statement in seed.call}:
            self._fewest[form.function] = min(len(form.parts), self._fewest.get(form.function, len(form.parts)))
            for number, part in enumerate(form.parts):
                for slot, keys in _objects_in(part, (form.function, str(number))):
                    self._required[slot] &= keys

    def statement(self, statement: Statement) -> Statement:
        form = statement.form
        parameters = self._parameters.get(form.function, ())
        parts = []
        for number, part in enumerate(form.parts):
            parameter = parameters[number] if number < len(parameters) else None
            is_options = parameter is not None and (parameter.is_optional or bool(OPTIONS.fullmatch(parameter.name)))
            samples = parameter.samples if parameter else ()
            parts.append(self._value(part, samples, (form.function, str(number)), is_options=is_options))
        required = sum(not parameter.is_optional for parameter in parameters)
        least = max(min(required, self._fewest[form.function]), 1)
        return replace(statement, form=replace(form, parts=tuple(parts), least=least))

    def _value(self, value: Value, samples: Sequence[Value], slot: Slot, *, is_options: bool = False) -> Value:
        if isinstance(value, Group) and value.kind == "map":
            return self._object(value, samples, slot, is_options)
        if isinstance(value, Group):
            items = [item for sample in samples if isinstance(sample, Group) for item in sample.parts]
            return replace(value, parts=tuple(self._value(part, items, (*slot, _ITEM)) for part in value.parts))
        if isinstance(value, str | int) and not any(type(sample) is type(value) for sample in samples):
            for choice in samples:
                if isinstance(choice, Form) and plain(value) in choice.others:
                    return replace(choice, pieces=(plain(value),))
        return value

    def _object(self, value: Group, samples: Sequence[Value], slot: Slot, is_options: bool) -> Value:
        known = [pair for sample in samples for pair in fields_of(sample)]
        fields = [
            (key, self._value(part, [sample for name, sample in known if name == key], (*slot, key)))
            for key, part in fields_of(value)
        ]
        is_fixed = any(map(is_record, samples)) if known else bool(self._required[slot]) and not is_options
        return record(fields) if fields and is_fixed else dictionary(fields)


def _objects_in(value: Value, slot: Slot) -> Iterator[tuple[Slot, set[str]]]:
    if isinstance(value, Group) and value.kind == "map":
        yield slot, {key for key, _ in fields_of(value)}
        for key, part in fields_of(value):
            yield from _objects_in(part, (*slot, key))
    elif isinstance(value, Group):
        for part in value.parts:
            yield from _objects_in(part, (*slot, _ITEM))
