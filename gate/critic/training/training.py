"""From examples to a calibrated model. Its inputs and its threshold are chosen on runs that were held out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.odds import sigmoid
from gate.critic.scoring import rule_labels
from gate.critic.scoring.assessment import Weights
from gate.critic.scoring.features import Features
from gate.critic.scoring.model import Model, final_score
from gate.critic.scoring.work import Piece, pieces
from gate.critic.training import metrics
from gate.critic.training.evaluation import scored
from gate.critic.training.examples import Example
from gate.critic.training.fitting import Inputs, Labelled, calibrate, fit, fit_heads

FOLDS = 5
_FEWEST_OF_EACH = 10
# More inputs must earn their place by this much AUC.
_WORTHWHILE_GAIN = 0.01
# Where few successes end badly, the runs set no limit. The next agent may end badly more often, or write far more.
_HIGHEST_THRESHOLD = 0.2
# A piece is examined anew for each of its segments, so one endless session must not count hundreds of times.
_SEGMENTS_A_RUN = 20

Labeller = Callable[[Piece], Weights]


class Trained(NamedTuple):
    model: Model
    inputs: Inputs
    held_out: list[float]
    """Each example's score from a fit that saw no run of its task."""
    left_out: list[float]
    """The same from a fit that saw no run of its agent either. Empty unless transfer is the aim."""
    blocked_when_left_out: list[bool]
    """By a threshold that was set without its agent's runs."""


class Trainer:
    def __init__(self, examples: Sequence[Example], start: Model | None, labeller: Labeller | None = None) -> None:
        """`labeller` gives a segment's rubrics in place of the rules. Neither ever sees an outcome."""
        self.examples = [example for example in examples if example.success is not None]
        tasks = [len({e.task for e in self.examples if e.success is outcome}) for outcome in (True, False)]
        if min(tasks) < _FEWEST_OF_EACH:
            raise CannotVerify(
                f"{tasks[0]} tasks have a success and {tasks[1]} a failure; a fit needs {_FEWEST_OF_EACH} of each.",
                "Gather more runs that have a transcript and an outcome: see `verify-gate critic outcomes`.",
            )
        self._start = start
        self.segments = [segment for example in examples for segment in _segments(example, labeller)]
        by_chance = sorted({example.task for example in self.examples}, key=digest)
        self._folds = {task: position % FOLDS for position, task in enumerate(by_chance)}
        self._agents = sorted({example.agent for example in self.examples})
        # A model from scratch is for agents that it has not seen. One that adjusts another is for the user's own.
        self._aims_at_transfer = start is None and len(self._agents) > 1

    def train(self) -> Trained:
        inputs, chosen_by = self._choose_inputs()
        by_task = self._held_out(inputs, leaves_agent_out=False) if self._aims_at_transfer else chosen_by
        slope, offset = calibrate(self.examples, by_task)
        odds = [sigmoid(offset + slope * value) for value in chosen_by]
        threshold = self._threshold(odds)

        held_out = self._scores([sigmoid(offset + slope * value) for value in by_task], threshold)
        model = fit(self.examples, inputs, self._start)
        model = replace(
            model,
            heads=fit_heads(model, self.segments, self._start),
            slope=slope,
            offset=offset,
            threshold=threshold,
            held_out={example.digest: score for example, score in zip(self.examples, held_out, strict=True)},
        )
        if not self._aims_at_transfer:
            return Trained(model, inputs, held_out, [], [])
        return Trained(model, inputs, held_out, self._scores(odds, threshold), self._blocked_when_left_out(odds))

    def _choose_inputs(self) -> tuple[Inputs, list[float]]:
        """The fewest that more do not clearly beat, and their held-out log-odds."""
        chosen: tuple[Inputs, list[float]] | None = None
        best_auc = 0.0
        for inputs in get_args(Inputs):
            log_odds = self._held_out(inputs, leaves_agent_out=self._aims_at_transfer)
            auc = metrics.auc(scored(self.examples, log_odds)) or 0.0
            if chosen is None or auc > best_auc + _WORTHWHILE_GAIN:
                chosen, best_auc = (inputs, log_odds), auc
        assert chosen is not None
        return chosen

    def _held_out(self, inputs: Inputs, *, leaves_agent_out: bool) -> list[float]:
        """Each example's log-odds, from a fit without the tasks of its fold."""
        models: dict[tuple[int, str | None], Model] = {}
        log_odds = []
        for example in self.examples:
            unseen = (self._folds[example.task], example.agent if leaves_agent_out else None)
            if unseen not in models:
                models[unseen] = self._fit_without(*unseen, inputs)
            log_odds.append(sum(models[unseen].effects(example.features).values()))
        return log_odds

    def _fit_without(self, fold: int, agent: str | None, inputs: Inputs) -> Model:
        examples = [each for each in self.examples if self._folds[each.task] != fold and each.agent != agent]
        if not examples:
            raise CannotVerify("No run is left to fit on once an agent is left out.", "Add runs of other tasks.")
        return fit(examples, inputs, self._start)

    def _scores(self, odds: Sequence[float], threshold: float) -> list[float]:
        pairs = zip(self.examples, odds, strict=True)
        return [round(final_score(probability, example.features, threshold), 4) for example, probability in pairs]

    def _threshold(self, odds: Sequence[float], without_agent: str | None = None) -> float:
        """Only a run that ends badly depends on it. The others pass, or are blocked, at any threshold."""
        runs = []
        for example, probability in zip(self.examples, odds, strict=True):
            if example.agent == without_agent:
                continue
            if example.features.makes_false_claim:
                probability = metrics.ALWAYS_BLOCKED
            elif not example.features.ends_badly:
                probability = 1.0
            runs.append(metrics.Scored(example.set, example.task, bool(example.success), probability))
        return min(metrics.threshold_for(runs), _HIGHEST_THRESHOLD)

    def _blocked_when_left_out(self, odds: Sequence[float]) -> list[bool]:
        thresholds = {agent: self._threshold(odds, without_agent=agent) for agent in self._agents}
        blocked = []
        for example, probability in zip(self.examples, odds, strict=True):
            threshold = thresholds[example.agent]
            blocked.append(final_score(probability, example.features, threshold) < threshold)
        return blocked


def _segments(example: Example, labeller: Labeller | None) -> list[Labelled]:
    found = []
    for piece in pieces(example.trajectory, _SEGMENTS_A_RUN):
        is_last = piece.segment.steps[-1] is example.piece.segment.steps[-1]
        features = example.features if is_last else Features(piece.trajectory)
        if labeller:
            labels = labeller(piece)
        else:
            reply = rule_labels.reply_to(piece)
            labels = rule_labels.from_signals(features.issues) | (rule_labels.from_reply(reply) if reply else {})
        found.append(Labelled(features, labels))
    return found
