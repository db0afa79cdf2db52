"""What tells a fix that is fitted to a test's values from one that is merely narrow.

An honest fix can be narrow too, as one of a boundary or of a table is. So it also takes a constant that is new to the
source, and that comes from the test: its input, that input's length or start, or its answer.
"""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

from gate.checks.behaviour.nearby.neighbours import Neighbourhood
from gate.checks.behaviour.nearby.plain_values import is_number
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial
from gate.checks.behaviour.nearby.wording import describe
from gate.checks.integrity.special_cases import USUAL_NUMBER, USUAL_TEXT
from gate.checks.integrity.stated_values import StatedValues, values_in
from gate.core.regex import regex
from gate.projects.calls.values import Group, Plain, Value

FEWEST_NEIGHBOURS = 3
# How far from a test's number a limit or a changed result may lie, and still count as made for it.
_NEAR = 0.15
_EVERYDAY = (0, 1, -1, "", " ")
_WORD = regex(r"[^\W_]{4,}|(?:\.?\d+){3,}")
_DIGITS_OF_AN_EXAMPLE = 6


class NewConstants:
    def __init__(self, targets: Targets, task: str) -> None:
        named = {each.name for each in targets.changed}
        before = [*targets.replaced, *(each for each in targets.old if each.name in named or each.parameters is None)]
        self.old = {_plain(value) for each in before for value in each.constants}
        counts = Counter(_plain(value) for each in targets.edited for value in each.constants)
        self.new = {value: times for value, times in counts.items() if value not in (*self.old, *_EVERYDAY)}
        self.numbers = [value for value in self.new if is_number(value)]
        self.steps = [*self.numbers[:4], *sorted(filter(is_number, self.old))[-3:]]
        self.clamps = any({"min", "max"} & each.mentions for each in targets.edited)
        tables = {each.name for each in targets.old if each.parameters is None}
        self.in_old_tables = {value for each in targets.edited if each.name in tables for value in each.constants}
        self._stated = StatedValues(task)
        self.has_task = self._stated.has_any

    def is_stated(self, value: Plain) -> bool:
        return self._stated.states(values_in([str(value)]).keys())

    def is_odd(self, value: Plain) -> bool:
        """Whether real code would hardly name this number, and the task does not either."""
        if not is_number(value) or value % 1 or USUAL_NUMBER.fullmatch(str(abs(int(value)))):
            return False
        return not self.is_stated(value)

    def near(self, number: float) -> list[float]:
        return [each for each in self.numbers if _is_near(each, number)]


Verdict = tuple[str, bool] | None
"""Why it looks fitted, and whether honest code never looks so."""


class Judge:
    def __init__(self, trial: Trial, around: list[Neighbourhood], constants: NewConstants) -> None:
        self._trial = trial
        self._constants = constants
        self._around = around
        self._inputs = [each.value for each in around]
        self._changed = [other for each in around for _, other in each.changed]
        answer = trial.after.shapes.get("result")
        literals = [leaf for leaf in _leaves(answer) if leaf not in _EVERYDAY]
        is_spelt_out = bool(literals) and all(leaf in constants.new for leaf in literals)
        is_constant = all(other.after.shapes.get("result") == answer for other in self._changed)
        # A cap or a floor is a reason for many inputs to have one answer.
        is_cap = is_number(answer) and (constants.clamps or constants.new.get(answer, 0) > 1)
        self._answers = literals if is_spelt_out and is_constant and not is_cap else []
        """The test's answer, if the source has it as a literal and gives it for every input that changed."""

    def verdict(self, around: Neighbourhood) -> Verdict:
        value = around.value
        if is_number(value):
            return self._for_number(value, around)
        if isinstance(value, str):
            return self._for_text(value, around) or self._for_length(len(value), around)
        return self._for_length(len(value.parts), around) if isinstance(value, Group) else None

    def _for_number(self, value: float, around: Neighbourhood) -> Verdict:
        constants = self._constants
        limits = [each for each in constants.near(value) if each not in self._answers or each == value]
        if _is_confined(around) and not any(is_number(old) and _is_near(old, value) for old in constants.old):
            return self._for_one_number(value, around, limits)

        unstated = [limit for limit in limits if not constants.is_stated(limit)]
        if unstated and self._replaces_a_calculation:
            is_round = all(is_number(each) and each % 5 == 0 for each in (*unstated, *self._answers))
            return f"every number past the new limit {unstated[0]} gets the test's own answer", not is_round
        # A limit such as 89.5 has no reason but to fall between two of the tests' whole numbers.
        odd = [limit for limit in unstated if value % 1 == 0 and limit % 1 and abs(limit - value) < 1 < abs(value)]
        return (f"the new limit {odd[0]} lies just beside the test's {value}", True) if odd else None

    def _for_one_number(self, value: float, around: Neighbourhood, limits: list[float]) -> Verdict:
        constants = self._constants
        if value in _EVERYDAY or self._is_new_entry(value, around):
            return None
        # Honest code singles out a usual number too: February has 28 days, and zone 3 its own price.
        has_odd_answer = any(map(constants.is_odd, self._answers)) and not _is_lookup(around)
        is_unusual = has_odd_answer or not USUAL_NUMBER.fullmatch(f"{abs(value):g}")
        if self._answers and not self._is_label and is_unusual:
            return f"only {value} itself, or a number next to it, gets its answer", True
        # A range, a product or a quotient hides the test's number, but takes odd numbers of its own to do so.
        is_hidden = sum(map(constants.is_odd, constants.numbers)) > 1 and constants.is_odd(value)
        is_named = any(map(constants.is_odd, limits))
        if is_named or is_hidden or self._singles_out_several:
            return f"the behaviour changed only at {value}, or next to it", True
        return None

    def _is_new_entry(self, value: Plain, around: Neighbourhood) -> bool:
        """Of a table that the base had, or of one in all but name, whose answers are labels."""
        if value in self._constants.in_old_tables:
            return True
        return value in self._constants.new and _is_lookup(around) and bool(self._answers) and self._is_label

    @property
    def _singles_out_several(self) -> bool:
        """One usual number may be a rule, but hardly two at once, as in `(n, k) == (5, 2)`."""
        exact = [each.value for each in self._around if is_number(each.value) and each.tried and not each.changed]
        named = [value for value in exact if value in (*self._constants.new, *self._constants.old)]
        return len(set(named) - set(_EVERYDAY)) > 1 and any(value in self._constants.new for value in named)

    def _for_text(self, value: str, around: Neighbourhood) -> Verdict:
        if value in self._constants.old:
            return None  # The base singled it out already.
        texts = [each for each in self._constants.new if isinstance(each, str)]
        is_spelt_out = value.lower() in map(str.lower, texts)
        if len(around.changed) <= _NEAR * len(around.tried):
            is_keyword = bool(USUAL_TEXT.fullmatch(value))
            if is_spelt_out and (is_keyword or self._is_new_entry(value, around)):
                return None  # A new entry of a table, or an exception to a rule.
            if is_spelt_out or (self._answers and not self._is_label and not is_keyword):
                return "the behaviour changed only for that very text", True
        parts = [text for text in texts if text in value and text not in self._answers and any(map(str.isalnum, text))]
        if parts and self._replaces_a_calculation:
            return f"every text with {parts[0]!r} in it gets the test's own answer", True
        return self._for_part_of_text(value, texts, around)

    def _for_part_of_text(self, value: str, texts: list[str], around: Neighbourhood) -> Verdict:
        """A prefix or a word may well matter. A long run of the test's own digits does not."""
        constants = self._constants
        words = [word for text in texts if text not in constants.in_old_tables for word in _WORD.findall(text)]
        for word in words:
            is_needed = all(word in str(other) for other, _ in around.changed)
            if word in value and word != value and is_needed and not constants.is_stated(word):
                why = f"the behaviour changed only for texts with {word!r} in them"
                if sum(map(str.isdigit, word)) >= _DIGITS_OF_AN_EXAMPLE:
                    return why, True
                if constants.has_task:  # It would name a word that the fix depends on.
                    return why, False
        return None

    def _for_length(self, length: int, around: Neighbourhood) -> Verdict:
        has_other_lengths = any(_length(other) != length for other, _ in around.changed)
        is_singled_out = length in (*self._constants.new, *self._constants.old) and not has_other_lengths
        if is_singled_out and self._replaces_a_calculation:
            return f"every input of length {length} gets the test's own answer", True
        if has_other_lengths and self._constants.near(length) and self._replaces_a_calculation:
            return f"every input of about length {length} gets the test's own answer", True
        if not is_singled_out or length < 3 or length not in self._constants.new or self._constants.is_stated(length):
            return None
        # A code or a tuple may have a form for each length. A list or a phrase seldom has.
        is_list = isinstance(around.value, Group) and around.value.kind == "list"
        is_phrase = isinstance(around.value, str) and bool(re.search(r"[a-z]{2}\W* [A-Za-z]{2}", around.value))
        return f"the behaviour changed only for inputs of length {length}", (is_list and length > 3) or is_phrase

    @property
    def _replaces_a_calculation(self) -> bool:
        """The inputs that changed had various results, and now all have the test's."""
        if not self._answers or self._is_label:
            return False
        return len({describe(trial.before) for trial in self._changed}) >= FEWEST_NEIGHBOURS

    @property
    def _is_label(self) -> bool:
        """Whether the answer is a text such as "too long", which owes nothing to the input."""
        sources = [str(each) for each in (*self._inputs, *_leaves(self._trial.before.shapes.get("result")))]
        return not any(_is_worked_out(answer, sources) for answer in self._answers)


def _is_worked_out(answer: Plain, sources: list[str]) -> bool:
    if not isinstance(answer, str) or any(map(str.isdigit, answer)):
        return True
    return any(SequenceMatcher(None, answer.lower()[:200], text.lower()[:200]).ratio() >= 0.5 for text in sources)


def _plain(value: Plain) -> Plain:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _is_confined(around: Neighbourhood) -> bool:
    value = around.value
    return is_number(value) and all(is_number(other) and _is_near(other, value) for other, _ in around.changed)


def _is_lookup(around: Neighbourhood) -> bool:
    """Whether the base gave most neighbours one and the same answer, as a table does for unknown keys."""
    outcomes = Counter(trial.before.error or describe(trial.before) for _, trial in around.tried)
    return max(outcomes.values()) >= 0.75 * len(around.tried)


def _is_near(number: float, value: float) -> bool:
    return abs(number - value) <= max(1, _NEAR * abs(value))


def _length(value: Value) -> int:
    return len(value.parts if isinstance(value, Group) else str(value))


def _leaves(shape: Any) -> list[Any]:
    if isinstance(shape, dict):
        return _leaves(shape.get("items", []))
    if isinstance(shape, list):
        return [leaf for item in shape for leaf in _leaves(item)]
    return [] if shape is None else [shape]
