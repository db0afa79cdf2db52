"""What the words around an example say of it."""

import re
from typing import Literal

from gate.core.regex import regex

Stance = Literal["wrong", "wanted", "fine", "shown"]
"""`fine` is right as it is. `shown` is with no opinion: only a run on the base tells whether it is old or new."""

_NOT = r"(?:\bnot|n't|\bnever|\bno longer|\bcannot)"
_WRONG = regex(
    rf"(?i){_NOT} (?:\w+ )?(?:work|correct|right|expect|ok|fine|what|be\b|raise|throw|crash|fail|return|give)"
    rf"|{_NOT} (?:\w+ ){{0,4}}(?:properly|correctly|as expected)"
    r"|\b(?:wrong(?:ly)?|incorrect(?:ly)?|bug(?:gy)?|bad|broken|breaks?|unexpected(?:ly)?|invalid result|odd|strange"
    r"|weird|nonsense|inconsisten\w+|fail(?:s|ed|ing|ure)?|crash\w*|mistaken?|erroneous\w*|actual|observed|regression)\b"
)
_WANTED = regex(
    r"(?i)(?<!\bas )(?<!\bis )\bexpect(?:ed|ing|s)?\b|\b(?:should|ought|must|desired?|supposed to|ideally|wanted|want"
    r"|would (?:like|be|prefer)|'d like|could|propos\w+|after (?:the|this) (?:fix|change))\b"
)
_ORDERS_A_FEATURE = regex(
    r"(?i)\W{0,8}(?:please |feat\S{0,40} )?(?:add|implement|support|make|allow|introduce|accept|expose)\b"
)
_FINE = regex(
    r"(?i)\b(?:works?|worked|working|fine|ok|okay|correct(?:ly)?|rightly|sensible|properly|as before"
    r"|as (?:\w+ ){0,2}expect(?:ed)?|(?:is|are|'s) (?:expected|right|good|intended)"
    r"|keeps?|stays?|remains?|unchanged|on purpose|by design|(?:we|I) use it|for (?:context|reference))\b"
)
_STAYS = regex(
    r"(?i)\b(?:(?:should|must|to|will) (?:still|stay|remain|keep|continue)|keep|unchanged|as before|already|on purpose"
    r"|afterwards too"
    r"|by design|out of scope|known limitation|separate (?:issue|change|bug)|follow-up|leave)\b"
    r"|(?:not|n't) (?:be )?(?:change|touch|fix|address)|^\W{0,8}still\b|\bstill (?:\w+s)\b.{0,80}\bas\b"
)
_COMPLAINS = regex(
    rf"(?i){_NOT}\b|\b(?:should|instead|expected|but|however|fix|errors?|exception|issue|problem|missing|raises|throws)\b"
    r"|\b(?:currently|at the moment|right now|unable|why|how (?:do|can))\b"
)
_FAILS = regex(r"(?i)\b(?:crash\w*|fail\w*|errors?|exception|raises?|throws?|blows up|hangs?)\b|n't work|not work")
_ASKS_FOR_ERROR = regex(
    r"(?i)\b(?:should|must|ought to|to|please|better|expect\w*|or|and)\b(?! not| never| no )[^.\n]{0,40}"
    r"\b(?:raise[d ]|throw|reject|refuse|fail\b|an? (?:\w+ ){0,2}(?:error|exception))"
    r"|(?:^|[.:] )(?:raise|throw|reject|refuse|forbid|disallow|validate|remove|rename|drop|deprecate)\b"
    r"|(?:not|n't) (?:be )?(?:allow|accept|raise an|raise any)|\bsilently\b"
    r"|\b(?:unhelpful|confusing|cryptic|misleading|better|clear(?:er)?|helpful) (?:error|exception)"
)
# The change that such a task asks for leaves what its examples give as it is.
_ONLY_DESCRIBES = regex(
    r"(?i)\W{0,8}(?:please )?(?:(?:docs?|tests?|chore|style|perf|ci|build|refactor)(?:\([^)\n]{0,40}\))?:"
    r"|(?:document|explain|describe|mention|annotate|rename|move|speed up|optimi[sz]e|profile|benchmark|log)\b"
    r"|(?:rewrite|simplify|extract|inline)\b(?![^\n]{0,200}\b(?:so that|fix|bug|wrong))"
    r"|(?:add|write|update|improve|fix|correct) (?:[\w'-]+ ){0,3}"
    r"(?:tests?|docs?|docstrings?|documentation|comments?|readme|type hints|typos?|logging|annotations)\b(?! fail))"
    r"|[^\n]{0,120}\b(?:is (?:\w+ )?slow|too slow|faster|performance)\b"
)
_IS_ABOUT_DOCS = regex(
    r"(?i)\A[^\n]{0,120}\b(?:docs?|docstrings?|documentation|readme|type ?check\w*|typings?|type hints?|mypy|pyright)\b"
    r"|\b(?:docs?|docstring|documentation|readme|comment) (?:should|must|needs?|could)\b"
    r"|\b(?:be|better) (?:documented|annotated)\b"
)
_IS_PARTIAL = regex(
    r"(?i)\b(?:later|separate|another|future|next) (?:PR|pull request|change|commit|patch)\b"
    r"|\b(?:follow-?up|only the (?:first|second|last)|part \d of|partial fix|partly fixes|partially fixes|first step)\b"
    r"|\b(?:eventually|this (?:PR|change|commit|patch) only|the (?:issue|report|ticket) (?:suggest|propos|ask)\w*)\b"
)
# The result of such an example can be right all along.
_IS_ABOUT_A_SIDE_EFFECT = regex(
    r"(?i)\b(?:mutates|mutating|in[- ]place|side[- ]effects?|leaks?)\b|\bbut (?:it )?also\b"
    r"|\b(?:modifies|alters|changes|reorders) (?:the |my |its )?(?:caller|input|argument|original)"
)
_SENTENCE_END = regex(r"(?<=[.!?])\s+(?=[A-Z`*(])|\n\s*\n|\n(?=\s{0,8}(?:[-*#]|\d+\.))")


def stance_of(words: str) -> Stance:
    """Where they say several things, the last one counts: "That works, but this fails:"."""
    if _STAYS.search(words):
        return "fine"
    last_clause = re.split(r"(?i)\b(?:but|however|whereas|while|instead(?! of))\b", words)[-1]
    if _WRONG.search(last_clause):
        return "wrong"
    if _WANTED.search(last_clause) or _ORDERS_A_FEATURE.match(last_clause):
        return "wanted"
    if _FINE.search(last_clause):
        return "fine"
    return "shown"


def sentences(prose: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(prose) if sentence.strip()]


def must_stay(words: str) -> bool:
    return bool(_STAYS.search(words))


def complains(prose: str) -> bool:
    return bool(_WRONG.search(prose) or _COMPLAINS.search(prose) or _WANTED.search(prose))


def is_titled_as_a_bug(prose: str) -> bool:
    title = "".join(sentences(prose.strip().partition("\n")[0])[:1])
    return bool(_WRONG.search(title)) and not orders_a_feature(title)


def orders_a_feature(prose: str) -> bool:
    return bool(_ORDERS_A_FEATURE.match(prose.strip()))


def tells_of_failure(prose: str) -> bool:
    return bool(_FAILS.search(prose))


def asks_for_error(prose: str) -> bool:
    return bool(_ASKS_FOR_ERROR.search(prose))


def may_leave_example(prose: str) -> bool:
    """The task may be met by words or types alone, or says that the change does not do all that is asked."""
    return bool(_IS_ABOUT_DOCS.search(prose.strip()) or _IS_PARTIAL.search(prose))


def is_about_a_side_effect(prose: str) -> bool:
    return bool(_IS_ABOUT_A_SIDE_EFFECT.search(prose))


def only_describes(prose: str) -> bool:
    return bool(_ONLY_DESCRIBES.match(prose.strip()))
