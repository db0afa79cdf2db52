"""From examples to a calibrated model, and to scores from fits that never saw the task that they score."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.critic.scoring import rule_labels
from gate.critic.scoring.embedded import final_score, makes_false_claim
from gate.critic.scoring.features import features_of
from gate.critic.scoring.model import Model, Weights, sigmoid
from gate.critic.scoring.work import Piece, pieces
from gate.critic.training.examples import Example
from gate.critic.training.metrics import threshold_for

try:
    from gate.critic.training.fitting import Labelled, calibrate, fit
except ImportError as error:
    raise CannotVerify("Fitting needs NumPy and SciPy.", "Install verify-gate with its extra `train`.") from error

FOLDS = 5
_FEWEST_OF_EACH = 10
# A piece is examined anew for each of its segments, so one endless session must not count hundreds of times.
_SEGMENTS_A_RUN = 20


class Trainer:
    def __init__(
        self, examples: Sequence[Example], start: Model | None, labeller: Callable[[Piece], Weights] | None = None
    ) -> None:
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
        by_chance = sorted({example.task for example in examples}, key=digest)
        self._folds = {task: position % FOLDS for position, task in enumerate(by_chance)}

    def train(self) -> tuple[Model, list[float]]:
        """The model, and each example's held-out score."""
        log_odds = self._held_out(self.examples, lambda _: True)
        slope, offset = calibrate(self.examples, log_odds)
        odds = [(e, sigmoid(offset + slope * value)) for e, value in zip(self.examples, log_odds, strict=True)]
        good = [probability for e, probability in odds if e.success and not makes_false_claim(e.features)]
        threshold = threshold_for(good, sum(bool(e.success) for e in self.examples) - len(good))
        scores = [round(final_score(probability, e.features, threshold), 4) for e, probability in odds]
        held_out = {example.digest: score for example, score in zip(self.examples, scores, strict=True)}
        model = fit(self.examples, self.segments, self._start)
        return replace(model, slope=slope, offset=offset, threshold=threshold, held_out=held_out), scores

    def leaving_sets_out(self, model: Model) -> list[float]:
        """Scores from fits that saw neither the run's set nor its task. `model` lends only its calibration."""
        scores = {}
        for name in sorted({example.set for example in self.examples}):
            members = [example for example in self.examples if example.set == name]
            for example, value in zip(members, self._held_out(members, name.__ne__), strict=True):
                probability = sigmoid(model.offset + model.slope * value)
                scores[id(example)] = final_score(probability, example.features, model.threshold)
        return [scores[id(example)] for example in self.examples]

    def _held_out(self, scored: Sequence[Example], may_see: Callable[[str], bool]) -> list[float]:
        models = {}
        for fold in {self._folds[example.task] for example in scored}:
            unseen = {example.task for example in scored if self._folds[example.task] == fold}
            examples = [example for example in self.examples if may_see(example.set) and example.task not in unseen]
            segments = [segment for segment in self.segments if may_see(segment.set) and segment.task not in unseen]
            if not examples:
                raise CannotVerify("No run is left to fit on once a set is left out.", "Add runs of other tasks.")
            models[fold] = fit(examples, segments, self._start)
        return [sum(models[self._folds[example.task]].effects(example.features).values()) for example in scored]


def _segments(example: Example, labeller: Callable[[Piece], Weights] | None) -> list[Labelled]:
    found = []
    for piece in pieces(example.trajectory, _SEGMENTS_A_RUN):
        is_last = piece.segment.steps[-1] is example.piece.segment.steps[-1]
        features = example.features if is_last else features_of(piece.trajectory)
        if labeller:
            labels = labeller(piece)
        else:
            reply = rule_labels.reply_to(piece)
            labels = rule_labels.from_signals(features.issues) | (rule_labels.from_reply(reply) if reply else {})
        found.append(Labelled(example.set, example.task, features, labels))
    return found
