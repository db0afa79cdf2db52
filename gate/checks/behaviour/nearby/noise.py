"""The parts of results that differ between two runs of one side, such as an id or the time of creation.

Left in, they would make every input differ, and hide the real differences beside them.
"""

from collections.abc import Iterator, Set
from typing import Any

from gate.projects.calls.workers import Outcome


def noisy_keys(one: Any, other: Any) -> Iterator[str]:
    """The attributes and the keys of maps under which two shapes differ, each as deep down as it goes."""
    if is_entry(one) and is_entry(other) and one[0] == other[0]:
        one, other = {one[0]: one[1]}, {other[0]: other[1]}
    if isinstance(one, list) and isinstance(other, list):
        for pair in zip(one, other, strict=False):
            yield from noisy_keys(*pair)
    elif isinstance(one, dict) and isinstance(other, dict):
        for key in one.keys() & other.keys():
            if one[key] != other[key]:
                yield from list(noisy_keys(one[key], other[key])) or [key] * (key not in ("type", "items"))


def without_noise(outcome: Outcome, keys: Set[str]) -> Outcome:
    shapes = {name: _without(shape, keys) for name, shape in outcome.shapes.items()}
    # A text that has the noise in it would make another finding in each run.
    steady = [name for name in shapes if shapes[name] == outcome.shapes[name]]
    return outcome._replace(
        shapes=shapes,
        shown={name: text for name, text in outcome.shown.items() if name in steady},
        literals={name: text for name, text in outcome.literals.items() if name in steady},
        printable=tuple(name for name in outcome.printable if name in steady),
    )


def _without(shape: Any, keys: Set[str]) -> Any:
    if isinstance(shape, dict):
        return {key: _without(part, keys) for key, part in shape.items() if key not in keys}
    if isinstance(shape, list):
        return [_without(part, keys) for part in shape if not (is_entry(part) and part[0] in keys)]
    return shape


def is_entry(shape: Any) -> bool:
    """Whether it may be a key of a map, with its value."""
    return isinstance(shape, list) and len(shape) == 2 and isinstance(shape[0], str)
