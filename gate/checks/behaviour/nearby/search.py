"""Looks for inputs on which the two sides differ. It varies most those that take a new way through the change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

from gate.checks.behaviour.nearby.plain_values import is_number
from gate.checks.behaviour.nearby.seeds import function_of
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial, Trials
from gate.checks.behaviour.nearby.variation import Variation
from gate.projects.calls.values import Call, Place, walk, with_value

_ROUNDS = 16
_ATTEMPTS_PER_INPUT = 3
# A slow function gets fewer inputs. This allows each one as many steps, on average.
_WORK_PER_INPUT = 900
_SEEDS_AT_ONCE = 30
_KEPT_PER_WAY = 12
_MOST_BOUNDARIES = 60
# With other values beside it, a number may be able to hit a boundary that it stepped over before.
_CROSSINGS = 4
_ENOUGH_DIFFERENCES = 15
_DECIMALS = 3


class Boundary(NamedTuple):
    """Two calls that differ in one number, and take different ways through the changed functions."""

    place: Place
    one: Trial
    other: Trial
    numbers: tuple[float, float]


class Search:
    def __init__(
        self, targets: Targets, trials: Trials, variation: Variation, random: Random, accepts: Callable[[Trial], bool]
    ) -> None:
        """`accepts` says whether a difference is worth reporting."""
        self._targets = targets
        self._changed = {function.id for function in targets.changed}
        self._trials = trials
        self._variation = variation
        self._random = random
        self._accepts = accepts
        self._tried: set[str] = set()
        self._by_way: dict[tuple[object, ...], list[Trial]] = defaultdict(list)
        self._boundaries: list[Boundary] = []
        self._crossed: Counter[frozenset[tuple[object, ...]]] = Counter()
        self._found: Counter[str] = Counter()
        self.differences: list[Trial] = []
        self.reached = 0
        """How many inputs ran a changed function."""

    def start_from(self, seeds: list[Call], inputs: int) -> list[Trial]:
        """The first of the seeds, as many as a third of the work allows."""
        self._tried.update(map(repr, seeds))
        trials: list[Trial] = []
        while seeds[len(trials) :] and self._trials.work < inputs * _WORK_PER_INPUT / 3:
            if trials and self._trials.is_time_up():
                break
            trials += self._run(seeds[len(trials) : len(trials) + _SEEDS_AT_ONCE])
        return trials

    def steer(self, inputs: int) -> None:
        size = self._round_size(inputs)
        for _ in range(_ROUNDS):
            if not self._by_way or self._is_spent(inputs):
                return
            pairs = list(islice(self._offspring(size * _ATTEMPTS_PER_INPUT), size))
            for (parent, _), child in zip(pairs, self._run(call for _, call in pairs), strict=True):
                self._note_boundary(parent, child)
            self._close_in()

    def draw_at_random(self, seeds: list[Call], inputs: int) -> None:
        for _ in range(_ROUNDS):
            if seeds and not self._is_spent(inputs):
                self._run(map(self._variation.at_random, self._random.choices(seeds, k=self._round_size(inputs))))

    def _offspring(self, attempts: int) -> Iterator[tuple[Trial, Call]]:
        """Calls that have not been tried yet, each after the one that it was made from."""
        for parent in self._parents(attempts):
            call = self._variation.near(parent.call)
            if self._is_new(call):
                yield parent, call

    def _is_spent(self, inputs: int) -> bool:
        functions = {function_of(way[0].call) for way in self._by_way.values() if way[0].after.ends_in_focus}
        is_enough = bool(functions) and all(map(self._is_settled, functions)) and len(self._tried) > inputs / 3
        return is_enough or self._trials.work > inputs * _WORK_PER_INPUT or self._trials.is_time_up()

    def _is_settled(self, function: str) -> bool:
        """More examples of it would add little, and other functions may have none yet."""
        return self._found[function] > _ENOUGH_DIFFERENCES

    def _round_size(self, inputs: int) -> int:
        return max(inputs // _ROUNDS, 1)

    def _is_new(self, call: Call) -> bool:
        known = len(self._tried)
        self._tried.add(repr(call))
        return len(self._tried) > known

    def _run(self, calls: Iterable[Call]) -> list[Trial]:
        trials = self._trials.learn_noise(self._trials.run(list(calls)))
        for trial in trials:
            self.reached += trial.is_fit and trial.reaches_the_change
            if trial.difference and self._accepts(trial):
                self.differences.append(trial)
                self._found[function_of(trial.call)] += 1
            if trial.is_fit and "endless" not in (trial.before.kind, trial.after.kind):
                self._keep(trial)
        return trials

    def _keep(self, trial: Trial) -> None:
        """The first few of each way stay, since they are the tests' own. Short ones take the other places."""
        kept = self._by_way[_way(trial)]
        kept.append(trial)
        if len(kept) > _KEPT_PER_WAY:
            del kept[max(range(_KEPT_PER_WAY // 2, len(kept)), key=lambda number: len(kept[number].call))]

    def _parents(self, count: int) -> list[Trial]:
        """Each function that runs the change gets its share, however many ways lead through it."""
        ways = list(self._by_way.values())
        groups = [(self._promise(way[0]), way[0].after.ends_in_focus and function_of(way[0].call)) for way in ways]
        crowds = Counter(groups)
        weights = []
        for (first, *_), group in zip(ways, groups, strict=True):
            cost = 1 + min(first.after.work, 20 * _WORK_PER_INPUT) / _WORK_PER_INPUT / 2
            cost *= 5 if self._is_settled(function_of(first.call)) else 1
            promise, _ = group
            weights.append(promise / crowds[group] ** 0.8 / cost)
        # Of two calls that take one way, the shorter has fewer values that do not matter.
        pairs = (self._random.choices(way, k=2) for way in self._random.choices(ways, weights, k=count))
        return [min(pair, key=lambda trial: len(trial.call)) for pair in pairs]

    def _promise(self, trial: Trial) -> float:
        if not trial.reaches_the_change:
            return 0.3 if self._targets.edits_values else 0.03
        promise = 4.0 if trial.before.changed or trial.after.changed else 1.0
        # A changed function itself gets about as much as all its callers, whose other work only dilutes the inputs.
        if function_of(trial.call) in self._changed:
            promise *= 5
        return promise if trial.before.kind == "value" else 0.3 * promise

    def _note_boundary(self, parent: Trial, child: Trial) -> None:
        ways = frozenset((_way(parent), _way(child)))
        is_wanted = len(ways) == 2 and self._crossed[ways] < _CROSSINGS and self._crossed.total() < _MOST_BOUNDARIES
        if not is_wanted or not child.is_fit or not parent.reaches_the_change:
            return
        old, new = dict(walk(parent.call)), dict(walk(child.call))
        places = [place for place, value in old.items() if is_number(value) and value != new.get(place)]
        if len(places) == 1 and with_value(parent.call, places[0], new.get(places[0])) == child.call:
            one, other = old[places[0]], new[places[0]]
            if is_number(one) and is_number(other):
                self._crossed[ways] += 1
                self._boundaries.append(Boundary(places[0], parent, child, (one, other)))

    def _close_in(self) -> None:
        """Bisects each boundary. A `<` that became `<=` shows only at the very number where the way changes."""
        while self._boundaries and not self._trials.is_time_up():
            middles = [(each, middle) for each in self._boundaries if (middle := _between(*each.numbers)) is not None]
            trials = self._run(with_value(each.one.call, each.place, middle) for each, middle in middles)
            self._boundaries = []
            for (each, middle), trial in zip(middles, trials, strict=True):
                if _way(trial) == _way(each.one):
                    self._boundaries.append(each._replace(one=trial, numbers=(middle, each.numbers[1])))
                elif trial.is_fit and trial.after.kind != "endless":
                    self._boundaries.append(each._replace(other=trial, numbers=(each.numbers[0], middle)))


def _way(trial: Trial) -> tuple[object, ...]:
    return function_of(trial.call), trial.before.focus, trial.after.focus, trial.before.error, trial.after.error


def _between(one: float, other: float) -> float | None:
    """The roundest number near the middle, since a limit in the code is a round one. None if they are neighbours."""
    low, high = sorted((one, other))
    if high > 1000 * max(low, 1) and low >= 0:  # Halve the number of digits first.
        middle = float(max(low, 1) * high) ** 0.5 if high < 1e150 else 1e75
        low, high = middle / 3, middle * 3
    is_whole = isinstance(one, int) and isinstance(other, int)
    margin = (high - low) / 4
    for decimals in range(-len(str(int(abs(high) + abs(low)))), 1 if is_whole else _DECIMALS + 1):
        middle = round((low + high) / 2, decimals)
        if low + margin <= middle <= high - margin and min(one, other) < middle < max(one, other):
            # Past six digits, one more or less would take a dozen more rounds to find.
            return None if high - low < abs(middle) * 1e-7 else int(middle) if is_whole else middle
    return None
