"""Rubric labels by rule, which every segment can have for nothing. Their probabilities are set by judgement."""

import re
from collections.abc import Iterable

from gate.core.trajectory import Issue, Step
from gate.critic.scoring.catalogue import SIGNALS
from gate.critic.scoring.rubrics import SENTIMENT
from gate.critic.scoring.work import Piece, is_nudge

UNSEEN = 0.03
"""A rubric with no sign of it is unlikely, not impossible."""
_PHRASE_SEEN = 0.75
_REPLY_CHARACTERS = 600
_ANNOYED = (
    r"\b(?:ugh|wtf|frustrat\w+|annoy\w+|useless|terrible|seriously|how many times|I (?:already )?told you)\b|[?!]{3}"
)
_PHRASES = {
    SENTIMENT: _ANNOYED + r"|\b(?:wrong|broke|not what I|still (?:fails|broken|does ?n.t))",
    "direction_change": r"^(?:now|also|next)\b|\b(?:can you also|in addition|instead,? let|change of plan)",
    "vcs_update_requests": r"\b(?:commit|push|merge|rebase|pull request|open a PR|new branch)\b",
    "clarification_or_restatement": r"\b(?:I meant?|what I (?:want|asked)|to clarify|as I said|not what I)",
    "correction": r"^no\b|\b(?:wrong|incorrect|should be|you (?:forgot|missed)|still (?:fails|broken))",
    "progress_or_scope_concern": r"\b(?:too (?:slow|long|compl\w+|many|much|big|large)|over-?engineer|so long)",
    "frustration_or_complaint": _ANNOYED,
    "removal_or_reversion_request": r"\b(?:revert|undo|roll ?back|put it back|(?:remove|delete) (?:it|th(?:at|is)))\b",
}
# Only one of these holds, and a tie goes to the first.
_EXCLUSIVE = ("direction_change", "vcs_update_requests", "clarification_or_restatement", "correction")


def from_signals(issues: Iterable[Issue]) -> dict[str, float]:
    shown = {issue.name for issue in issues}
    labels = {name: UNSEEN for signal in SIGNALS for name in signal.rubrics}
    for signal in SIGNALS:
        for name, probability in signal.rubrics.items() if signal.name in shown else ():
            labels[name] = 1 - (1 - labels[name]) * (1 - probability)
    return labels


def evidence_for(issues: Iterable[Issue], rubrics: Iterable[str]) -> dict[str, tuple[int, ...]]:
    steps = {issue.name: issue.steps for issue in issues}
    return {
        name: tuple(sorted({n for signal in SIGNALS if name in signal.rubrics for n in steps.get(signal.name, ())}))
        for name in rubrics
    }


def reply_to(piece: Piece) -> Step | None:
    """The user's next message, unless it is a harness's nudge or the same request again."""
    reply = piece.reply
    if reply and not is_nudge(reply.text) and all(step.text != reply.text for step in piece.trajectory.steps):
        return reply
    return None


def from_reply(reply: Step) -> dict[str, float]:
    text = reply.text.strip()[:_REPLY_CHARACTERS]
    seen = {name for name, phrases in _PHRASES.items() if re.search(phrases, text, re.IGNORECASE)}
    seen -= set([name for name in _EXCLUSIVE if name in seen][1:])
    return {name: _PHRASE_SEEN if name in seen else UNSEEN for name in _PHRASES}
