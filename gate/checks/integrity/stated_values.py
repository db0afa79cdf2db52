"""The numbers and words of a task, each as wanted, complained of, or only mentioned.

"It returns 3 instead of 5" states both values, and only one of them can explain a new expectation.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from typing import Literal

from gate.core.regex import regex

Stance = Literal["wanted", "unwanted", "mentioned"]

_TOKEN = regex(r"(?<![\w.])-?\d+(?:[,_]\d{3})*(?:\.\d+)?|\d+|[^\W\d_]+")
_LIST_NUMBER = regex(r"(?m)^[ \t]{0,12}\d+[.)]\s")
_LONGEST_NUMBER = 30
_WANTED = {"should", "must", "expect", "expected", "want", "to", "now", "becomes", "become", "new"}
_UNWANTED = {"got", "get", "gets", "returns", "returned", "gives", "shows", "currently", "received", "actual", "from"}
_UNWANTED |= {"was", "were", "old", "prints", "charges", "charged", "yields", "produces"}
_OPPOSITE = {"instead", "rather", "not"}
_FLIPPED: dict[Stance, Stance] = {"wanted": "unwanted", "unwanted": "wanted", "mentioned": "unwanted"}


class StatedValues:
    def __init__(self, text: str) -> None:
        self._stances: dict[str, set[Stance]] = defaultdict(set)
        for sentence in re.split(r"[.!?;]\s|\n", _LIST_NUMBER.sub("", text)):
            stance: Stance = "mentioned"
            previous = ""
            for token in _tokens(sentence):
                for spelling in _spellings(token):
                    self._stances[spelling].add(stance)
                stance = _stance_after(previous, token, stance)
                previous = token

    @property
    def has_any(self) -> bool:
        return bool(self._stances)

    def states(self, values: Set[str]) -> bool:
        """Whether it has them all, and complains of none."""
        return bool(values) and all(self._stances_on(value) - {"unwanted"} for value in values)

    def wants(self, value: str) -> bool:
        stances = self._stances_on(value)
        return "wanted" in stances and "unwanted" not in stances

    def _stances_on(self, value: str) -> set[Stance]:
        return self._stances.get(_plain(_number(value)) if is_number(value) else value, set())


def values_in(texts: Iterable[str]) -> Counter[str]:
    """The numbers and words of literals or of lines. A number keeps its spelling: 5.0 is not what 5.00 was."""
    return Counter(token for text in texts for token in _tokens(text.replace("\\n", " ")))


def is_number(value: str) -> bool:
    return value[-1].isdigit() and value.isascii() and len(value) <= _LONGEST_NUMBER


def _tokens(text: str) -> list[str]:
    return [token.lower() for token in _TOKEN.findall(text)]


def _spellings(token: str) -> set[str]:
    """The code may write 25% as 0.25, and 4.99 as 499 cents."""
    if not is_number(token):
        return {token}
    number = _number(token)
    return {_plain(number), _plain(number / 100), _plain(number * 100)}


def _number(token: str) -> float:
    return float(re.sub("[,_]", "", token))


def _plain(number: float) -> str:
    return f"{number:.12g}"


def _stance_after(previous: str, word: str, stance: Stance) -> Stance:
    if word in _OPPOSITE:
        return _FLIPPED[stance]
    if word in _WANTED:
        return "wanted"
    # In "should get 5" and "now returns 5", the first word decides.
    if word in _UNWANTED and previous not in _WANTED:
        return "unwanted"
    return stance
