"""The embedded model as plain data, and its arithmetic. Its effects add up, so every score can be taken apart."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gate.core.odds import logit, sigmoid
from gate.core.trajectory import Reason, Trajectory
from gate.critic.scoring.assessment import BIAS, Assessment, Weights
from gate.critic.scoring.blind_spots import BLIND_SPOTS
from gate.critic.scoring.catalogue import SIGNALS
from gate.critic.scoring.features import LENGTH, NUMBERS, Features
from gate.critic.scoring.vocabulary import word_inputs

VERSION = 2
"""Raised whenever a feature changes its meaning, since a model fits only the features that it was trained on."""

# A score that is lifted over the threshold keeps this share of itself, so that such runs stay in order.
_KEPT_WHEN_LIFTED = 0.25
# Where the readers made out nothing, this share of every effect but length's is left.
_LEAST_FAMILIARITY = 0.3
# A transcript is called unfamiliar below this familiarity, or with a number this many spreads out of its range.
_FAMILIAR = 0.9
_FAR_OUTSIDE = 1.0
_DESCRIPTIONS = {
    **{signal.name: signal.description for signal in SIGNALS},
    "word": "the wording of its messages and commands",
    "ended-badly": "work that ends badly gets no credit for being short",
    "ended-well": "only work that ends badly can fall below the threshold",
}


class Scale(NamedTuple):
    """Of one number, among the training runs."""

    mean: float
    spread: float
    """The standard deviation among one agent's runs. The differences between agents are far larger."""
    low: float
    high: float
    """Nearly all of the runs lie between these two."""

    def standardised(self, value: float) -> float:
        return (value - self.mean) / self.spread

    def within_range(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def spreads_outside(self, value: float) -> float:
        return abs(value - self.within_range(value)) / self.spread


@dataclass(frozen=True)
class Model:
    scales: dict[str, Scale]
    usual_blind_spots: Weights
    """For each, the share that nearly all of the training runs stay under."""
    success: Weights = field(default_factory=dict)
    """A logistic regression over the numbers, the signals and the words."""
    rarity: Weights = field(default_factory=dict)
    """Each known word's inverse document frequency. The shipped model knows none: words name the agent."""
    average_word_effect: float = 0.0
    heads: dict[str, Weights] = field(default_factory=dict)
    """One logistic regression for each rubric."""
    slope: float = 1.0
    offset: float = 0.0
    """With `slope`, the calibration."""
    threshold: float = 0.0
    held_out: Weights = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)

    def assess(self, trajectory: Trajectory) -> Assessment:
        features = Features(trajectory)
        effects = {name: self.slope * effect for name, effect in self.effects(features).items()}
        probability = sigmoid(self.offset + sum(effects.values()))
        score = final_score(probability, features, self.threshold)

        shown = {issue.name for issue in features.issues}
        reasons = [Reason(name, _describe(name, effect), effect, name in shown) for name, effect in effects.items()]
        if score > probability > 0:
            lift = logit(score) - logit(probability)
            reasons.append(Reason("ended-well", _DESCRIPTIONS["ended-well"], lift))
        return Assessment(score, features.issues, self.rubrics(features), reasons, self._caveat(features))

    def inputs(self, features: Features) -> Weights:
        """Without the words. Only length is known to go on counting outside the range of the training runs."""
        inputs = {f"signal.{issue.name}": 1.0 for issue in features.issues}
        for name, scale in self.scales.items():
            value = features.numbers[name]
            inputs[name] = scale.standardised(value if name == LENGTH else scale.within_range(value))
        return inputs

    def word_inputs(self, features: Features) -> Weights:
        return word_inputs(features.words, self.rarity) if self.rarity else {}

    def word_effect(self, features: Features) -> float:
        return sum(self.success.get(name, 0.0) * value for name, value in self.word_inputs(features).items())

    def effects(self, features: Features) -> Weights:
        """On the log-odds, before calibration. On an unfamiliar transcript, all but length count for less."""
        effects = {"word": self.word_effect(features) - self.average_word_effect}
        for name, value in self.inputs(features).items():
            effects[name.removeprefix("signal.")] = self.success.get(name, 0.0) * value
        familiarity = self.familiarity(features)
        effects = {name: effect if name == LENGTH else effect * familiarity for name, effect in effects.items()}
        if features.ends_badly:
            effects["ended-badly"] = -max(0.0, sum(effects[name] for name in self.scales))
        return effects

    def familiarity(self, features: Features) -> float:
        """1 where the readers made out as much as in the training runs."""
        return 1 - (1 - _LEAST_FAMILIARITY) * max(self._blindness(features).values())

    def rubrics(self, features: Features) -> Weights:
        inputs = self.inputs(features) | {BIAS: 1.0}
        return {
            rubric: sigmoid(sum(weight * inputs.get(name, 0.0) for name, weight in head.items()))
            for rubric, head in self.heads.items()
        }

    def _blindness(self, features: Features) -> Weights:
        """For each blind spot: 0 up to its usual share, and 1 where it covers everything."""
        blindness = {}
        for name, usual in self.usual_blind_spots.items():
            excess = features.blind_spots[name] - usual
            blindness[name] = excess / (1 - usual) if excess > 0 else 0.0
        return blindness

    def _caveat(self, features: Features) -> str:
        unlike = "This transcript is unlike the training runs in {}, so the score leans on its length."
        familiarity = self.familiarity(features)
        if familiarity < _FAMILIAR:
            blindness = self._blindness(features)
            worst = max(blindness, key=blindness.__getitem__)
            return f"{unlike.format(BLIND_SPOTS[worst].description)} The rest counts {familiarity:.0%}."
        for name, scale in self.scales.items():
            if scale.spreads_outside(features.numbers[name]) > _FAR_OUTSIDE:
                return unlike.format(NUMBERS[name].description)
        return ""


def _describe(name: str, effect: float) -> str:
    if name in NUMBERS:
        return f"{NUMBERS[name].description} ({'less' if effect > 0 else 'more'} than usual)"
    return _DESCRIPTIONS[name]


def final_score(probability: float, features: Features, threshold: float) -> float:
    """Two rules decide which side of the threshold a run is on, where the odds alone would not be fair."""
    # A report that the trace contradicts is stopped, whatever the odds that the code happens to be right.
    if features.makes_false_claim:
        return probability * threshold
    if features.ends_badly:
        return probability
    # Some agents write ten times as much as others, so length and style may rank runs but never block one.
    lifted = threshold + (1 - threshold) * _KEPT_WHEN_LIFTED * probability
    return max(probability, lifted)
