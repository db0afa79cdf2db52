"""Picks a few differences, makes each as small as it will go, and keeps those that every run shows alike."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from gate.checks.behaviour.nearby.plain_values import is_number
from gate.checks.behaviour.nearby.seeds import function_of
from gate.checks.behaviour.nearby.trials import Trial, Trials, differing_part
from gate.projects.calls.values import Call, Form, Group, Named, Value, bare, walk, with_value
from gate.projects.calls.workers import Outcome

_MOST_STEPS = 14
_TRIED_PER_STEP = 24
_COST_OF_A_MINUS = 60
_KINDS = ("crash", "other result", "no longer fails", "other error")


def representatives(differences: list[Trial], count: int, cost: Callable[[Trial], float]) -> list[Trial]:
    """The cheapest of each sort. Every function and kind of difference comes before any comes twice."""
    sorts: dict[object, Trial] = {}
    for trial in sorted(differences, key=cost):
        sorts.setdefault((function_of(trial.call), _sign(trial), trial.before.changed, trial.after.changed), trial)
    turns: dict[object, int] = {}
    ranked: list[tuple[int, int, int]] = []
    for trial in sorts.values():
        key = function_of(trial.call), _sign(trial)
        turns[key] = turns.get(key, -1) + 1
        ranked.append((turns[key], _KINDS.index(trial.difference or "other error"), len(ranked)))
    chosen = list(sorts.values())
    return [chosen[number] for *_, number in sorted(ranked)[:count]]


def shrink(trials: Trials, found: list[Trial], accepts: Callable[[Trial], bool]) -> list[Trial]:
    """Each keeps its kind of difference. They take their steps together, so that a step is one batch."""
    smallest = list(found)
    waiting = {number: smaller_calls(trial.call) for number, trial in enumerate(found)}
    for _ in range(_MOST_STEPS):
        batch = [(number, call) for number, calls in waiting.items() for call in calls[:_TRIED_PER_STEP]]
        if not batch:
            break
        waiting = {number: calls[_TRIED_PER_STEP:] for number, calls in waiting.items()}
        improved = set()
        for (number, _), trial in zip(batch, trials.run([call for _, call in batch]), strict=True):
            if number not in improved and _sign(trial) == _sign(found[number]) and accepts(trial):
                improved.add(number)
                smallest[number], waiting[number] = trial, smaller_calls(trial.call)
    return smallest


def confirm(trials: Trials, candidates: list[Trial], count: int) -> list[Trial]:
    """The first few that fresh processes show too."""
    confirmed: list[Trial] = []
    while candidates and len(confirmed) < count:
        wanted = count - len(confirmed)
        calls, candidates = [trial.call for trial in candidates[:wanted]], candidates[wanted:]
        alone = steady(trials, calls)
        # What differed only after earlier calls may show when it is called twice, as a shared default does.
        twice = steady(trials, [(*call, call[-1]) for call, trial in zip(calls, alone, strict=True) if trial is None])
        confirmed += filter(None, (*alone, *twice))
    return confirmed


def steady(trials: Trials, calls: list[Call]) -> list[Trial | None]:
    """Each one as a fresh process shows it. None for one that depends on chance, the time or an earlier call."""
    firsts, seconds = trials.run(calls, is_careful=True), trials.run(calls, is_careful=True)
    return [first if is_repeated(first, second) else None for first, second in zip(firsts, seconds, strict=True)]


def is_repeated(first: Trial, second: Trial) -> bool:
    is_alike = _is_same(first.before, second.before) and _is_same(first.after, second.after)
    return is_alike and first.difference is not None and first.difference == second.difference


def size(call: Call) -> int:
    values = [value for _, value in walk(call)]
    texts = [repr(value) for value in values if not isinstance(value, Form | Group | Named)]
    # A negative number is less likely to be an input that anyone gives.
    return 3 * len(values) + sum(len(text) + _COST_OF_A_MINUS * text.startswith("-") for text in texts)


def _is_same(one: Outcome, other: Outcome) -> bool:
    return (one.kind, one.error, one.message) == (other.kind, other.error, other.message) and not differing_part(
        one, other
    )


def _sign(trial: Trial) -> tuple[object, ...]:
    return trial.difference, trial.before.error, trial.after.error


def smaller_calls(call: Call) -> list[Call]:
    """The smallest first."""
    calls = [call[:end] for end in range(1, len(call)) if call[end - 1].form.function]
    calls += [(*call[:number], *call[number + 1 :]) for number in range(len(call) - 1)]
    calls += [bare(call)] * (len(call) > 3)
    values = dict(walk(call))
    for place, value in values.items():
        whole = values.get(place[:-1])
        # The year 1 makes a date no simpler.
        is_built = isinstance(whole, Form) and (whole.imports or len(whole.parts) > 2) and not whole.function
        if not (is_number(value) and is_built):
            calls += [with_value(call, place, smaller) for smaller in _smaller_values(value)]
    present = size(call)
    sized = [(size(each), number) for number, each in enumerate(calls[:300])]
    return [calls[number] for each_size, number in sorted(sized) if each_size < present]


def _smaller_values(value: Value) -> Iterator[Value]:
    if isinstance(value, Group):
        yield from (replace(value, parts=parts) for parts in _shorter(value.parts))
    elif isinstance(value, Form):
        named = [number for number, part in enumerate(value.parts) if isinstance(part, Named)]
        can_be_fewer = len(value.parts) > value.least and value.function and len(value.pieces) == 2
        last = [len(value.parts) - 1] if can_be_fewer else []
        yield from (replace(value, parts=value.parts[:n] + value.parts[n + 1 :]) for n in named or last)
    elif isinstance(value, str | bytes):
        yield from _shorter(value)
    elif is_number(value):
        rounder = [float(f"{value:.{digits}g}") for digits in (1, 2, 4)]
        yield from map(type(value), (1, 2, abs(value), value / 10, value / 1000, *rounder))


def _shorter(items: Any) -> Iterator[Any]:
    """A text or a tuple without a half, a quarter, and so on down to single items."""
    width = len(items) // 2 or len(items)
    while width and len(items) / width <= 32:
        for start in range(0, len(items), width):
            yield items[:start] + items[start + width :]
        width //= 2
