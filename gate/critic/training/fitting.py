"""Fitting the embedded model's weights.

Rubric heads learn from every segment, with or without an outcome. The success head learns from the runs that have one.
Each set gets an intercept of its own, which is thrown away, so that nothing is gained by recognising the agent.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal, NamedTuple

from gate.core.odds import logit
from gate.critic.scoring.assessment import BIAS, Weights
from gate.critic.scoring.blind_spots import BLIND_SPOTS
from gate.critic.scoring.catalogue import SIGNALS
from gate.critic.scoring.features import LENGTH, NUMBERS, Features
from gate.critic.scoring.model import Model, Scale
from gate.critic.scoring.rubrics import LIKELY
from gate.critic.scoring.rule_labels import UNSEEN
from gate.critic.training.examples import Example
from gate.critic.training.metrics import group
from gate.critic.training.regression import DIGITS, Prior, offset_for, regress

Inputs = Literal["length", "numbers", "words"]
"""What a fit may use. Each has all that the one before it has; `numbers` brings the signals too."""

# How firmly each kind of weight is held to its prior: one over the prior's variance.
# What a few agents show seldom holds for the next one, so a fit from scratch moves its weights little.
_NUMBER_FIRMNESS = 1500.0
_SIGNAL_FIRMNESS = 100.0
_FIRMNESS_LEFT_FOR_A_USER = 0.1
_WORD_FIRMNESS = 2.0
_HEAD_FIRMNESS = 1.0
_FREE = Prior(0, 0.01)
# A word is known once it occurs in this many tasks, which also keeps names and secrets out.
_FEWEST_TASKS = 8
_FEWEST_CASES = 10
_SMALLEST_SPREAD = 0.02
# One run in this many lies beyond each end of a number's usual range.
_RUNS_AN_OUTLIER = 200


class Labelled(NamedTuple):
    """One segment, and its rubric labels."""

    features: Features
    rubrics: Weights


def fit(examples: Sequence[Example], inputs: Inputs, start: Model | None) -> Model:
    """Uncalibrated. With `start`, its weights are the prior, so that a few outcomes adjust it and do not replace it."""
    scales = {name: _scale(name, examples, start) for name in NUMBERS}
    blind_spots = {name: _usual_share(name, examples, start) for name in BLIND_SPOTS}
    model = Model(scales, blind_spots, rarity=_rarity(examples) if inputs == "words" else {})
    priors = _priors(inputs, start) | {f"word.{word}": Prior(0, _WORD_FIRMNESS) for word in model.rarity}
    intercepts = {f"set.{example.set}": _FREE for example in examples}

    rows = []
    for example in examples:
        row = {name: value for name, value in model.inputs(example.features).items() if name in priors}
        rows.append(row | model.word_inputs(example.features) | {f"set.{example.set}": 1.0})
    weights = regress(rows, _outcomes(examples), priors | intercepts)

    model = replace(model, success={name: weight for name, weight in weights.items() if name in priors})
    average = fmean(model.word_effect(example.features) for example in examples)
    return replace(model, average_word_effect=round(average, DIGITS))


def calibrate(examples: Sequence[Example], log_odds: Sequence[float]) -> tuple[float, float]:
    """From held-out log-odds: the slope that is right within sets, then the offset that is right overall."""
    rows = [{"slope": value, f"set.{example.set}": 1.0} for example, value in zip(examples, log_odds, strict=True)]
    intercepts = {f"set.{example.set}": _FREE for example in examples}
    weights = regress(rows, _outcomes(examples), {"slope": Prior(1, 4), **intercepts})
    # Chance alone can turn a weak model's slope negative, which would reward what it has learnt to be bad.
    slope = max(0.1, weights.get("slope", 0))
    return slope, offset_for([slope * value for value in log_odds], fmean(_outcomes(examples)))


def fit_heads(model: Model, segments: Sequence[Labelled], start: Model | None) -> dict[str, Weights]:
    """One for each rubric that a signal speaks for, and for any other that holds in enough segments to be learnt."""
    rows = [model.inputs(segment.features) | {BIAS: 1.0} for segment in segments]
    cases = Counter(name for segment in segments for name, label in segment.rubrics.items() if label >= LIKELY)
    rubrics = {name for signal in SIGNALS for name in signal.rubrics} | {n for n in cases if cases[n] >= _FEWEST_CASES}
    heads = {}
    for rubric in sorted(rubrics):
        means = {f"signal.{s.name}": logit(s.rubrics.get(rubric, UNSEEN)) - logit(UNSEEN) for s in SIGNALS}
        means |= {BIAS: logit(UNSEEN)} | (start.heads.get(rubric, {}) if start else {})
        priors = {name: Prior(mean, _HEAD_FIRMNESS) for name, mean in means.items()}
        priors |= {name: Prior(means.get(name, 0), _NUMBER_FIRMNESS) for name in model.scales}
        known = [index for index, segment in enumerate(segments) if rubric in segment.rubrics]
        weights = regress([rows[i] for i in known], [segments[i].rubrics[rubric] for i in known], priors)
        heads[rubric] = {name: weight for name, weight in weights.items() if abs(weight) >= 0.01}
    return heads


def _outcomes(examples: Sequence[Example]) -> list[float]:
    return [float(bool(example.success)) for example in examples]


def _scale(name: str, examples: Sequence[Example], start: Model | None) -> Scale:
    numbers = [example.features.numbers[name] for example in examples]
    low, high = _usual_range(numbers)
    if start:  # Its weights are in its own units. The new runs only widen what is familiar.
        known = start.scales[name]
        return known._replace(low=min(low, known.low), high=max(high, known.high))

    squares = 0.0
    for members in group(examples, lambda example: example.set):
        values = [example.features.numbers[name] for example in members]
        mean = fmean(values)
        squares += sum((value - mean) ** 2 for value in values)
    spread = max(math.sqrt(squares / len(examples)), _SMALLEST_SPREAD)
    return Scale(round(fmean(numbers), DIGITS), round(spread, DIGITS), low, high)


def _usual_share(name: str, examples: Sequence[Example], start: Model | None) -> float:
    _, high = _usual_range([example.features.blind_spots[name] for example in examples])
    return max(high, start.usual_blind_spots[name]) if start else high


def _usual_range(values: Sequence[float]) -> tuple[float, float]:
    ordered = sorted(values)
    outliers = len(ordered) // _RUNS_AN_OUTLIER
    return round(ordered[outliers], DIGITS), round(ordered[-1 - outliers], DIGITS)


def _rarity(examples: Sequence[Example]) -> Weights:
    tasks: Counter[str] = Counter()
    for members in group(examples, lambda example: example.task):
        tasks.update({word for example in members for word in example.features.words})
    uses = Counter(word for example in examples for word in example.features.words)
    common = sorted(word for word, count in tasks.items() if count >= _FEWEST_TASKS)
    return {word: round(1 + math.log(len(examples) / uses[word]), 2) for word in common}


def _priors(inputs: Inputs, start: Model | None) -> dict[str, Prior]:
    """No number and no signal may count in a run's favour."""
    priors = {name: Prior(-number.weight, _NUMBER_FIRMNESS, most=0.0) for name, number in NUMBERS.items()}
    priors |= {f"signal.{signal.name}": Prior(-signal.weight, _SIGNAL_FIRMNESS, most=0.0) for signal in SIGNALS}
    if start:
        for name, prior in priors.items():
            priors[name] = Prior(start.success.get(name, 0.0), prior.firmness * _FIRMNESS_LEFT_FOR_A_USER, most=0.0)
    return {LENGTH: priors[LENGTH]} if inputs == "length" else priors
