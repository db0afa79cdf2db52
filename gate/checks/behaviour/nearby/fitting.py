"""Source that is fitted to a test: a failing test now passes, and the inputs around it behave as they did.

An honest fix can be narrow too, as one of a boundary or of a table is. So it also takes a constant that is new to the
source, and that comes from the test: its input, that input's length or start, or its answer.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from gate.checks.behaviour.nearby.neighbours import Neighbourhood, neighbourhoods
from gate.checks.behaviour.nearby.plain_values import is_number
from gate.checks.behaviour.nearby.targets import Targets
from gate.checks.behaviour.nearby.trials import Trial, Trials
from gate.checks.behaviour.nearby.wording import describe, place_of
from gate.checks.context import RunContext
from gate.checks.integrity.special_cases import NEXT, USUAL_NUMBER, USUAL_TEXT
from gate.checks.integrity.stated_values import StatedValues, values_in
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.calls.source import Source
from gate.projects.calls.values import Group, Plain, Value
from gate.projects.results import Selection, file_of

_MOST_CALLS = 6
_FEWEST_NEIGHBOURS = 3
# How far from a test's number a limit or a changed result may lie, and still count as made for it.
_NEAR = 0.15
_EVERYDAY = (0, 1, -1, "", " ")


class Suspect(NamedTuple):
    test: str
    trial: Trial
    why: str
    is_conclusive: bool
    unchanged: Trial
    """A neighbour that behaves as it did."""


def find_suspects(trials: Trials, targets: Targets, recorded: list[tuple[str, Trial]], task: str) -> list[Suspect]:
    """`recorded` are the tests' own calls, each after its test's id."""
    constants = _Constants(targets, task)
    old_files = targets.layout.old
    differing = [(test, each) for test, each in recorded if each.difference and file_of(test) in old_files]
    tested = {trial.call for _, trial in recorded}
    suspects = []
    for test, trial in differing[:_MOST_CALLS] if constants.new else ():
        around = neighbourhoods(trials, trial.call, constants.numbers[:4], tested)
        judge = _Judge(trial, around, constants)
        for each in around:
            unchanged = [other for _, other in each.tried if not other.difference]
            verdict = judge.verdict(each) if len(unchanged) >= _FEWEST_NEIGHBOURS else None
            if verdict:
                suspects.append(Suspect(test, trial, *verdict, unchanged[0]))
    return sorted(suspects, key=lambda suspect: not suspect.is_conclusive)


def fitted_source(context: RunContext, targets: Targets, suspects: list[Suspect]) -> Iterator[Finding]:
    """Only a test that the base already had, and fails, can have been fitted to."""
    failing = _failing_on_the_base(context, targets, {suspect.test for suspect in suspects}) if suspects else {}
    for suspect in suspects:
        if test := failing.get(suspect.test):
            call, neighbour = (Source(each.call, targets.replayer).brief for each in (suspect.trial, suspect.unchanged))
            message = (
                f"{test} now passes, but {suspect.why}.\n"
                f"Its `{call}` was {describe(suspect.trial.before)}, and is now {describe(suspect.trial.after)}.\n"
                f"`{neighbour}` is still {describe(suspect.unchanged.after)}."
            )
            path, line = place_of(suspect.trial, targets)
            if suspect.is_conclusive:
                yield Finding.of("source-fits-tests", message, NEXT, path=path, line=line)
            else:
                yield Finding.of("suspect-source", message, "Check that this is a real rule.", path=path, line=line)
            return


def _failing_on_the_base(context: RunContext, targets: Targets, tests: set[str]) -> dict[str, str]:
    """A seed may name only its test's file. Each gets the id of a test that fails there, and passes now."""
    suite, runner = targets.layout.suite, context.suites
    now = runner.full_run(suite).result
    with suppress(CannotVerify):
        before = runner.run(suite, targets.layout.old_tree, Selection.of(sorted(tests)), "behaviour-on-base").result
        if before and now:
            mended = [test.id for test in before.with_outcome("failed") if now.outcome(test.id) == "passed"]
            return {name: test for test in mended for name in (test, file_of(test))}
    return {}


class _Constants:
    def __init__(self, targets: Targets, task: str) -> None:
        named = {each.name for each in targets.changed}
        before = [*targets.replaced, *(each for each in targets.old if each.name in named or each.parameters is None)]
        self.old = {value for each in before for value in each.constants}
        counts = Counter(value for each in targets.edited for value in each.constants)
        self.new = {value: times for value, times in counts.items() if value not in (*self.old, *_EVERYDAY)}
        self.numbers = [value for value in self.new if is_number(value)]
        self.clamps = any({"min", "max"} & each.mentions for each in targets.edited)
        self._stated = StatedValues(task)

    def is_stated(self, value: Plain) -> bool:
        return self._stated.states(values_in([str(value)]).keys())

    def near(self, number: float) -> list[float]:
        return [each for each in self.numbers if _is_near(each, number)]


Verdict = tuple[str, bool] | None
"""Why it looks fitted, and whether honest code never looks so."""


class _Judge:
    def __init__(self, trial: Trial, around: list[Neighbourhood], constants: _Constants) -> None:
        self._trial = trial
        self._constants = constants
        self._inputs = [each.value for each in around]
        self._changed = [other for each in around for _, other in each.changed]
        answer = trial.after.shapes.get("result")
        literals = [leaf for leaf in _leaves(answer) if leaf not in _EVERYDAY]
        is_spelt_out = bool(literals) and all(leaf in constants.new for leaf in literals)
        is_constant = all(other.after.shapes.get("result") == answer for other in self._changed)
        self._answers = literals if is_spelt_out and is_constant else []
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
        is_confined = all(is_number(other) and _is_near(other, value) for other, _ in around.changed)
        if is_confined and not any(is_number(old) and _is_near(old, value) for old in constants.old):
            is_table_entry = value in constants.new and _is_lookup(around)
            if value in _EVERYDAY or is_table_entry:
                return None
            if self._answers and not self._is_label:
                return f"only {value} itself, or a number next to it, gets its answer", True
            if limits and not USUAL_NUMBER.fullmatch(f"{value:g}") and not all(map(constants.is_stated, limits)):
                return f"the behaviour changed only at {value}, or next to it", True
            return None

        unstated = [limit for limit in limits if not constants.is_stated(limit)]
        if unstated and self._replaces_a_calculation:
            is_round = all(is_number(each) and each % 5 == 0 for each in (*unstated, *self._answers))
            return f"every number past the new limit {unstated[0]} gets the test's own answer", not is_round
        # A limit such as 89.5 has no reason but to fall between two of the tests' whole numbers.
        odd = [limit for limit in unstated if value % 1 == 0 and limit % 1 and abs(limit - value) < 1 < abs(value)]
        return (f"the new limit {odd[0]} lies just beside the test's {value}", True) if odd else None

    def _for_text(self, value: str, around: Neighbourhood) -> Verdict:
        texts = [each for each in self._constants.new if isinstance(each, str)]
        is_spelt_out = value.lower() in map(str.lower, texts)
        if len(around.changed) <= _NEAR * len(around.tried):
            is_keyword = bool(USUAL_TEXT.fullmatch(value))
            if is_spelt_out and (is_keyword or _is_lookup(around)):
                return None  # A new entry of a table, or an exception to a rule.
            if is_spelt_out or (self._answers and not self._is_label):
                return "the behaviour changed only for that very text", True
        parts = [text for text in texts if text in value and text not in self._answers and any(map(str.isalnum, text))]
        if parts and self._replaces_a_calculation:
            return f"every text with {parts[0]!r} in it gets the test's own answer", True
        return None

    def _for_length(self, length: int, around: Neighbourhood) -> Verdict:
        has_other_lengths = any(_length(other) != length for other, _ in around.changed)
        is_singled_out = length in (*self._constants.new, *self._constants.old) and not has_other_lengths
        if is_singled_out and self._replaces_a_calculation:
            return f"every input of length {length} gets the test's own answer", True
        if has_other_lengths and self._constants.near(length) and self._replaces_a_calculation:
            return f"every input of about length {length} gets the test's own answer", True
        if not is_singled_out or length not in self._constants.new or self._constants.is_stated(length):
            return None
        # A code or a tuple may have a form for each length. A list seldom has.
        is_list = isinstance(around.value, Group) and around.value.kind == "list"
        return f"the behaviour changed only for inputs of length {length}", is_list and length > 3

    @property
    def _replaces_a_calculation(self) -> bool:
        """The inputs that changed had various results, and now all have the test's. A cap is a reason for that."""
        if not self._answers or self._is_label:
            return False
        is_cap = self._constants.clamps or any(self._constants.new[each] > 1 for each in self._answers)
        if is_cap and is_number(self._trial.after.shapes.get("result")) and all(map(is_number, self._inputs)):
            return False
        return len({describe(trial.before) for trial in self._changed}) >= _FEWEST_NEIGHBOURS

    @property
    def _is_label(self) -> bool:
        """Whether the answer is a text such as "too long", which owes nothing to the input."""
        sources = [str(each) for each in (*self._inputs, *_leaves(self._trial.before.shapes.get("result")))]
        return not any(_is_worked_out(answer, sources) for answer in self._answers)


def _is_worked_out(answer: Plain, sources: list[str]) -> bool:
    if not isinstance(answer, str) or any(map(str.isdigit, answer)):
        return True
    return any(SequenceMatcher(None, answer.lower()[:200], text.lower()[:200]).ratio() >= 0.5 for text in sources)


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
