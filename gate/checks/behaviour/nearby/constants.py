"""The numbers and texts of the changed code. An input that equals one often takes a way of its own."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gate.checks.behaviour.nearby.targets import Targets
from gate.core.text import decode
from gate.projects.calls.values import Plain

_SHORTEST_SECRET = 6


class Constants(NamedTuple):
    in_change: list[Plain]
    """Those that only one side has, or that stand on a changed line."""
    around: list[Plain]
    """Those of the changed functions, and of the values and functions that they name."""


def constants_of(targets: Targets, redact: Callable[[str], str]) -> Constants:
    old = Counter(value for each in targets.replaced for value in each.constants)
    new = Counter(value for each in targets.edited for value in each.constants)
    changed_text = _added_text(targets)
    on_changed_lines = [value for value in new if str(value) in changed_text]

    functions = [*targets.changed, *targets.changed_before]
    named = {name for each in functions for name in each.mentions}
    used = [each for each in targets.new if each.short_name in named]
    around = [value for each in (*functions, *used) for value in each.constants]

    def without_secrets(values: list[Plain]) -> list[Plain]:
        texts = {value: str(value) for value in values}
        return [value for value, text in texts.items() if len(text) < _SHORTEST_SECRET or redact(text) == text]

    return Constants(without_secrets([*(old - new), *(new - old), *on_changed_lines]), without_secrets(around))


def _added_text(targets: Targets) -> str:
    added = []
    for path in dict.fromkeys(each.path for each in targets.edited):
        lines = decode(targets.layout.read(targets.layout.new, path) or b"").split("\n")
        added += [line for number, line in enumerate(lines, 1) if number in targets.diff[path].added]
    return "\n".join(added)
