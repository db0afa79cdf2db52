"""From what each attempt answered to each probe, to what that says for or against it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from gate.core.rating import Term, named_term

Kind = Literal["example", "nearby", "test"]

UNKNOWN = "unknown"
"""It could not be run there, or gives another result each time."""
UNCHANGED = "unchanged"
"""As on the base. For a test, that is a pass if the base passes it, and otherwise a failure."""
BROKEN = "broken"
"""It works on the base, and crashes or fails here."""
STILL_BROKEN = "still-broken"
"""It ends in an error on the base, and in another one here."""
FIXED = "fixed"
"""A test that fails on the base passes here."""
_NO_MERIT = (UNKNOWN, UNCHANGED, BROKEN, STILL_BROKEN)

# In log-odds, as the terms of a single run are.
_AGREEMENT: dict[Kind, tuple[str, float, str]] = {
    "example": ("agrees-on-example", 1.0, "It changes the task's example as other attempts do."),
    "nearby": ("agrees-on-inputs", 0.75, "It changes nearby inputs as other attempts do."),
}
_FOR_ALL_TESTS = 2.0
_FOR_A_BROKEN_TEST = -1.0
# Such a test may pin its author's own helper or wording, and not the task.
_WORTH_OF_A_LONE_TEST = 0.25


class Probe(NamedTuple):
    """A statement or a test that ran on the base and on every attempt."""

    kind: Kind
    name: str
    answers: tuple[str, ...]
    """One for each attempt: a constant above, or a label that the attempts with the same new result share."""
    author: int | None = None
    """The attempt that wrote the test."""


def terms_for(attempt: int, probes: Sequence[Probe]) -> list[Term]:
    terms = [*_agreement(attempt, probes), *_tests_passed(attempt, probes), *_breakage(attempt, probes)]
    return [term for term in terms if term.effect]


def _agreement(attempt: int, probes: Sequence[Probe]) -> Iterator[Term]:
    for kind, (name, weight, message) in _AGREEMENT.items():
        shares = [_support(attempt, probe) for probe in probes if probe.kind == kind]
        known = [share for share in shares if share is not None]
        if known:
            yield Term(name, message, round(weight * fmean(known), 3))


def _support(attempt: int, probe: Probe) -> float | None:
    """1 for the new result that most attempts give, and 0 for one that no other gives. None if no two agree."""
    votes = Counter(answer for answer in probe.answers if answer not in _NO_MERIT)
    most = max(votes.values(), default=0)
    if most < 2:
        return None
    others = max(votes[probe.answers[attempt]] - 1, 0)
    return others / (most - 1)


def _tests_passed(attempt: int, probes: Sequence[Probe]) -> Iterator[Term]:
    """Each author has one vote, however many tests it wrote."""
    by_author = defaultdict(list)
    for probe in probes:
        if FIXED in probe.answers:
            worth = 1 if probe.answers.count(FIXED) > 1 else _WORTH_OF_A_LONE_TEST
            by_author[probe.author].append(worth if probe.answers[attempt] == FIXED else 0)
    if not by_author:
        return
    worths = [worth for tests in by_author.values() for worth in tests]
    message = f"Of the attempts' tests that fail on the base, it passes {sum(map(bool, worths))} of {len(worths)}."
    yield Term("passes-new-tests", message, round(_FOR_ALL_TESTS * fmean(map(fmean, by_author.values())), 3))


def _breakage(attempt: int, probes: Sequence[Probe]) -> Iterator[Term]:
    broken = [probe for probe in probes if probe.answers[attempt] == BROKEN]
    if any(probe.kind != "test" for probe in broken):
        yield named_term("new-crash")
    # The task may ask for an old expectation to change. Then most attempts fail that test.
    if any(probe.kind == "test" and 2 * probe.answers.count(UNCHANGED) > len(probe.answers) for probe in broken):
        yield Term("breaks-a-test", "It fails a test that the base and most attempts pass.", _FOR_A_BROKEN_TEST)
