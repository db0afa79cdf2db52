"""The arithmetic of a version 1 model."""

import math
from dataclasses import dataclass, field
from typing import Any

from gate.core.odds import sigmoid
from gate.core.trajectory import Reason, Trajectory
from gate.critic.scoring.assessment import BIAS, Assessment, Weights
from gate.critic.scoring.catalogue import SIGNALS
from gate.critic.scoring.version1.features import GROUPS, Version1Features, features_of
from gate.critic.scoring.vocabulary import word_inputs

# How far from the average a number may count, so that one odd run cannot leave the range that was fitted.
_FURTHEST = 2.5
_DESCRIPTIONS = {
    **{name: group.description for name, group in GROUPS.items()},
    **{signal.name: signal.description for signal in SIGNALS},
    "word": "the wording of its messages and commands",
    "rubric": "the rubrics, taken together",
}


@dataclass(frozen=True)
class Version1Model:
    scales: dict[str, list[float]]
    """Each number's mean and spread."""
    rarity: Weights
    heads: dict[str, Weights]
    success: Weights
    """Over the numbers, the signals, the words and the heads' answers."""
    averages: Weights
    """What each group of inputs adds to the log-odds of an average run."""
    slope: float
    offset: float
    threshold: float
    held_out: Weights
    about: dict[str, Any] = field(default_factory=dict)

    def assess(self, trajectory: Trajectory) -> Assessment:
        features = features_of(trajectory)
        inputs = self._inputs(features)
        rubrics = self._rubrics(inputs)
        inputs |= {f"rubric.{name}": probability for name, probability in rubrics.items()}
        inputs |= word_inputs(features.words, self.rarity)
        effects = self._effects(inputs)

        score = sigmoid(self.offset + self.slope * sum(effects.values()))
        shown = {issue.name for issue in features.issues}
        if any(name.startswith("claimed-") for name in shown):
            score *= self.threshold
        reasons = []
        for group, effect in effects.items():
            name = group.removeprefix("signal.")
            reasons.append(Reason(name, _DESCRIPTIONS.get(name, name), self.slope * effect, name in shown))
        return Assessment(score, features.issues, rubrics, reasons)

    def _inputs(self, features: Version1Features) -> Weights:
        inputs = {f"signal.{issue.name}": 1.0 for issue in features.issues}
        for name, (mean, spread) in self.scales.items():
            inputs[name] = max(-_FURTHEST, min(_FURTHEST, (features.numbers.get(name, mean) - mean) / spread))
        return inputs

    def _rubrics(self, inputs: Weights) -> Weights:
        with_bias = inputs | {BIAS: 1.0}
        return {
            rubric: sigmoid(sum(weight * with_bias.get(name, 0.0) for name, weight in head.items()))
            for rubric, head in self.heads.items()
        }

    def _effects(self, inputs: Weights) -> Weights:
        """On the log-odds, before calibration: one for each signal, and one for each other group of inputs."""
        effects = {group: -average for group, average in self.averages.items()}
        for name, value in inputs.items():
            group = name if name.startswith("signal.") else name.partition(".")[0]
            effects[group] = effects.get(group, 0.0) + self.success.get(name, 0.0) * value
        # All but the named issues may move the log-odds by 1 at most.
        circumstances = sum(effect for group, effect in effects.items() if not group.startswith("signal."))
        damping = math.tanh(circumstances) / circumstances if circumstances else 1
        return {group: effect * (1 if group.startswith("signal.") else damping) for group, effect in effects.items()}
