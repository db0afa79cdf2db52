"""The figures of `critic eval`, each beside choosing at random and choosing the shortest trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from gate.critic.training import metrics
from gate.critic.training.examples import Example
from gate.critic.training.measuring import Scores
from gate.critic.training.metrics import Bin, Estimate, Scored

ALL = "within sets"


@dataclass(frozen=True)
class SetFigures:
    name: str
    runs: int
    succeeded: float
    mean_score: float
    auc: Estimate | None
    shortest_auc: Estimate | None
    left_out_auc: Estimate | None
    successes_blocked: Estimate | None
    failures_blocked: Estimate | None
    left_out_successes_blocked: Estimate | None

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "runs": self.runs,
            "succeeded": self.succeeded,
            "mean_score": self.mean_score,
            "auc": _estimate_json(self.auc),
            "shortest_auc": _estimate_json(self.shortest_auc),
            "left_out_auc": _estimate_json(self.left_out_auc),
            "successes_blocked": _estimate_json(self.successes_blocked),
            "failures_blocked": _estimate_json(self.failures_blocked),
            "left_out_successes_blocked": _estimate_json(self.left_out_successes_blocked),
        }


@dataclass(frozen=True)
class ChoiceFigures:
    """Among the runs of each task with mixed outcomes. Gains are over choosing at random."""

    tasks: int
    random: float
    best_of_n: Estimate | None
    shortest: Estimate | None
    good_enough: float
    early_stopping: Estimate | None
    attempts: float

    def to_json(self) -> dict[str, Any]:
        return {
            "tasks": self.tasks,
            "random": self.random,
            "best_of_n": _estimate_json(self.best_of_n),
            "shortest": _estimate_json(self.shortest),
            "good_enough": self.good_enough,
            "early_stopping": _estimate_json(self.early_stopping),
            "attempts": self.attempts,
        }


@dataclass(frozen=True)
class Evaluation:
    overall: SetFigures
    sets: list[SetFigures]
    gain_over_shortest: Estimate | None
    left_out_gain: Estimate | None
    """Over the shortest trace, in the plain mean of the sets."""
    choice: ChoiceFigures | None
    threshold: float
    data_threshold: float
    """What these runs would set it to."""
    calibration: list[Bin]
    calibration_error: float

    def to_json(self) -> dict[str, Any]:
        return {
            "overall": self.overall.to_json(),
            "sets": [figures.to_json() for figures in self.sets],
            "gain_over_shortest": _estimate_json(self.gain_over_shortest),
            "left_out_gain": _estimate_json(self.left_out_gain),
            "choice": self.choice.to_json() if self.choice else None,
            "threshold": self.threshold,
            "data_threshold": self.data_threshold,
            "calibration": [each.to_json() for each in self.calibration],
            "calibration_error": self.calibration_error,
        }


def _estimate_json(estimate: Estimate | None) -> dict[str, float] | None:
    return estimate.to_json() if estimate else None


def scored(examples: Sequence[Example], scores: Sequence[float]) -> list[Scored]:
    return [Scored(e.set, e.task, bool(e.success), score) for e, score in zip(examples, scores, strict=True)]


def shortest_first(examples: Sequence[Example]) -> list[Scored]:
    return scored(examples, [-example.length for example in examples])


def evaluate(examples: Sequence[Example], scores: Scores, threshold: float, good_enough: float) -> Evaluation:
    runs, shortest = scored(examples, scores.values), shortest_first(examples)
    strangers, passes = [], []
    if scores.left_out:
        strangers = scored(examples, scores.left_out)
        passes = scored(examples, [not is_blocked for is_blocked in scores.blocked_when_left_out])

    def figures(name: str) -> SetFigures:
        ours, short, strange = ([run for run in r if name in (ALL, run.set)] for r in (runs, shortest, strangers))
        return SetFigures(
            name,
            len(ours),
            metrics.at_random(ours),
            fmean(run.score for run in ours),
            metrics.auc_estimate(ours),
            metrics.auc_estimate(short),
            metrics.auc_estimate(strange),
            metrics.share_below([run for run in ours if run.success], threshold),
            metrics.share_below([run for run in ours if not run.success], threshold),
            metrics.share_below([run for run in passes if run.success and name in (ALL, run.set)], 1),
        )

    bins = metrics.calibration(runs)
    return Evaluation(
        figures(ALL),
        [figures(name) for name in sorted({run.set for run in runs})],
        metrics.auc_gain(runs, shortest),
        metrics.auc_gain(strangers, shortest, by_size=False) if strangers else None,
        _choice(runs, shortest, good_enough),
        threshold,
        metrics.threshold_for(runs),
        bins,
        metrics.calibration_error(bins),
    )


def _choice(runs: list[Scored], shortest: list[Scored], good_enough: float) -> ChoiceFigures | None:
    if not (tasks := metrics.mixed_tasks(runs)):
        return None
    return ChoiceFigures(
        len(tasks),
        fmean(map(metrics.at_random, tasks)),
        metrics.gain_over_random(tasks, metrics.best_of),
        metrics.gain_over_random(metrics.mixed_tasks(shortest), metrics.best_of),
        good_enough,
        metrics.gain_over_random(tasks, lambda task: metrics.stopping_early(task, good_enough)[0]),
        fmean(metrics.stopping_early(task, good_enough)[1] for task in tasks),
    )
