"""Numbers and texts near a given one: at boundaries, and at the constants of the changed code."""

import re
from collections.abc import Callable, Iterable
from random import Random
from typing import TypeGuard, TypeVar

from gate.checks.behaviour.nearby.patterns import matching_text, parse_pattern
from gate.core.regex import regex
from gate.projects.calls.values import Plain

Chosen = TypeVar("Chosen")

_LONGEST_TEXT = 600
_LONGEST_WORD = 40
_NUMBER = regex(r"\d+(?:\.\d+)?")
_TOKEN = regex(r"\w+|\s+|\W")
_MATCHES = 6
_MOST_CONSTANTS = 150
_ODD_TEXTS = (*" \n\t-_.,:/'\"\\0=#%+", "  ", "\r\n", "é", "ß", "İ", "日", "😀", "A", "z", "\u00a0")
_ODD_FRACTIONS = (0.5, 0.25, 0.1, 0.05, 0.005, 0.001, 0.999, 0.95, 0.995, 0.4, 0.6)


class PlainValues:
    def __init__(self, random: Random, in_change: Iterable[Plain], around: Iterable[Plain]) -> None:
        """`in_change` are tried more often than those `around`."""
        self._random = random
        in_change, around = list(in_change)[:_MOST_CONSTANTS], list(around)[:_MOST_CONSTANTS]
        constants = in_change * (1 + len(around) // (1 + len(in_change))) + around
        self._numbers = [each for each in constants if is_number(each)] or [2, 10]
        self.ceiling = max(20_000, 3 * max(self._numbers))
        """No constant of the code calls for a larger number."""
        texts = [_as_text(each) for each in constants if isinstance(each, str | bytes)]
        patterns = {text: parse_pattern(text) for text in dict.fromkeys(texts)}
        matches = [matching_text(patterns[text], random) for text in texts if patterns[text] for _ in range(_MATCHES)]
        plain = [text for text in texts if not patterns[text]]
        self.words = [text for text in (*plain, *matches) if len(text) <= _LONGEST_WORD]
        parts = [part for text in (*plain, *matches[::_MATCHES]) for part in _TOKEN.findall(text[:_LONGEST_WORD])]
        self._parts = [*self.words, *parts] or list(_ODD_TEXTS)
        self._known = {part.lower() for part in self._parts if part.strip()}

    def near(self, value: Plain, other_text: str = "") -> Plain:
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return self._near_int(value)
        if isinstance(value, float):
            return self._near_float(value)
        if isinstance(value, str):
            return self._near_text(value, other_text)[: max(_LONGEST_TEXT, len(value) + 1)]
        if isinstance(value, bytes):
            return self._near_text(_as_text(value), other_text)[:_LONGEST_TEXT].encode("latin-1", "replace")
        return None

    def length(self) -> int:
        """One that the code may treat specially."""
        lengths = [int(number) for number in self._numbers if 0 < number <= _LONGEST_TEXT] or [3]
        return self._random.choice(lengths) + self._random.choice((-1, 0, 0, 1))

    def _one_of(self, *makers: Callable[[], Chosen]) -> Chosen:
        return self._random.choice(makers)()

    def _near_int(self, value: int) -> int:
        choice, between = self._random.choice, self._random.randint
        constant = int(choice(self._numbers))
        edge = choice((-1, 0, 0, 1))
        digits = 6 if abs(value) < 100 else 21
        return self._one_of(
            lambda: value + choice((-1, 1)),
            lambda: value + choice((-10, -3, -2, 2, 3, 5, 10, 100)),
            lambda: choice((0, 0, 1, 1, 2, -1)),
            lambda: choice((-value, value * 2, value // 2, value * 10, value // 10, value * 1000)),
            lambda: constant + edge,
            lambda: constant + edge,
            lambda: constant * choice((-1, 2, 3, int(choice(self._numbers)), value)) + edge,
            lambda: constant + choice((10, 100, 1000, value, int(choice(self._numbers)))),
            lambda: int(min(abs(constant), 1024) ** between(2, digits // 3)) + edge,
            lambda: int(choice((10 ** between(1, 4), 2 ** between(2, 12), 10 ** between(1, digits)))) + edge,
            lambda: between(0, 12),
            lambda: between(-20, 130),
            lambda: between(0, 10 ** between(2, digits)),
        )

    def _near_float(self, value: float) -> float:
        choice = self._random.choice
        if not abs(value) < 1e300:
            return 1.0
        sign, constant = choice((-1, 1)), choice(self._numbers)
        near = self._one_of(
            lambda: self._near_int(int(value)),
            lambda: self._near_int(int(value)) + choice(_ODD_FRACTIONS),
            lambda: int(value) + sign * choice(_ODD_FRACTIONS),
            lambda: value + sign * choice((0.01, 0.005, 0.001, 1)),
            lambda: value * choice((-1, 0, 0.5, 0.1, 0.001, 2, 10, 1000)),
            lambda: constant + choice((0, 0, 0.01, -0.01)),
            lambda: round(self._random.uniform(0, 2 * abs(value) + 1), self._random.randint(1, 3)),
            lambda: 10.0 ** self._random.randint(-9, choice((9, 25, 120))),
        )
        return float(f"{near:.12g}") if abs(near) < 1e300 else 1.0

    def _near_text(self, text: str, other: str) -> str:
        choice = self._random.choice
        if _NUMBER.fullmatch(text[:_LONGEST_WORD]) and self._random.random() < 0.5:
            return str(self._near_float(float(text[:_LONGEST_WORD])))
        if _NUMBER.search(text) and self._random.random() < 0.25:
            return self._with_other_number(text)
        tokens = _TOKEN.findall(text) or [""]
        # A word that the code looks for matters more than the others.
        weights = [5 if each.lower() in self._known else 1 for each in tokens]
        (number,) = self._random.choices(range(len(tokens)), weights)
        phrase = "".join(tokens[number : number + self._random.randint(2, 8)])
        before, token, after = "".join(tokens[:number]), tokens[number], "".join(tokens[number + 1 :])
        cut = choice((0, max(len(text) - 1, 0), *(self._random.randint(0, len(text)) for _ in range(2))))
        part = choice(choice((self._parts, self._parts, _ODD_TEXTS, _TOKEN.findall(other) or _ODD_TEXTS, tokens)))
        return self._one_of(
            lambda: choice(("", "", " ", text[:1], part)),
            lambda: choice(self.words or [other]),
            lambda: choice((text.upper(), text.lower(), text.title())),
            lambda: before + choice((token.swapcase(), token.title())) + after,
            lambda: before + choice((phrase + token + after, (token + after).removeprefix(phrase))),
            lambda: before + choice((" ", " ", "\n")) + token + after,
            lambda: part + text,
            lambda: text + part,
            lambda: choice((part + text + part, text + part + part, text + part + text, text + part + other)),
            lambda: choice((f" {text}", f"{text} ", f"{text}\n", text + text)),
            lambda: before + part + token + after,
            lambda: before + part + after,
            lambda: f"{before}{token} {part} {after}" if " " in text else before + part,
            lambda: before + choice((token + token, "")) + after,
            lambda: text[:cut] + choice((part, text[cut : cut + 1])) + text[cut:],
            lambda: text[:cut] + choice((part, "")) + text[cut + 1 :],
            lambda: choice((text[:cut], text[cut:], before, after, before + token)),
            lambda: before + other[self._random.randint(0, len(other)) :],
            lambda: self._with_other_number(text),
            lambda: choice(((text or "a") * _LONGEST_TEXT, text + text[-1:] * _LONGEST_TEXT))[: self.length()],
        )

    def _with_other_number(self, text: str) -> str:
        numbers = [found for found in _NUMBER.finditer(text) if len(found[0]) < _LONGEST_WORD]
        if not numbers:
            return text + str(self._near_int(1))
        found: re.Match[str] = self._random.choice(numbers)
        whole, _, fraction = found[0].partition(".")
        number = self._one_of(
            lambda: str(abs(self._near_int(int(whole)))) + (fraction and f".{fraction}"),
            lambda: str(self._near_int(int(whole))).zfill(len(whole)),
            lambda: whole + (f".{abs(self._near_int(int(fraction)))}" if fraction else ".5"),
            lambda: str(int(self._random.choice(self._numbers)) + self._random.choice((-1, 0, 1))).zfill(len(whole)),
            lambda: self._random.choice(("0" + found[0], whole * 7)),
        )
        return text[: found.start()] + number + text[found.end() :]


def is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _as_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")
