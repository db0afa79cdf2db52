"""The figures of `critic eval`, each beside choosing at random and choosing the shortest trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gate.critic.training import metrics
from gate.critic.training.examples import Example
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


@dataclass(frozen=True)
class Choice:
    """Among the runs of each task with mixed outcomes. Gains are over choosing at random."""

    tasks: int
    random: float
    best_of_n: Estimate | None
    shortest: Estimate | None
    good_enough: float
    early_stopping: Estimate | None
    attempts: float


@dataclass(frozen=True)
class Evaluation:
    overall: SetFigures
    sets: list[SetFigures]
    gain_over_shortest: Estimate | None
    choice: Choice | None
    threshold: float
    data_threshold: float
    """What these runs would set it to."""
    calibration: list[Bin]
    calibration_error: float


def scored(examples: Sequence[Example], scores: Sequence[float]) -> list[Scored]:
    return [Scored(e.set, e.task, bool(e.success), score) for e, score in zip(examples, scores, strict=True)]


def evaluate(
    examples: Sequence[Example],
    scores: Sequence[float],
    left_out: Sequence[float],
    threshold: float,
    good_enough: float,
) -> Evaluation:
    """`left_out` holds the scores from leaving each set out, or is empty."""
    runs, shortest = scored(examples, scores), scored(examples, [-example.length for example in examples])
    strangers = scored(examples, left_out) if left_out else []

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
        )

    bins = metrics.calibration(runs)
    return Evaluation(
        figures(ALL),
        [figures(name) for name in sorted({run.set for run in runs})],
        metrics.auc_gain(runs, shortest),
        _choice(runs, shortest, good_enough),
        threshold,
        metrics.threshold_for([run.score for run in runs if run.success]),
        bins,
        metrics.calibration_error(bins),
    )


def _choice(runs: list[Scored], shortest: list[Scored], good_enough: float) -> Choice | None:
    if not (tasks := metrics.mixed_tasks(runs)):
        return None
    return Choice(
        len(tasks),
        fmean(map(metrics.at_random, tasks)),
        metrics.gain_over_random(tasks, metrics.best_of),
        metrics.gain_over_random(metrics.mixed_tasks(shortest), metrics.best_of),
        good_enough,
        metrics.gain_over_random(tasks, lambda task: metrics.stopping_early(task, good_enough)[0]),
        fmean(metrics.stopping_early(task, good_enough)[1] for task in tasks),
    )
