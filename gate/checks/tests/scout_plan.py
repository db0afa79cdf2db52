"""Which tests the scout runs ahead of the suite, and which it needs to confirm a failure."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import takewhile

from gate.projects.affected.question import Affected
from gate.projects.history import History
from gate.projects.results import Selection, file_of, function_of

# Shares of the time that the suite's tests took. Beside the suite, the scout's time is free while a core is idle.
_SHARE_BESIDE = 0.15
_SHARE_BEFORE = 0.04
_SHARE_OF_PREDECESSORS = 0.03
_LEAST_SECONDS = 0.5
_LEAST_FILES = 2


class ScoutPlan:
    def __init__(self, affected: Affected, history: History, *, is_beside: bool, by_file: bool) -> None:
        """`by_file` says that the runner runs whole files, each apart from the others."""
        self._by_file = by_file
        self._affected = affected
        self._history = history
        self._is_beside = is_beside
        self._test_seconds = sum(history.tests.values())

    def likeliest(self) -> Selection:
        """As many as fit in the scout's time. A slow test would hold up the others, so it waits for its turn."""
        share = _SHARE_BESIDE if self._is_beside else _SHARE_BEFORE
        budget = max(_LEAST_SECONDS, share * self._test_seconds)
        candidates = [*self._history.failed, *self._affected.tests]
        if self._by_file:
            files = _within(budget, dict.fromkeys(map(file_of, candidates)), self._costs(leaving_out=set()))
            # Loading a file often takes longer than its tests do.
            most_files = max(_LEAST_FILES, int(share * len(set(map(file_of, self._history.tests)))))
            return Selection.of(files[:most_files])

        slow = {name for name, seconds in self._history.tests.items() if seconds > budget / 2}
        quick = [name for name in dict.fromkeys(candidates) if name not in slow]
        chosen = Selection.of(_within(budget, quick, self._costs(leaving_out=slow)))
        # Out of their order, tests might leave behind what the suite then trips over. Beside it, they cannot.
        return replace(chosen, without=tuple(sorted(slow)), is_ordered=self._is_beside)

    def leading_up_to(self, test_id: str, close_files: Container[str]) -> Selection:
        """The test in the suite's own order, after the earlier ones that might set something up for it.

        Those are the new tests, the slow ones that the change can affect or that lie in `close_files`, and as many
        others as are quickly run.
        """
        if self._by_file:
            return Selection.of([test_id])
        seconds = self._history.tests
        earlier = list(takewhile(lambda name: name != test_id, seconds))
        budget = max(_LEAST_SECONDS, _SHARE_OF_PREDECESSORS * self._test_seconds)

        listed = set(self._affected.tests)
        affected = {name for name in earlier if not listed.isdisjoint(_names_of(name))}
        near = [name for name in earlier if name in affected or file_of(name) in close_files]
        slow = [name for name in near if seconds[name] > budget / 2]
        by_speed = sorted(earlier, key=seconds.__getitem__)
        quick = _within(budget / 2, by_speed, seconds)
        quick += _within(budget / 2, filter(affected.__contains__, by_speed), seconds)
        known = self._costs(leaving_out=set())
        new = [name for name in self._affected.tests if name not in known]
        return Selection.of([*new, *slow, *quick, test_id])

    def _costs(self, leaving_out: set[str]) -> dict[str, float]:
        """In seconds: of each test, of all its cases together, of each class and of each file."""
        costs: dict[str, float] = defaultdict(float)
        for name, seconds in self._history.tests.items():
            if name not in leaving_out:
                for part in _names_of(name):
                    costs[part] += seconds
        return costs


def _names_of(test_id: str) -> set[str]:
    """Its own id, and those of its function, its class and its file."""
    function = function_of(test_id)
    return {test_id, function, function.rpartition("::")[0], file_of(test_id)}


def _within(budget: float, names: Iterable[str], costs: dict[str, float]) -> list[str]:
    """In their order, those that still fit. A new test has no known cost."""
    chosen = []
    for name in names:
        cost = costs.get(name, 0)
        if cost <= budget:
            chosen.append(name)
            budget -= cost
    return chosen
