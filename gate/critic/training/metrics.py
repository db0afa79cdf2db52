"""How good a set of scores is. Runs of one task are alike, so every interval comes from resampling whole tasks."""

import math
import random
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

MOST_BLOCKED = 0.02
MOST_BLOCKED_IN_A_SET = 0.05
ALWAYS_BLOCKED = -1.0
_RESAMPLES = 500
_BINS = 10


class Scored(NamedTuple):
    set: str
    task: str
    success: bool
    score: float


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float

    def to_json(self) -> dict[str, float]:
        return {"value": self.value, "low": self.low, "high": self.high}

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Bin(NamedTuple):
    predicted: float
    observed: float
    runs: int

    def to_json(self) -> dict[str, float]:
        return {"predicted": self.predicted, "observed": self.observed, "runs": self.runs}


def group(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def auc(runs: Sequence[Scored], *, by_size: bool = True) -> float | None:
    """The chance that a success outranks a failure of its own set, averaged over the sets."""
    total, weight = 0.0, 0
    for members in group(runs, lambda run: run.set):
        failures = sorted(run.score for run in members if not run.success)
        successes = [run.score for run in members if run.success]
        if failures and successes:
            wins = sum(bisect_left(failures, score) + bisect_right(failures, score) for score in successes) / 2
            size = len(members) if by_size else 1
            total += size * wins / (len(failures) * len(successes))
            weight += size
    return total / weight if weight else None


def auc_estimate(runs: Sequence[Scored]) -> Estimate | None:
    return _resampled(group(runs, lambda run: run.task), auc)


def auc_gain(runs: Sequence[Scored], others: Sequence[Scored], *, by_size: bool = True) -> Estimate | None:
    """Of one scoring over another of the same runs. Paired, and so far tighter than either interval."""

    def gain(pairs: Sequence[tuple[Scored, Scored]]) -> float | None:
        ours = auc([pair[0] for pair in pairs], by_size=by_size)
        theirs = auc([pair[1] for pair in pairs], by_size=by_size)
        return None if ours is None or theirs is None else ours - theirs

    return _resampled(group(zip(runs, others, strict=True), lambda pair: pair[0].task), gain)


def mixed_tasks(runs: Sequence[Scored]) -> list[list[Scored]]:
    """Those where the choice of run matters."""
    return [task for task in group(runs, lambda run: (run.set, run.task)) if len({run.success for run in task}) == 2]


def at_random(task: Sequence[Scored]) -> float:
    return fmean(run.success for run in task)


def best_of(task: Sequence[Scored]) -> float:
    top = max(run.score for run in task)
    return at_random([run for run in task if run.score == top])


def stopping_early(task: Sequence[Scored], good_enough: float) -> tuple[float, float]:
    """The success rate and the attempts made, averaged exactly over every order in which the runs could come."""
    accepted = [run for run in task if run.score >= good_enough]
    return (at_random(accepted), (len(task) + 1) / (len(accepted) + 1)) if accepted else (best_of(task), len(task))


def gain_over_random(tasks: Sequence[list[Scored]], choose: Callable[[Sequence[Scored]], float]) -> Estimate | None:
    gains = [(task[0].task, choose(task) - at_random(task)) for task in tasks]
    return _resampled(group(gains, lambda gain: gain[0]), lambda drawn: fmean(g for _, g in drawn) if drawn else None)


def share_below(runs: Sequence[Scored], threshold: float) -> Estimate | None:
    def share(drawn: Sequence[Scored]) -> float | None:
        return fmean(run.score < threshold for run in drawn) if drawn else None

    return _resampled(group(runs, lambda run: run.task), share)


def threshold_for(runs: Sequence[Scored]) -> float:
    """The highest that blocks few of all the successes, and few of each set's."""
    successes = [run for run in runs if run.success]
    limits = [_blocking_at_most(members, MOST_BLOCKED_IN_A_SET) for members in group(successes, lambda run: run.set)]
    return min(_blocking_at_most(successes, MOST_BLOCKED), *limits) if successes else 0.0


def _blocking_at_most(runs: Sequence[Scored], share: float) -> float:
    """It aims one standard error under the share, so as to hold on new runs."""
    allowed = int(len(runs) * share - math.sqrt(len(runs) * share * (1 - share)))
    scores = sorted(run.score for run in runs)
    kept = [score for score in scores[max(0, allowed) :] if score != ALWAYS_BLOCKED]
    return math.floor(min(kept, default=0.0) * 1000) / 1000


def calibration(runs: Sequence[Scored]) -> list[Bin]:
    bins = group(sorted(runs, key=lambda run: run.score), lambda run: min(int(run.score * _BINS), _BINS - 1))
    return [Bin(fmean(run.score for run in members), at_random(members), len(members)) for members in bins]


def calibration_error(bins: Sequence[Bin]) -> float:
    return fmean([abs(row.predicted - row.observed) for row in bins], [row.runs for row in bins])


def regression(runs: Sequence[Scored]) -> Estimate | None:
    """The slope of success on the score, within sets, with errors clustered by task."""
    centred = []
    for members in group(runs, lambda run: run.set):
        mean, rate = fmean(run.score for run in members), at_random(members)
        centred += [(run.task, run.score - mean, run.success - rate) for run in members]
    spread = sum(x * x for _, x, _ in centred)
    if spread < 1:  # A rubric that holds in only a run or two.
        return None
    slope = sum(x * y for _, x, y in centred) / spread
    sums = (sum(x * (y - slope * x) for _, x, y in task) for task in group(centred, lambda row: row[0]))
    margin = 1.96 * math.hypot(*sums) / spread
    return Estimate(slope, slope - margin, slope + margin)


def _resampled(tasks: list[list[Item]], measure: Callable[[Sequence[Item]], float | None]) -> Estimate | None:
    value = measure([item for task in tasks for item in task])
    if value is None:
        return None
    generator = random.Random(0)
    samples = ([item for task in generator.choices(tasks, k=len(tasks)) for item in task] for _ in range(_RESAMPLES))
    values = sorted(found for found in map(measure, samples) if found is not None) or [value]
    return Estimate(value, values[len(values) // 40], values[-1 - len(values) // 40])
