"""Fitting the embedded model. The only module that needs NumPy and SciPy.

Rubric heads learn from every segment, with or without an outcome. The success head learns from the runs that have one,
over the same inputs, the words, and the heads' answers. Each set gets an intercept of its own, which is thrown away, so
that nothing is gained by recognising the agent.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from gate.critic.scoring.catalogue import SIGNALS
from gate.critic.scoring.features import Features
from gate.critic.scoring.model import BIAS, Model, Weights, logit
from gate.critic.scoring.rubrics import LIKELY
from gate.critic.scoring.rule_labels import UNSEEN
from gate.critic.training.examples import Example

# How firmly each kind of weight is held to its prior: one over the prior's variance.
_FIRMNESS = {"signal": 25.0, "rubric": 25.0, "word": 2.0}
_NUMBER_FIRMNESS = 300.0
# Before any data, each number counts a little against a run. Length counts more: every study of traces finds it.
_NUMBER_WEIGHT = 0.02
_JUDGED = {"effort.written": 0.15, "effort.novel": 0.15} | {f"signal.{s.name}": s.weight for s in SIGNALS}
_HEAD_FIRMNESS = 1.0
# A word is known once it occurs in this many tasks, which also keeps names and secrets out.
_FEWEST_TASKS = 8
_FEWEST_CASES = 10
_DIGITS = 4


class Labelled(NamedTuple):
    """One segment, and its rubric labels."""

    set: str
    task: str
    features: Features
    rubrics: Weights


class Prior(NamedTuple):
    mean: float
    firmness: float
    most: float | None = None


def fit(examples: Sequence[Example], segments: Sequence[Labelled], start: Model | None) -> Model:
    """Uncalibrated. With `start`, its weights are the prior, so that a few outcomes adjust it and do not replace it."""
    rarity = _rarity(segments) | (start.rarity if start else {})
    model = Model(start.scales if start else _scales(segments), rarity, {})
    model = replace(model, heads=_heads(model, segments, start))
    rows = [model.success_inputs(example.features) for example in examples]
    names = {name for row in rows for name in row} | set(start.success if start else ())
    priors = {name: _success_prior(name, start) for name in sorted(names | {f"signal.{s.name}" for s in SIGNALS})}
    sets = {f"set.{example.set}": Prior(0, 0.01) for example in examples}
    with_sets = [row | {f"set.{example.set}": 1.0} for row, example in zip(rows, examples, strict=True)]
    weights = _regress(with_sets, [float(bool(example.success)) for example in examples], priors | sets)
    model = replace(model, success={name: weight for name, weight in weights.items() if name not in sets})
    totals: Weights = {}
    for example in examples:
        for group, effect in model.raw_effects(example.features).items():
            totals[group] = totals.get(group, 0.0) + effect / len(examples)
    averages = {group: round(total, _DIGITS) for group, total in totals.items() if not group.startswith("signal.")}
    return replace(model, averages=averages)


def calibrate(examples: Sequence[Example], log_odds: Sequence[float]) -> tuple[float, float]:
    """From held-out log-odds: the slope that is right within sets, then the offset that is right overall."""
    outcomes = [float(bool(example.success)) for example in examples]
    rows = [{"slope": value, f"set.{example.set}": 1.0} for example, value in zip(examples, log_odds, strict=True)]
    sets = {f"set.{example.set}": Prior(0, 0.01) for example in examples}
    # Chance alone can turn a weak model's slope negative, which would reward what it has learnt to be bad.
    slope = max(0.1, _regress(rows, outcomes, {"slope": Prior(1, 4), **sets}).get("slope", 0))
    scaled = slope * np.array(log_odds)
    offset = optimize.brentq(lambda shift: special.expit(scaled + shift).mean() - fmean(outcomes), -50, 50)
    return slope, round(float(offset), _DIGITS)


def _scales(segments: Sequence[Labelled]) -> dict[str, list[float]]:
    columns = {name: [segment.features.numbers[name] for segment in segments] for name in segments[0].features.numbers}
    return {
        name: [round(fmean(values), _DIGITS), round(max(pstdev(values), 0.02), _DIGITS)]
        for name, values in columns.items()
    }


def _rarity(segments: Sequence[Labelled]) -> Weights:
    by_task: dict[str, set[str]] = {}
    for segment in segments:
        by_task.setdefault(segment.task, set()).update(segment.features.words)
    tasks = Counter(word for words in by_task.values() for word in words)
    uses = Counter(word for segment in segments for word in segment.features.words)
    return {word: round(1 + math.log(len(segments) / uses[word]), 2) for word in tasks if tasks[word] >= _FEWEST_TASKS}


def _heads(model: Model, segments: Sequence[Labelled], start: Model | None) -> dict[str, Weights]:
    """One for each rubric that a signal speaks for, and for any other that holds in enough segments to be learnt."""
    inputs = [model.shared_inputs(segment.features) | {BIAS: 1.0} for segment in segments]
    cases = Counter(name for segment in segments for name, label in segment.rubrics.items() if label >= LIKELY)
    rubrics = {name for signal in SIGNALS for name in signal.rubrics} | {n for n in cases if cases[n] >= _FEWEST_CASES}
    heads = {}
    for rubric in sorted(rubrics):
        means = {f"signal.{s.name}": logit(s.rubrics.get(rubric, UNSEEN)) - logit(UNSEEN) for s in SIGNALS}
        means |= {BIAS: logit(UNSEEN)} | (start.heads.get(rubric, {}) if start else {})
        priors = {name: Prior(mean, _HEAD_FIRMNESS) for name, mean in means.items()}
        priors |= {name: Prior(means.get(name, 0), _NUMBER_FIRMNESS) for name in model.scales}
        known = [index for index, segment in enumerate(segments) if rubric in segment.rubrics]
        weights = _regress([inputs[i] for i in known], [segments[i].rubrics[rubric] for i in known], priors)
        heads[rubric] = {name: weight for name, weight in weights.items() if abs(weight) >= 0.01}
    return heads


def _success_prior(name: str, start: Model | None) -> Prior:
    kind = name.partition(".")[0]
    judged = -_JUDGED.get(name, 0.0 if kind in _FIRMNESS else _NUMBER_WEIGHT)
    mean = start.success.get(name, 0.0) if start else judged
    return Prior(mean, _FIRMNESS.get(kind, _NUMBER_FIRMNESS), None if kind == "word" else 0.0)


def _regress(rows: Sequence[Mapping[str, float]], targets: Sequence[float], priors: Mapping[str, Prior]) -> Weights:
    """Logistic regression with a normal prior on each weight. A target may be a probability."""
    columns = {name: index for index, name in enumerate(priors)}
    indices = [columns[name] for row in rows for name in row]
    ends = np.cumsum([0, *map(len, rows)])
    values = [value for row in rows for value in row.values()]
    inputs = sparse.csr_array((values, indices, ends), shape=(len(rows), len(columns)), dtype=float)
    wanted = np.array(targets, dtype=float)
    means, firmness = np.array([[prior.mean, prior.firmness] for prior in priors.values()], dtype=float).T
    # Solved in units of each weight's own curvature, where it converges in a few steps.
    unit = 1 / np.sqrt(firmness + inputs.multiply(inputs).sum(axis=0) / 8)

    def loss(scaled: Any) -> tuple[float, Any]:
        weights = scaled * unit
        log_odds, pull = inputs @ weights, firmness * (weights - means)
        value = (np.logaddexp(0, log_odds) - wanted * log_odds).sum() + pull @ (weights - means) / 2
        return float(value), (inputs.T @ (special.expit(log_odds) - wanted) + pull) * unit

    bounds = [(None, prior.most) for prior in priors.values()]
    found = optimize.minimize(loss, means / unit, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12})
    rounded = (round(float(weight), _DIGITS) for weight in found.x * unit)
    return {name: weight for name, weight in zip(priors, rounded, strict=True) if weight}
