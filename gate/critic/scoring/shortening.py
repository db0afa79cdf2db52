"""Fitting a trace into a model's context."""

from collections.abc import Callable, Sequence


def head_and_tail(parts: Sequence[str], limit: int, gap: Callable[[int], str]) -> list[str]:
    """Whole parts, from the request and, three times as much, from the ending. `gap` words what is left out."""
    if sum(map(len, parts)) <= limit:
        return list(parts)
    head = max(1, _fitting(parts, limit // 4))
    tail = _fitting(parts[head:][::-1], limit - sum(map(len, parts[:head])))
    return [*parts[:head], gap(len(parts) - head - tail), *parts[len(parts) - tail :]]


def _fitting(parts: Sequence[str], room: int) -> int:
    for count, part in enumerate(parts):
        room -= len(part)
        if room < 0:
            return count
    return len(parts)
