"""Finds calls in a sentence, and what it says that they give: "`total([])` raises IndexError, should be 0"."""

from collections.abc import Iterator
from typing import NamedTuple

from gate.checks.behaviour.task.stances import Stance, must_stay, stance_of
from gate.core.regex import regex

_TOKEN = regex(
    r"(?P<quoted>```[^`\n]{1,500}```|``[^`\n]{1,500}``|`[^`\n]{1,500}`)"
    r"|(?<![\w.$])(?P<call>(?:new )?[A-Za-z_$][\w.$]{0,80}\()"
    r"|(?<![\w.])(?P<error>(?:[A-Z]\w{0,60})?[a-z](?:Error|Exception))\b"
    r"|(?<![\w.])(?P<literal>-?\d{1,30}(?:\.\d{1,30})?(?!\w|\.\d)|(?:True|False|None|true|false|null|undefined|NaN)\b"
    r"""|"[^"\n]{0,200}"|'[^'\n]{0,200}'(?!\w))"""
    r"|(?<!\S)(?P<bracket>[\[{])"
)
_ERROR = regex(r"(?:\w+\.)*((?:[A-Z]\w*)?(?:Error|Exception))(?:[:(] ?(.*))?$")
# The words just before a value, by which it is some call's result.
_GIVES = regex(
    r"(?i)(?:\b(?:return(?:s|ed|ing)?|giv(?:es?|ing)|gave|yield(?:s|ed)?|produc(?:es?|ed|ing)|print(?:s|ed)?|outputs?"
    r"|rais(?:es?|ed|ing)|throws?|threw|(?:fail|crash|die|reject)\w* with|results? in"
    r"|(?:evaluate|simplifie|resolve|simplify)s? to|be|is|was|equals?|gets?|got"
    r"|expect(?:ed|s)?|actual(?:ly)?|result|want(?:ed)?|instead of|rather than|not|now|currently)"
    r"|=>|->|→|⇒|==)[\s:*]{0,6}(?:(?:just|simply|still|now|only|always|exactly|an?|the (?:value|string|number)) ){0,2}$"
)
_CONTRAST = regex(r"(?i)(?:\binstead of|\brather than|(?:,|\band|\bbut) not)\s{0,3}(?:\w+ing )?(?:an? )?$")
_DENIED = regex(r"(?i)(?:\bnot|n't|\bnever|\bno longer|\bwithout) (?:\w+ ){1,3}$")
_UNABLE = regex(r"(?i)\b(?:can ?not|can't|unable to|no way to) \w+ $")
_WISHED = regex(
    r"(?i)\b(?:should|must|ought|shall|needs? to|ha(?:s|ve) to|supposed to|expect\w*|want\w*|would|could|desired"
    r"|(?:correct|right) (?:answer|result|output|value))\b"
)
# A bare verb gives an order: "Make `total([])` return 0."
_BARE_VERB = regex(r"(?i)\b(?:return|raise|throw|give|yield) (?:an? )?$")
# It is no order after a subject: "These two lines give a SyntaxError."
_LEADS_TO_ORDER = regex(r"(?i)(?:^\W{0,8}|[,;:] |\b(?:to|please|instead|then|just) |\b(?:make|let|have)\b.{0,80})$")
_AS_EXPECTED = regex(r"(?i)\bas (?:\w+ ){0,2}expected|\bas it should")
_HEDGED = regex(
    r"(?i)\b(?:could|might|maybe|perhaps|probably|ideally|possibly|or|either|like|e\.g|if|when|unless|once|with the)\b"
)
_ENDS_CLAUSE = regex(r"(?i)\s*(?:$|[.,;:!?)(|*—\n]|- |(?:and|but|instead|rather|not|as|which|because|since|now|too)\b)")
_LONGEST_CALL = 300
_MOST_UNCLOSED = 10
_LONGEST_SENTENCE = 1500
_CONTEXT = 160


class Claim(NamedTuple):
    """What a task says that some code gives."""

    stance: Stance
    text: str
    """The output, or the error's message."""
    error: str = ""
    """The error's name, if it is one."""
    is_firm: bool = True
    """The task does not hedge it, and it is clear which code it is about."""


class Mention(NamedTuple):
    code: str
    """Empty where the sentence speaks of the code before it."""
    claims: list[Claim]


class _Token(NamedTuple):
    kind: str
    text: str
    before: str
    after: str


def read_mentions(sentence: str) -> list[Mention]:
    """The first is always the one with no code of its own."""
    mentions = [Mention("", [])]
    sentence, lead = sentence[:_LONGEST_SENTENCE], ""
    for token in _tokens(sentence):
        claims = mentions[-1].claims
        if _is_value(token, has_subject=bool(mentions[-1].code)):
            claims.append(_claim(token, claims[-1] if claims else None, lead, sentence))
        elif token.kind in ("quoted", "call"):
            mentions.append(Mention(token.text, []))
            lead = token.before
    return mentions


def _tokens(sentence: str) -> Iterator[_Token]:
    at = last_end = unclosed = 0
    while (found := _TOKEN.search(sentence, at)) and unclosed < _MOST_UNCLOSED:
        kind, end = str(found.lastgroup), found.end()
        if kind in ("call", "bracket"):
            end = _closing(sentence, found.end() - 1)
        if not end:
            at = found.end()
            unclosed += 1
            continue
        text = sentence[found.start() : end]
        before = sentence[max(last_end, found.start() - _CONTEXT) : found.start()]
        token = _Token(kind, text.strip("`").strip(), before, sentence[end : end + _CONTEXT])
        at = end
        # A number or an error's name in passing is only a word.
        if kind in ("quoted", "call") or _GIVES.search(before):
            last_end = end
            yield token


def _closing(sentence: str, opening: int) -> int:
    """Where the call or the bracket ends, with what is chained to it. 0 if it does not."""
    depth, quote = 0, ""
    for at in range(opening, min(opening + _LONGEST_CALL, len(sentence))):
        character = sentence[at]
        if quote or character in "'\"":
            quote = "" if character == quote else quote or character
        depth += 0 if quote else (character in "([{") - (character in ")]}")
        goes_on = sentence[at + 1 : at + 3].removeprefix(".")[:1]
        if not depth and not (goes_on.isalnum() or goes_on in ("_", "(", "[")):
            return at + 1
    return 0


def _is_value(token: _Token, has_subject: bool) -> bool:
    if not _GIVES.search(token.before):
        return False
    if token.kind == "error" or _ERROR.match(token.text):
        return True
    # "A list", "3 items": those describe a value.
    if token.before.endswith((" a ", " an ")):
        return False
    is_whole = bool(_ENDS_CLAUSE.match(token.after) or _HEDGED.match(token.after.lstrip()))
    return is_whole or (token.kind == "quoted" and has_subject)


def _claim(token: _Token, previous: Claim | None, lead: str, sentence: str) -> Claim:
    stance = _stance(token, previous, lead)
    if stance != "wrong" and must_stay(f"{lead} {token.before} {token.after}"):
        stance = "fine"
    # "I can't get `a_b`" does not say from which call.
    is_vague = _HEDGED.search(sentence) or _UNABLE.search(token.before)
    is_firm = not is_vague or stance != "wanted"
    if error := _ERROR.match(token.text):
        return Claim(stance, error[2] or "", error[1], is_firm)
    return Claim(stance, token.text, is_firm=is_firm)


def _is_order(clause: str, lead: str) -> bool:
    verb = _BARE_VERB.search(clause)
    return bool(verb and _LEADS_TO_ORDER.search(f"{lead}{clause[: verb.start()]}"))


def _stance(token: _Token, previous: Claim | None, lead: str) -> Stance:
    before = token.before
    if _CONTRAST.search(before) and previous:
        return "wrong" if previous.stance in ("wanted", "fine") else "wanted"
    if _AS_EXPECTED.search(before) or _AS_EXPECTED.match(token.after.lstrip(" ,")):
        return "fine"
    clause = before.rpartition(" but ")[2]
    is_wished = _WISHED.search(clause) or _is_order(clause, lead) or (not previous and _WISHED.search(lead[-30:]))
    if _DENIED.search(clause):
        return "wrong" if is_wished or "no longer" in clause else "wanted"
    if is_wished:
        return "wanted"
    stance = stance_of(f"{lead} {before}" if previous is None else before)
    return "shown" if stance == "wanted" else stance
