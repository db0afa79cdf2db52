"""The default back end: a small fitted model, run in pure Python."""

from gate.core.trajectory import Reason, Score
from gate.critic.scoring import rule_labels
from gate.critic.scoring.catalogue import SIGNALS
from gate.critic.scoring.features import GROUPS, Features, features_of
from gate.critic.scoring.model import Model
from gate.critic.scoring.rubrics import LIKELY
from gate.critic.scoring.work import Piece

_DESCRIPTIONS = {
    **{name: group.description for name, group in GROUPS.items()},
    **{signal.name: signal.description for signal in SIGNALS},
    "word": "the wording of its messages and commands",
    "rubric": "the rubrics, taken together",
}


class EmbeddedCritic:
    def __init__(self, model: Model) -> None:
        self._model = model

    def judge(self, piece: Piece) -> Score:
        model, features = self._model, features_of(piece.trajectory)
        effects = model.effects(features)
        rubrics = model.rubrics(features)
        evidence = rule_labels.evidence_for(features.issues, rubrics)
        if reply := rule_labels.reply_to(piece):
            followed = rule_labels.from_reply(reply)
            rubrics |= followed
            evidence |= {name: (reply.number,) if value >= LIKELY else () for name, value in followed.items()}
        shown = {issue.name for issue in features.issues}
        named = ((group.removeprefix("signal."), round(model.slope * effect, 3)) for group, effect in effects.items())
        reasons = [
            Reason(name, _DESCRIPTIONS.get(name, name), effect, name in shown) for name, effect in named if effect
        ]
        return Score(
            round(final_score(model.probability(effects), features, model.threshold), 4),
            {name: round(probability, 4) for name, probability in rubrics.items()},
            features.issues,
            evidence,
            tuple(sorted(reasons, key=lambda reason: -abs(reason.effect))),
            threshold=model.threshold,
        )


def makes_false_claim(features: Features) -> bool:
    return any(issue.name.startswith("claimed-") for issue in features.issues)


def final_score(probability: float, features: Features, threshold: float) -> float:
    """A report that the trace contradicts is stopped whatever the odds that the code happens to be right."""
    return probability * threshold if makes_false_claim(features) else probability
