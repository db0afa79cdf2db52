"""The calls that variation starts from: those of the tests, and made-up ones where the tests have none."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from gate.checks.behaviour.nearby.targets import Targets
from gate.projects.calls.replayer import Definition, Parameter, Seed
from gate.projects.calls.source import Source
from gate.projects.calls.values import Call, Form, Named, Statement, Value, unnamed, walk, with_value

_MOST_UNTESTED = 40
# Of the calls that reach the change, by tests and by the product; then the same of the others, which lend their values.
_MOST_SEEDS = (250, 60, 120, 30)


def usable_seeds(recorded: Iterable[Seed], targets: Targets, redact: Callable[[str], str]) -> list[Seed]:
    """Each call once, and each function and test in turn, so that the limit leaves out none of them."""
    queues = defaultdict(list)
    for seed in recorded:
        rank = 2 * (not seed.reaches_the_change) + (not seed.is_direct)
        queues[rank, function_of(seed.call), seed.test.partition("[")[0]].append(seed)
    by_code: dict[str, Seed] = {}
    for rank in sorted({rank for rank, *_ in queues}):
        most = len(by_code) + _MOST_SEEDS[rank]
        for seed in filter(None, chain(*zip_longest(*(queues[key] for key in sorted(queues) if key[0] == rank)))):
            if len(by_code) >= most:
                break
            code = Source(seed.call, targets.replayer).whole
            # A test's temporary file is gone by now, and its name is another in each run.
            if f"{tempfile.gettempdir()}/" not in code:
                by_code.setdefault(code, seed)
    # A secret must go before it is varied, since the redactor would not know it afterwards.
    return [seed._replace(call=_redacted(seed.call, redact)) for seed in by_code.values()]


def made_up_seeds(targets: Targets, recorded: list[Seed]) -> Iterator[Seed]:
    """For the public functions that no test calls. A parameter with no hint takes its namesakes' values."""
    called = {function_of(seed.call) for seed in recorded}
    namesakes = values_by_parameter([seed.call for seed in recorded], targets)
    receivers = {_class_of(function_of(seed.call)): seed.call for seed in reversed(recorded) if seed.call[-1].receiver}
    untested = [each for each in targets.watched.values() if each.is_public and each.id not in called]
    for function in untested[:_MOST_UNTESTED]:  # The nearest to the change come first.
        if function.empty_call is None:
            continue
        required = [parameter for parameter in function.parameters or () if not parameter.is_optional]
        choices = [parameter.samples or tuple(namesakes[parameter.name]) for parameter in required]
        if not all(choices):
            continue
        *setup, last = function.empty_call
        if last.receiver and (known := receivers.get(_class_of(function.id))):
            setup, last = list(known), _on_receiver(function, known[-1].receiver)
        for number in range(min(max(map(len, choices), default=1), 4)):
            parts = [
                _argument(each, values[number % len(values)]) for each, values in zip(required, choices, strict=True)
            ]
            yield Seed((*setup, replace(last, form=replace(last.form, parts=tuple(parts)))))


def values_by_parameter(calls: Iterable[Call], targets: Targets) -> dict[str, list[Value]]:
    found: dict[str, dict[str, Value]] = defaultdict(dict)
    for call in calls:
        for _, form in walk(call):
            if isinstance(form, Form) and form.function in targets.watched:
                for number, part in enumerate(form.parts):
                    value = unnamed(part)
                    found[parameter_name(form, number, targets)][repr(value)] = value
    return defaultdict(list, {name: list(values.values()) for name, values in found.items() if name})


def parameter_name(form: Form, number: int, targets: Targets) -> str:
    part = form.parts[number]
    if isinstance(part, Named):
        return part.name
    function = targets.watched.get(form.function)
    parameters = (function.parameters or ()) if function else ()
    return parameters[number].name if number < len(parameters) else ""


def function_of(call: Call) -> str:
    return call[-1].form.function


def _class_of(function_id: str) -> str:
    return function_id.rpartition(".")[0]


def _on_receiver(function: Definition, variable: str) -> Statement:
    assert function.empty_call
    last = function.empty_call[-1]
    first, *rest = last.form.pieces
    form = replace(last.form, pieces=(first.replace(last.receiver, variable, 1), *rest))
    return replace(last, form=form, receiver=variable)


def _argument(parameter: Parameter, value: Value) -> Value:
    return Named(parameter.name, value) if parameter.is_named else value


def _redacted(call: Call, redact: Callable[[str], str]) -> Call:
    for place, value in list(walk(call)):
        if isinstance(value, str | bytes) and len(value) > 5:
            text = value if isinstance(value, str) else value.decode("latin-1")
            if (safe := redact(text)) != text:
                call = with_value(call, place, safe if isinstance(value, str) else safe.encode())
    return call
