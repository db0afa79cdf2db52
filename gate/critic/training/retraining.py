"""Fitting a new model, and writing it only if it is better than what the user would have without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import CriticPolicy
from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.model import Model
from gate.critic.scoring.model_files import read_model, shipped_model, to_bytes
from gate.critic.training import metrics
from gate.critic.training.evaluation import scored, shortest_first
from gate.critic.training.examples import Example
from gate.critic.training.label_cache import CachedLabeller
from gate.critic.training.measuring import Warn, scored_by_model
from gate.critic.training.metrics import Estimate, Scored
from gate.system.files import write_atomically


@dataclass(frozen=True)
class TrainingRequest:
    examples: Sequence[Example]
    output: Path
    policy: CriticPolicy
    """With a back end other than the embedded one, that labels the rubrics."""
    model_in_use: Callable[[], Assessor]
    from_scratch: bool
    is_forced: bool
    credits: Sequence[str]


@dataclass(frozen=True)
class Training:
    runs: int
    segments: int
    rubrics: str
    """Who labelled them."""
    credits: list[str]
    inputs: str
    auc: Estimate
    shortest_auc: Estimate | None
    shipped_auc: Estimate | None
    current_auc: Estimate | None
    threshold: float
    regression: dict[str, Estimate | None]
    """For each rubric, how it changes the chance of success."""
    output: Path
    refusal: str | None
    """Why the model was not written."""

    @property
    def is_written(self) -> bool:
        return self.refusal is None


def retrain(request: TrainingRequest, warn: Warn) -> Training:
    from gate.critic.training.training import Trainer  # It needs NumPy and SciPy.

    labeller, labelled_by = _labeller(request)
    start = None if request.from_scratch else shipped_model()
    trainer = Trainer(request.examples, start, labeller)
    trained = trainer.train()
    examples = trainer.examples
    runs = scored(examples, trained.held_out)
    auc = metrics.auc_estimate(runs)
    if auc is None:
        raise CannotVerify("No set has both successes and failures.", "Merge the sets, or add runs.")

    shortest = shortest_first(examples)
    # A forced fit reads no other model, so it can replace one that is damaged.
    shipped, current = ([], []) if request.is_forced else _rivals(request, examples, warn)
    training = Training(
        runs=len(examples),
        segments=len(trainer.segments),
        rubrics=labelled_by,
        credits=list(request.credits),
        inputs=trained.inputs,
        auc=auc,
        shortest_auc=metrics.auc_estimate(shortest),
        shipped_auc=metrics.auc_estimate(shipped),
        current_auc=metrics.auc_estimate(current),
        threshold=trained.model.threshold,
        regression=_regression(trained.model, examples),
        output=request.output,
        refusal=None if request.is_forced else _refusal(runs, shortest, shipped, current),
    )
    if training.is_written:
        _write(trained.model, training)
    return training


def _labeller(request: TrainingRequest) -> tuple[CachedLabeller | None, str]:
    policy, output = request.policy, request.output
    if policy.backend == "embedded":
        return None, "rule-labelled"
    # With a fallback, the embedded model's answers would pass for the language model's.
    scorer = Scorer(replace(policy, fallback=None), request.model_in_use)
    labeller = CachedLabeller(scorer, str(policy.model), output.with_name(f"{output.stem}-labels.jsonl"))
    return labeller, f"model-labelled, by {policy.model or 'the hosted critic'}"


def _rivals(request: TrainingRequest, examples: Sequence[Example], warn: Warn) -> tuple[list[Scored], list[Scored]]:
    """The scores of the shipped model, and of the one that would be replaced."""
    model = read_model(request.output) if request.output.exists() else request.model_in_use()
    current = scored(examples, scored_by_model(model, examples, warn).values)
    if model is shipped_model():
        return current, current
    return scored(examples, scored_by_model(shipped_model(), examples, warn).values), current


def _refusal(runs: list[Scored], shortest: list[Scored], shipped: list[Scored], current: list[Scored]) -> str | None:
    """On few runs, a useless fit often comes out a little ahead. So the gain's whole interval must be above zero."""
    for name, rival in (("length alone", shortest), ("the shipped model", shipped)):
        gain = metrics.auc_gain(runs, rival)
        if gain is None or gain.low <= 0:
            return f"The new model does not clearly beat {name} on held-out tasks: its gain in AUC is {gain}."
    if (metrics.auc(runs) or 0) < (metrics.auc(current) or 0):
        return "The current model is better."
    return None


def _regression(model: Model, examples: Sequence[Example]) -> dict[str, Estimate | None]:
    answers = [model.rubrics(example.features) for example in examples]
    slopes = {}
    for rubric in model.heads:
        probabilities = [answer[rubric] for answer in answers]
        slopes[rubric] = metrics.regression(scored(examples, probabilities))
    return slopes


def _write(model: Model, training: Training) -> None:
    about = {
        "runs": training.runs,
        "segments": training.segments,
        "rubrics": training.rubrics,
        "credits": training.credits,
        "inputs": training.inputs,
        "auc": [round(end, 3) for end in training.auc],
    }
    write_atomically(training.output, to_bytes(replace(model, about=about)))
