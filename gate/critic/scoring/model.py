"""The embedded model as plain data, and its arithmetic. Its effects add up, so every score can be taken apart."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.critic.scoring.features import Features

VERSION = 1
"""Raised whenever a feature changes its meaning, since a model fits only the features that it was trained on."""
BIAS = "bias"
SHIPPED = Path(__file__).with_name("model.json")
# How far from the average a number may count, so that one odd run cannot leave the range that was fitted.
_FURTHEST = 2.5

Weights = dict[str, float]


@dataclass(frozen=True)
class Model:
    scales: dict[str, list[float]]
    """Each number's mean and spread."""
    rarity: Weights
    """Each known word's inverse document frequency."""
    heads: dict[str, Weights]
    """One logistic regression for each rubric."""
    success: Weights = field(default_factory=dict)
    """Over the numbers, the signals, the words and the heads' answers."""
    averages: Weights = field(default_factory=dict)
    """What each group of inputs adds to the log-odds of an average run."""
    slope: float = 1.0
    offset: float = 0.0
    """With `slope`, the calibration."""
    threshold: float = 0.0
    held_out: Weights = field(default_factory=dict)
    """For each training run, by digest, its score from a fit that saw no run of its task."""
    about: dict[str, Any] = field(default_factory=dict)

    def shared_inputs(self, features: Features) -> Weights:
        inputs = {f"signal.{issue.name}": 1.0 for issue in features.issues}
        for name, (mean, spread) in self.scales.items():
            inputs[name] = max(-_FURTHEST, min(_FURTHEST, (features.numbers.get(name, mean) - mean) / spread))
        return inputs

    def rubrics(self, features: Features) -> Weights:
        inputs = self.shared_inputs(features) | {BIAS: 1.0}
        return {
            rubric: sigmoid(sum(weight * inputs.get(name, 0.0) for name, weight in head.items()))
            for rubric, head in self.heads.items()
        }

    def success_inputs(self, features: Features) -> Weights:
        words = {word: count * self.rarity[word] for word, count in features.words.items() if word in self.rarity}
        squares = defaultdict[str, float](float)
        for word, value in words.items():
            squares[word[0]] += value * value
        inputs = self.shared_inputs(features)
        inputs |= {f"rubric.{name}": probability for name, probability in self.rubrics(features).items()}
        # The constant keeps a few words from counting as much as a whole session's.
        return inputs | {f"word.{word}": value / math.sqrt(squares[word[0]] + 100) for word, value in words.items()}

    def effects(self, features: Features) -> Weights:
        """On the log-odds, before calibration: one for each signal, and one for each other group of inputs."""
        effects = self.raw_effects(features)
        # Some agents are simply thorough, or terse. All but the named issues may move the log-odds by 1 at most.
        circumstances = sum(effect for group, effect in effects.items() if not group.startswith("signal."))
        damping = math.tanh(circumstances) / circumstances if circumstances else 1
        return {group: effect * (1 if group.startswith("signal.") else damping) for group, effect in effects.items()}

    def raw_effects(self, features: Features) -> Weights:
        effects = {group: -average for group, average in self.averages.items()}
        for name, value in self.success_inputs(features).items():
            group = name if name.startswith("signal.") else name.partition(".")[0]
            effects[group] = effects.get(group, 0.0) + self.success.get(name, 0.0) * value
        return effects

    def probability(self, effects: Mapping[str, float]) -> float:
        return sigmoid(self.offset + self.slope * sum(effects.values()))

    def to_bytes(self) -> bytes:
        data = {
            "version": VERSION,
            "scales": self.scales,
            "rarity": self.rarity,
            "heads": self.heads,
            "success": self.success,
            "averages": self.averages,
            "slope": self.slope,
            "offset": self.offset,
            "threshold": self.threshold,
            "held_out": self.held_out,
            "about": self.about,
        }
        return (json.dumps(data, indent=0, sort_keys=True) + "\n").encode()


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def parse_model(content: bytes, name: str) -> Model:
    retrain = "Fit it again with `verify-gate critic train`, or stop using it."
    try:
        data = load_json(content)
        if (version := data.pop("version")) != VERSION:
            raise CannotVerify(f"The model {name} has version {version}, and this gate reads {VERSION}.", retrain)
        # Not through msgspec: a run with a transcript reads the model even when its tree is already verified.
        model = Model(**data)
        tables = (model.rarity, model.success, model.averages, model.held_out, *model.heads.values())
        numbers = [value for table in tables for value in table.values()] + [model.slope, model.offset]
        numbers += [mean / spread for mean, spread in model.scales.values()]
        if not all(map(math.isfinite, numbers)) or not 0 <= model.threshold <= 1 or not model.success:
            raise ValueError("a number is out of range")
    except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError) as error:
        raise CannotVerify(f"{name} is not a critic's model: {error}.", retrain) from error
    return model


def read_model(path: Path) -> Model:
    try:
        return parse_model(path.read_bytes(), str(path))
    except OSError as error:
        raise CannotVerify(f"The model {path} cannot be read: {error.strerror}.", "Check its path.") from error


@cache
def shipped_model() -> Model:
    return read_model(SHIPPED)


def trained_path(state_dir: Path) -> Path:
    """Where `critic train` leaves a clone's own model."""
    return state_dir / "critic" / "model.json"


def clone_model(state_dir: Path | None) -> Model:
    return read_model(trained_path(state_dir)) if state_dir and trained_path(state_dir).exists() else shipped_model()
