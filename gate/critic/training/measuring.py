"""Scoring runs with known outcomes, fairly, to measure a critic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.embedded import EmbeddedCritic
from gate.critic.training.examples import Example

Warn = Callable[[str], None]


class Scores(NamedTuple):
    values: list[float]
    """One for each example that has an outcome."""
    threshold: float
    left_out: Sequence[float] = ()
    """The same, from fits that never saw the example's agent."""
    blocked_when_left_out: Sequence[bool] = ()


def cross_validated(examples: Sequence[Example]) -> Scores:
    """Fits the embedded model anew. Examples with no outcome still teach it the rubrics."""
    from gate.critic.training.training import Trainer  # It needs NumPy and SciPy, and the others here do not.

    trained = Trainer(examples, None).train()
    return Scores(trained.held_out, trained.model.threshold, trained.left_out, trained.blocked_when_left_out)


def scored_by_model(model: Assessor, examples: Sequence[Example], warn: Warn) -> Scores:
    """A model flatters itself on the runs that it was fitted on, so those take their held-out scores."""
    seen = sum(example.digest in model.held_out for example in examples)
    if seen:
        warn(f"The current model was fitted on {seen} of these runs, so their held-out scores are used.")
    critic = EmbeddedCritic(model)
    values = []
    for example in examples:
        if example.digest in model.held_out:
            values.append(model.held_out[example.digest])
        else:
            values.append(critic.judge(example.piece).value)
    return Scores(values, model.threshold)


def scored_remotely(scorer: Scorer, examples: Sequence[Example], warn: Warn) -> Scores:
    judged = [scorer.judge(example.piece) for example in examples]
    for notice in {score.notice for score in judged if score.notice}:
        warn(notice)
    return Scores([score.value for score in judged], judged[0].threshold)
