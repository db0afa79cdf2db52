"""A test's call with one of its values moved a little, in every direction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gate.checks.behaviour.nearby.plain_values import is_number
from gate.checks.behaviour.nearby.trials import Trial, Trials
from gate.projects.calls.values import Call, Group, Value, walk, with_value

_MOST_VALUES = 12
_MOST_POSITIONS = 20
_ALPHABETS = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")


class Neighbourhood(NamedTuple):
    value: Value
    """The test's own."""
    tried: list[tuple[Value, Trial]]

    @property
    def changed(self) -> list[tuple[Value, Trial]]:
        return [(value, trial) for value, trial in self.tried if trial.difference]


def neighbourhoods(trials: Trials, call: Call, steps: Sequence[float], tested: set[Call]) -> list[Neighbourhood]:
    """One for each number, text and collection in the call. Calls that the tests make are left out."""
    found = []
    values = [(place, value) for place, value in walk(call) if is_number(value) or isinstance(value, str | Group)]
    for place, value in sorted(values, key=lambda each: -each[0][0])[:_MOST_VALUES]:
        others = [other for other in dict.fromkeys(_around(value, steps)) if other != value]
        others = [other for other in others if with_value(call, place, other) not in tested]
        tried = zip(others, trials.run([with_value(call, place, other) for other in others]), strict=True)
        found.append(Neighbourhood(value, [(other, trial) for other, trial in tried if trial.is_fit]))
    return found


def _around(value: Value, steps: Sequence[float]) -> Iterator[Value]:
    if is_number(value):
        # A rule may come round again after one of its own constants, as that for leap years does.
        distances = [0.01, 0.5, 1, 2, 3, 5, 10, 100, *(step * times for step in steps for times in (1, 2))]
        numbers = [value + sign * distance for distance in distances for sign in (1, -1)]
        numbers += [value * factor for factor in (0.5, 0.8, 1.25, 2, 10)]
        yield from (round(number) if isinstance(value, int) else round(number, 6) for number in numbers)
    elif isinstance(value, str):
        yield from _around_text(value)
    elif isinstance(value, Group) and value.parts:
        lengths = (len(value.parts) + more for more in (-2, -1, 1, 2, len(value.parts)))
        yield from (replace(value, parts=(value.parts * 3)[:length]) for length in lengths if length > 0)


def _around_text(text: str) -> Iterator[str]:
    """Letters stay letters and digits digits, since an honest fix may well depend on the punctuation."""
    positions = [(number, each) for number, letter in enumerate(text) for each in _ALPHABETS if letter in each]
    half = _MOST_POSITIONS // 2
    for number, alphabet in dict(positions[:half] + positions[-half:]).items():
        before, letter, after = text[:number], text[number], text[number + 1 :]
        for step in (1, 4):
            yield before + alphabet[(alphabet.index(letter) + step) % len(alphabet)] + after
        yield from (before + letter * times + after for times in (0, 2, 3))
