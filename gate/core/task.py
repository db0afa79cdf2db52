"""What the author of a change was asked to do."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gate.core.regex import regex

Intent = Literal["refactor", "fix", "feature"]
INTENTS: tuple[Intent, ...] = ("refactor", "fix", "feature")
# The start of a task says what is asked. What follows in a longer one is logs and code.
LONGEST_TASK = 20_000

# A conventional commit's prefix. One with `!` announces a change of behaviour, and so gives no intent.
_PREFIX = regex(r"(?i)\s*(refactor|fix|feat)(?:\([^)\n]*\))?(!?): ")
_PREFIXES: dict[str, Intent] = {"refactor": "refactor", "fix": "fix", "feat": "feature"}

_BEHAVIOUR = r"(?:behaviou?rs?|outputs?|results?|functionality|semantics)"
_KEEPS_BEHAVIOUR = regex(
    rf"(?i)(?:\bwithout|\bnot|n't|\bnever) (?:any )?(?:chang|alter|affect)\w* (?:[\w']+ ){{0,3}}{_BEHAVIOUR}"
    rf"|\bno (?:\w+ )?(?:functional|behaviou?r(?:al)?) changes?|\bno changes? (?:in|to|of) (?:\w+ ){{0,2}}{_BEHAVIOUR}"
    rf"|\b{_BEHAVIOUR} (?:\w+ ){{0,5}}(?:the same|identical|unchanged|not change|as (?:it|they) (?:is|are))"
    rf"|\b(?:same|identical|preserv\w+|keep\w*) (?:[\w']+ ){{0,2}}behaviou?r|\bbehaviou?r-preserving"
)
_REFACTOR = regex(
    r"(?i)\b(?:refactor(?:ing)?|restructure|reorgani[sz]e|de-?duplicate|tidy)\b"
    r"|^\W{0,12}(?:inline|speed up|optimi[sz]e)\b"
)
# These may be about the code or about what it does, so they count only beside a word that something stays.
_REWORK = regex(
    r"(?i)^\W{0,12}(?:please )?(?:simplify|clean|extract|rewrite|rework|split|move|merge|replace|convert|pull|rename)\b"
)
_STAYS = regex(r"(?i)\b(?:stays?|remains?) (?:exactly )?(?:the same|unchanged|identical|as)\b|(?:not|n't) change\b")
# A verb counts where it gives an order: at the start of a sentence or a list's item, or after "and".
_ORDER = r"(?im)(?:^[ \t*#\d.)-]{0,12}|[.;:!?,] |\b(?:and|also|then|please|can you|could you|need to|want to) )"
_FIX = regex(rf"{_ORDER}(?:fix|repair|mend|correct|resolve)\b")
_FEATURE = regex(rf"{_ORDER}(?:add|implement|support|allow|introduce|change|raise|increase|lower|stop|reject)\b")


class Task(NamedTuple):
    text: str = ""
    intent: Intent | None = None
    is_trusted: bool = False
    """It comes from whoever gave the task. The author's own description of the change can lift no block."""
    earlier_edits: frozenset[str] = frozenset()
    """The files that had already been edited when it was given. It does not answer for those."""


def intent_of_task(text: str) -> Intent | None:
    """None unless the text is plain, and asks for one kind of thing."""
    if prefix := _PREFIX.match(text):
        return None if prefix[2] else _PREFIXES[prefix[1].lower()]
    if _FIX.search(text):
        return "fix"
    if _FEATURE.search(text):
        return "feature"
    first_sentence = re.split(r"[.!?]\s|\n", text.strip(), maxsplit=1)[0]
    is_rework = _REWORK.match(first_sentence) and _STAYS.search(text)
    return "refactor" if is_rework or _REFACTOR.search(first_sentence) or _KEEPS_BEHAVIOUR.search(text) else None


def intent_of_commits(subjects: Sequence[str]) -> Intent | None:
    """None unless they all have the same prefix."""
    intents = {intent_of_task(subject) if _PREFIX.match(subject) else None for subject in subjects}
    return intents.pop() if len(intents) == 1 else None
