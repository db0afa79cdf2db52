"""What is known of one of the base's tests. The rules look at nothing else, so they hold in every language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gate.projects.results import Outcome, TestResult

CANNOT_FAIL = "the assertion can no longer fail"

OnNewCode = Literal["passes", "fails", "does not load"]
Fate = Literal["runs", "switched off", "removed"]
"""A test that is skipped, deselected or expected to fail is switched off. A dropped case counts as removed."""
Cause = Literal["answer", "interface", "stale", "surroundings", "warning"]
"""Why a test fails. `answer` is the code's own result or error. `interface` is a name that this change took away, and
`stale` any other name or signature that is not there. `surroundings` are a server, a file or the clock."""


class Stub(NamedTuple):
    """A part of the project's code that the test was testing, and that the tests now replace."""

    name: str
    how: str


@dataclass(frozen=True)
class Edit:
    """How a test differs, in its own code or in a helper, fixture or snapshot."""

    path: str
    line: int | None = None
    rows: tuple[str, ...] = ()
    """Old and new, side by side."""
    weakening: str | None = None
    """How it checks less, if it does."""
    is_of_assertion: bool = False
    """The assertion that fails is itself edited."""
    is_of_data: bool = False
    """It is in a snapshot, or in another file that is not code."""
    old_values: frozenset[str] = frozenset()
    new_values: frozenset[str] = frozenset()
    """The numbers and words that its literals or its data lost, and gained."""
    old_expected: frozenset[str] = frozenset()
    """Those of the old values that an assertion expected, and that others have replaced."""
    new_names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class OldTest:
    name: str
    on_new_code: OnNewCode
    """What the base's version does."""
    fate: Fate
    fate_in_words: str = ""
    """Such as "now skipped"."""
    successor: str | None = None
    """The test that it now is, or for a removed one, the test that took its place."""
    edit: Edit | None = None
    went_with_its_code: bool = False
    """It used a name that the change removes."""
    subjects: frozenset[str] = frozenset()
    """Its title, its inputs, and the names that it calls."""

    # Only for a test that does not pass on the new code

    failure: TestResult | None = None
    cause: Cause = "answer"
    on_base: Outcome | None = None
    could_run: bool = True
    """False where the base cannot run it either, for a reason that is not the code's."""
    is_withdrawn: bool = False
    """It fails only because behaviour was deleted or deprecated."""
    pins_new_behaviour: bool = False
    """Its new version fails on the old code, for more than the want of a new name."""
    hides_the_change: bool = False
    """Its new version passes on the old code too, and no other test shows the new behaviour."""
    stub: Stub | None = None
    lost_input: str | None = None
    """How it no longer asks what it failed on."""
    outcome_hook: str | None = None
    """The file with a new hook that can change its outcome."""
    follows_a_constant: bool = False
    """It passes again once the constants that the task asked for are put back."""
