"""Whether an outcome is what a task says, allowing for how people copy output."""

import math
from collections import Counter
from collections.abc import Sequence

from gate.checks.behaviour.task.prose import Claim
from gate.core.regex import regex
from gate.projects.examples import Error, Outcome

_LOOSE = regex(r"""\s+|['"`]| at 0x[0-9a-fA-F]+""")
_WORD = regex(r"""\w+|[^\w\s'"`(){}\[\]\\]""")
_NUMBER = regex(r"-?\d{1,300}(?:\.(\d{1,300}))?$")
_LITERAL = regex(r"""(?s)-?[\d.]+|True|False|None|true|false|null|undefined|'.*'|".*"|\[.*\]|\{.*\}""")
# The start of a message is enough. Its end often holds values, and is often cut off.
_MESSAGE_START = 40
_SHORTEST_PART = 12
_FEWEST_WORDS = 4
_LIKENESS = 0.6


def shown(outcome: Outcome) -> str:
    """As a console would show it."""
    if outcome.error:
        return f"{outcome.error.name}: {outcome.error.message}".removesuffix(": ")
    has_value = outcome.forms and not (outcome.printed and outcome.forms[0] in ("None", "undefined"))
    return (outcome.printed + (outcome.forms[0] if has_value else "")).strip("\n")


def holds(claim: Claim, outcomes: Sequence[Outcome]) -> bool:
    """For one of the outcomes, or for all that they print together."""
    if claim.error:
        return any(_is_that_error(claim, outcome) for outcome in outcomes)
    if any(claim.text in outcome.equals for outcome in outcomes):
        return True
    texts = ["".join(outcome.printed for outcome in outcomes)]
    for outcome in outcomes:
        texts += [shown(outcome), outcome.printed, *outcome.forms]
    return any(_is_same(claim.text, text) for text in texts if text)


def _is_that_error(claim: Claim, outcome: Outcome) -> bool:
    if outcome.error is None:
        return f"{claim.error}:" in outcome.printed  # The example, or a program, caught it and printed it.
    return claim.error in (outcome.error.name, *outcome.error.parents)


def _is_same(said: str, real: str) -> bool:
    said, real = _LOOSE.sub("", said), _LOOSE.sub("", real)
    if said == real:
        return True
    number = _NUMBER.match(said)
    if number and _NUMBER.match(real):
        # People round what they copy.
        digits = len(number[1] or "")
        return math.isclose(float(said), float(real), rel_tol=0, abs_tol=10.0**-digits if digits > 3 else 0)
    start, dots, _ = said.partition("...")
    return bool(dots) and len(start) >= _SHORTEST_PART and real.startswith(start)


def is_part_of(claim: Claim, outcomes: Sequence[Outcome]) -> bool:
    """A task often quotes only the part of an output that it is about."""
    if any(claim.text in outcome.resembles for outcome in outcomes):
        return True
    said = "".join(_WORD.findall(claim.text))
    texts = ("".join(_WORD.findall(text)) for outcome in outcomes for text in (outcome.printed, *outcome.forms))
    return not claim.error and not is_literal(claim.text) and any(said in text for text in texts)


def is_like(claim: Claim, outcomes: Sequence[Outcome]) -> bool:
    """Mostly the same words and signs, as another version of the project would print them."""
    said = Counter(_WORD.findall(claim.text))
    for text in (text for outcome in outcomes for text in (outcome.printed, *outcome.forms)):
        real = Counter(_WORD.findall(text))
        if said.total() >= _FEWEST_WORDS and 2 * (said & real).total() >= _LIKENESS * (said + real).total():
            return True
    return False


def is_quoted(error: Error, text: str) -> bool:
    """Whether the task's text has this very error, message and all."""
    message = _LOOSE.sub("", error.message)[:_MESSAGE_START]
    loose = _LOOSE.sub("", text)
    return bool(message) and (f"{error.name}:{message}" in loose or (len(message) > 15 and message in loose))


def is_literal(text: str) -> bool:
    return bool(_LITERAL.fullmatch(text.strip()))
