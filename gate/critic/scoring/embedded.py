"""The default back end: a small fitted model, run in pure Python."""

from gate.core.trajectory import Score
from gate.critic.scoring import rule_labels
from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.rubrics import LIKELY
from gate.critic.scoring.work import Piece


class EmbeddedCritic:
    def __init__(self, model: Assessor) -> None:
        self._model = model

    def judge(self, piece: Piece) -> Score:
        found = self._model.assess(piece.trajectory)
        rubrics = found.rubrics
        evidence = rule_labels.evidence_for(found.issues, rubrics)
        if reply := rule_labels.reply_to(piece):
            followed = rule_labels.from_reply(reply)
            rubrics |= followed
            evidence |= {name: (reply.number,) if value >= LIKELY else () for name, value in followed.items()}
        rounded = [reason._replace(effect=round(reason.effect, 3)) for reason in found.reasons]
        reasons = [reason for reason in rounded if reason.effect]
        return Score(
            round(found.score, 4),
            {name: round(probability, 4) for name, probability in rubrics.items()},
            found.issues,
            evidence,
            tuple(sorted(reasons, key=lambda reason: -abs(reason.effect))),
            threshold=self._model.threshold,
            caveat=found.caveat,
        )
