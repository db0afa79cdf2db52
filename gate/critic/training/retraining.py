"""Fitting a new model, and writing it unless the current one is better."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import CriticPolicy
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.model import Model, read_model, shipped_model
from gate.critic.training import metrics
from gate.critic.training.evaluation import scored
from gate.critic.training.examples import Example
from gate.critic.training.label_cache import CachedLabeller
from gate.critic.training.measuring import Warn, scored_by_model
from gate.critic.training.metrics import Estimate
from gate.system.files import write_atomically


@dataclass(frozen=True)
class TrainingRequest:
    examples: Sequence[Example]
    output: Path
    policy: CriticPolicy
    """With a back end other than the embedded one, that labels the rubrics."""
    model_in_use: Callable[[], Model]
    from_scratch: bool
    replaces_a_better_model: bool
    credits: Sequence[str]


@dataclass(frozen=True)
class Training:
    runs: int
    segments: int
    rubrics: str
    """Who labelled them."""
    credits: list[str]
    auc: Estimate
    current_auc: Estimate | None
    threshold: float
    regression: dict[str, Estimate | None]
    """For each rubric, how it changes the chance of success."""
    output: Path
    is_written: bool


def retrain(request: TrainingRequest, warn: Warn) -> Training:
    from gate.critic.training.training import Trainer  # It needs NumPy and SciPy.

    labeller, labelled_by = _labeller(request)
    start = None if request.from_scratch else shipped_model()
    trainer = Trainer(request.examples, start, labeller)
    model, scores = trainer.train()
    examples = trainer.examples
    auc = metrics.auc_estimate(scored(examples, scores))
    if auc is None:
        raise CannotVerify("No set has both successes and failures.", "Merge the sets, or add runs.")
    current_auc = None if request.replaces_a_better_model else _current_auc(request, examples, warn)
    training = Training(
        runs=len(examples),
        segments=len(trainer.segments),
        rubrics=labelled_by,
        credits=list(request.credits),
        auc=auc,
        current_auc=current_auc,
        threshold=model.threshold,
        regression=_regression(model, examples),
        output=request.output,
        is_written=current_auc is None or auc.value >= current_auc.value,
    )
    if training.is_written:
        _write(model, training)
    return training


def _labeller(request: TrainingRequest) -> tuple[CachedLabeller | None, str]:
    policy, output = request.policy, request.output
    if policy.backend == "embedded":
        return None, "rule-labelled"
    # With a fallback, the embedded model's answers would pass for the language model's.
    scorer = Scorer(replace(policy, fallback=None), request.model_in_use)
    labeller = CachedLabeller(scorer, str(policy.model), output.with_name(f"{output.stem}-labels.jsonl"))
    return labeller, f"model-labelled, by {policy.model or 'the hosted critic'}"


def _current_auc(request: TrainingRequest, examples: Sequence[Example], warn: Warn) -> Estimate | None:
    current = read_model(request.output) if request.output.exists() else request.model_in_use()
    return metrics.auc_estimate(scored(examples, scored_by_model(current, examples, warn).values))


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
        "auc": [round(end, 3) for end in training.auc],
    }
    write_atomically(training.output, replace(model, about=about).to_bytes())
