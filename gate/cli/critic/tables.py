"""What `critic eval`, `train` and `outcomes` print for a person."""

from collections.abc import Sequence
from typing import Any

from gate.critic.training.evaluation import Evaluation
from gate.critic.training.metrics import MOST_BLOCKED, Estimate
from gate.critic.training.retraining import Training

_BLOCKING_COLUMNS = ("set", "succeeded", "mean score", "successes blocked", "failures blocked", "successes, left out")
_NOT_LEFT_OUT = "that needs --cross-validate, and runs of several agents"
_INPUTS = {"length": "length alone", "numbers": "the numbers and signals", "words": "the numbers, signals and words"}


def evaluation(found: Evaluation) -> list[str]:
    sets = [*found.sets, found.overall] if len(found.sets) > 1 else found.sets
    ranking = [(s.name, s.runs, s.auc, s.shortest_auc, s.left_out_auc) for s in sets]
    blocking = [
        (
            s.name,
            f"{s.succeeded:.0%}",
            f"{s.mean_score:.2f}",
            _percent(s.successes_blocked),
            _percent(s.failures_blocked),
            _percent(s.left_out_successes_blocked),
        )
        for s in sets
    ]
    bins = [(f"{row.predicted:.2f}", f"{row.observed:.2f}", row.runs) for row in found.calibration]
    lines = [
        *_table(("set", "runs", "AUC (random: 0.5)", "length alone", "agent left out"), ranking),
        f"Gain in AUC over length alone: {found.gain_over_shortest or '-'}",
        f"With the agent left out, as the plain mean of the sets: {found.left_out_gain or _NOT_LEFT_OUT}",
        "",
        *_table(_BLOCKING_COLUMNS, blocking),
        f"Threshold: {found.threshold:g}",
        f"The threshold that blocks under {MOST_BLOCKED:.0%} of these successes: {found.data_threshold:g}",
        "",
        *_table(("score", "succeeded", "runs"), bins),
        f"Mean calibration error: {found.calibration_error:.3f}",
        "",
    ]
    if not (choice := found.choice):
        return [*lines, "No task has both a success and a failure in one set, so there is nothing to choose between."]
    early = f"first to reach {choice.good_enough:g}, in {choice.attempts:.2f} attempts"
    gains = {"best of N": choice.best_of_n, "length alone": choice.shortest, early: choice.early_stopping}
    rows = [(name, f"{choice.random + gain.value:.1%}", _percent(gain)) for name, gain in gains.items() if gain]
    header = (f"choice, on {choice.tasks} mixed tasks", "succeeds", "gain")
    return [*lines, *_table(header, [("at random", f"{choice.random:.1%}", None), *rows])]


def training(found: Training) -> list[str]:
    lines = [
        f"Fitted on {found.runs} outcomes, and on the rubrics of {found.segments} segments ({found.rubrics}).",
        f"Held-out AUC: {found.auc}",
    ]
    rivals = {"Length alone": found.shortest_auc, "The shipped model": found.shipped_auc}
    if found.current_auc != found.shipped_auc:
        rivals["The current model"] = found.current_auc
    lines += [f"{name}: {auc}" for name, auc in rivals.items() if auc]
    lines += [f"Inputs: {_INPUTS[found.inputs]}", f"Threshold: {found.threshold:g}", ""]
    if slopes := [(rubric, slope) for rubric, slope in found.regression.items() if slope]:
        lines += [*_table(("rubric", "change in the chance of success"), slopes), ""]
    if found.refusal:
        return [*lines, found.refusal, "It is not written. Gather more outcomes, or pass --force."]
    return [*lines, f"Wrote {found.output}"]


def outcomes(rows: list[dict[str, Any]]) -> list[str]:
    if not rows:
        return ["No archived run has a transcript. Pass --trajectory to `verify-gate run`."]
    verdicts, merges = {True: "success", False: "failure"}, {True: "yes", False: "no", None: "not yet"}
    cells = [
        (
            row["id"],
            verdicts.get(row["success"]),
            merges[row["merged"]],
            *(None if row[name] is None else f"{row[name]:.0%}" for name in ("survival", "later_survival")),
            verdicts.get(row["person"]),
        )
        for row in rows
    ]
    return _table(("run", "outcome", "merged", "survived", "weeks later", "a person says"), cells)


def _percent(share: Estimate | None) -> str | None:
    return f"{share.value:.1%} ({share.low:.1%} to {share.high:.1%})" if share else None


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [["-" if cell is None else str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
