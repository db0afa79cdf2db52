"""Makes a call that is near a given one. An argument keeps its type, unless the tests or its hint allow another."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from string import ascii_letters, digits

from gate.checks.behaviour.nearby.constants import Constants
from gate.checks.behaviour.nearby.plain_values import PlainValues, is_number
from gate.checks.behaviour.nearby.seeds import parameter_name, values_by_parameter
from gate.checks.behaviour.nearby.targets import Targets
from gate.projects.calls.replayer import Definition, Parameter
from gate.projects.calls.values import (
    Call,
    Form,
    Group,
    Named,
    Place,
    Statement,
    Value,
    bare,
    unnamed,
    walk,
    with_value,
)

_MOST_ITEMS = 40
_MOST_STATEMENTS = 16
_SMALL = 100
_FALSE_VALUES: tuple[Value, ...] = (None, 0, "")


class Variation:
    def __init__(self, random: Random, targets: Targets, seeds: list[Call], constants: Constants) -> None:
        self._random = random
        self._targets = targets
        self._plain = PlainValues(random, *constants)
        self._namesakes = values_by_parameter(seeds, targets)
        self._at_parameter: dict[tuple[str, str], list[Value]] = defaultdict(list)
        self._of_type: dict[object, list[Value]] = defaultdict(list)
        self._steps: dict[str, list[Statement]] = defaultdict(list)
        for seed in seeds:
            self._learn(seed)

    def near(self, call: Call) -> Call:
        has_state = any(step.receiver or step.binds for step in call)
        if not has_state:
            call = call[-1:]
        for _ in range(self._random.choice((1, 1, 1, 2, 2, 3))):
            # A plain function is called twice now and then, in case it keeps something between calls.
            if self._random.random() < (0.3 if has_state else 0.01):
                call = self._with_other_steps(call)
            elif self._is_modest(varied := self._with_other_value(call)):
                call = varied
        return call

    def _is_modest(self, call: Call) -> bool:
        """Where the tests give small numbers, it may be a width or a count, and a huge one takes seconds."""
        for form in (step.form for step in call):
            for number, part in enumerate(form.parts):
                value = unnamed(part)
                if isinstance(value, int) and abs(value) > self._plain.ceiling:
                    given = self._at_parameter.get((form.function, parameter_name(form, number, self._targets)), ())
                    if not any(is_number(each) and abs(each) > _SMALL for each in given):
                        return False
        return True

    def at_random(self, call: Call) -> Call:
        """Every plain value is drawn anew by its type, with no regard to the tests or the code."""
        for place, value in list(walk(call)):
            text = "".join(self._random.choices(ascii_letters + digits + " .-", k=self._random.randint(0, 12)))
            drawn: dict[type, Value] = {
                bool: self._random.random() < 0.5,
                int: self._random.randint(-1000, 1000),
                float: self._random.uniform(-1000, 1000),
                str: text,
                bytes: text.encode(),
            }
            call = with_value(call, place, drawn.get(type(value), value)) if type(value) in drawn else call
        return call

    def _learn(self, seed: Call) -> None:
        if seed[-1].receiver:
            self._steps[seed[-1].receiver].append(seed[-1])
        for place, value in walk(seed[-1:]):
            if len(place) > 1:
                self._of_type[_type_of(value)].append(value)
            if isinstance(value, Form) and value.function:
                for number, part in enumerate(value.parts):
                    name = parameter_name(value, number, self._targets)
                    self._at_parameter[value.function, name].append(unnamed(part))

    # Values

    def _with_other_value(self, call: Call) -> Call:
        values, weights = self._weighed(call)
        if not values:
            return self._with_other_steps(call)
        ((place, value),) = self._random.choices(values, weights)
        if isinstance(value, Form):
            return with_value(call, place, self._near_form(value, place))
        if self._random.random() < 0.12:  # Many a comparison goes wrong only where two values are equal.
            twins = [other for _, other in values if _type_of(other) == _type_of(value)]
            return with_value(call, place, self._random.choice(twins))
        return with_value(call, place, self._near(value))

    def _weighed(self, call: Call) -> tuple[list[tuple[Place, Value]], list[float]]:
        """An argument itself matters more than one of its hundred items, and the last call more than the others."""
        shares: dict[Place, float] = {}
        values, weights = [], []
        for place, value in walk(call):
            share = shares.get(place[:-1]) or (len(call) if place[0] == len(call) - 1 else 1)
            shares[place] = share / math.sqrt(len(value.parts) + 1) if isinstance(value, Group) else share
            if scope := self._scope(value):
                values.append((place, value))
                weights.append(share * scope)
        return values, weights

    def _scope(self, value: Value) -> float:
        """How much there is to vary in the value itself, apart from its parts."""
        if not isinstance(value, Form):
            return 0 if value is None or isinstance(value, Named) else 1
        if function := self._targets.watched.get(value.function):
            return 1 if function.parameters or value.parts else 0
        return 0.5 if value.options or value.others else 0.1 * bool(value.imports)

    def _near(self, value: Value) -> Value:
        if isinstance(value, Group):
            return self._near_group(value)
        if isinstance(value, Named):
            return Named(value.name, self._near(value.value))
        if isinstance(value, Form):
            return self._with_other_part(value) if value.parts else self._near_form(value, (0, 0))
        known = self._random.choice(self._of_type.get(type(value)) or [value])
        if self._random.random() < 0.1:
            return known
        return self._plain.near(value, known if isinstance(known, str) else "")

    def _with_other_part(self, form: Form) -> Form:
        number = self._random.randrange(len(form.parts))
        return replace(form, parts=_replaced(form.parts, number, self._near(form.parts[number])))

    def _near_form(self, form: Form, place: Place) -> Value:
        if form.others:
            return replace(form, pieces=(self._random.choice(form.others),))
        function = self._targets.watched.get(form.function)
        if function:
            return self._with_other_argument(form, function)
        if form.options and self._random.random() < 0.7:
            return _with_argument(form, self._random.choice(form.options))
        return self._random.choice(self._of_type.get(_type_of(form)) or [form]) if len(place) > 1 else form

    def _with_other_argument(self, form: Form, function: Definition) -> Form:
        """One that another test gives, or that its hint allows. An optional one may come or go."""
        parameters = function.parameters or ()
        if not parameters:
            return self._with_more_or_fewer_parts(form)
        number = self._random.randrange(len(parameters))
        parameter = parameters[number]
        values = self._values_for(form.function, parameter)
        if not values:
            return form
        value = self._random.choice(values)
        if self._random.random() < 0.3:
            value = self._near(value)

        names = [parameter_name(form, each, self._targets) for each in range(len(form.parts))]
        if parameter.name not in names:
            can_be_added = _takes_a_list(form) and (parameter.is_named or number == len(form.parts))
            argument = Named(parameter.name, value) if parameter.is_named else value
            return _with_argument(form, argument) if can_be_added else form
        position = names.index(parameter.name)
        is_named = isinstance(form.parts[position], Named)
        if parameter.is_optional and (is_named or position == len(names) - 1) and self._random.random() < 0.3:
            return replace(form, parts=_replaced(form.parts, position))
        return replace(form, parts=_replaced(form.parts, position, Named(parameter.name, value) if is_named else value))

    def _values_for(self, function: str, parameter: Parameter) -> Sequence[Value]:
        given = self._at_parameter.get((function, parameter.name), [])
        namesakes = self._namesakes.get(parameter.name, [])
        kinds = {float if kind is int else kind for kind in map(_type_of, namesakes)}
        # Where the tests pass values of several types and no hint says otherwise, any will do.
        if len(kinds - {type(None)}) > 1 and not any(parameter.samples) and self._random.random() < 0.4:
            return _FALSE_VALUES
        sources = [values for values in (given, parameter.samples) if any(each is not None for each in values)]
        return self._random.choice(sources or [namesakes])

    def _with_more_or_fewer_parts(self, form: Form) -> Form:
        """For a function that takes any number of arguments."""
        if not _takes_a_list(form) or any(isinstance(part, Named) for part in form.parts):
            return form
        return replace(form, parts=self._near_group(Group("list", form.parts)).parts)

    def _near_group(self, group: Group) -> Group:
        choice, items = self._random.choice, group.parts
        other = choice(self._of_type.get(group.kind) or [group])
        assert isinstance(other, Group)
        if not items:
            return other
        number = self._random.randrange(len(items))
        item = items[number]
        changes: list[tuple[Value, ...]] = [
            (),
            (item,),
            _replaced(items, number),
            _replaced(items, number, item, self._near(item)),
            (*items, self._new_item(group, item)),
            (self._new_item(group, item), *items),
            items[::-1],
            tuple(self._random.sample(items, len(items))),
            other.parts,
        ]
        if group.kind in ("list", "tuple"):
            length = min(self._plain.length(), _MOST_ITEMS)
            changes += [_replaced(items, number, item, item), (*items, item), (items * length)[:length]]
        return replace(group, parts=choice(changes)[: max(_MOST_ITEMS, len(items))])

    def _new_item(self, group: Group, like: Value) -> Value:
        if group.kind != "map" or not isinstance(like, Form) or not self._plain.words:
            return self._near(like)
        # The code names the keys that it looks for.
        value = self._random.choice((like.parts[-1], self._near(like.parts[-1])))
        return replace(like, parts=(self._random.choice(self._plain.words), value))

    # Statements

    def _with_other_steps(self, call: Call) -> Call:
        choice = self._random.choice
        number = self._random.randrange(len(call))
        step = call[number]
        known = self._steps.get(step.receiver or step.binds)
        changes = [(*call[: number + 1], *call[number:])] if not step.binds else []
        if step.receiver and number < len(call) - 1:
            changes += [(*call[:number], *call[number + 1 :]), (*call, step), bare(call)]
        if known:
            changes += [(*call[: number + 1], choice(known), *call[number + 1 :]), (*call, choice(known))]
        return choice([each for each in changes if len(each) <= _MOST_STATEMENTS] or [call])


def _takes_a_list(form: Form) -> bool:
    """Whether its arguments stand between round brackets, and not around an operator."""
    return len(form.pieces) == 2 and form.pieces[0].endswith("(")


def _type_of(value: Value) -> object:
    if isinstance(value, Form):
        return value.pieces[:1]
    return value.kind if isinstance(value, Group) else type(value)


def _replaced(parts: tuple[Value, ...], number: int, *values: Value) -> tuple[Value, ...]:
    return (*parts[:number], *values, *parts[number + 1 :])


def _with_argument(form: Form, argument: Value) -> Form:
    name = argument.name if isinstance(argument, Named) else None
    kept = [part for part in form.parts if not (isinstance(part, Named) and part.name == name)]
    return replace(form, parts=(*kept, argument))
