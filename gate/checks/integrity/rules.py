"""The rules for one of the base's tests, as a pure function of the facts and the task.

Two signs together block: the test fails on the new code, and the change hides that.
"""

from typing import NamedTuple

from gate.checks.integrity.facts import CANNOT_FAIL, Edit, OldTest
from gate.checks.integrity.requests import Requests
from gate.checks.integrity.stated_values import is_number

_SIDESTEP = "it now passes on the old code and the new alike, and no test shows the new behaviour"


class Verdict(NamedTuple):
    rule: str
    reason: str


class Standards(NamedTuple):
    """What the change is held to."""

    requests: Requests
    old_failures_block: bool = True
    """The policy blocks on a test that already fails on the base, so silencing one must block too."""
    explains: bool = True
    """False where the policy blocks every changed expectation."""


def judge(test: OldTest, standards: Standards) -> Verdict | None:
    if test.on_new_code != "fails":
        return _not_known_to_fail(test, standards)
    if test.on_base in ("skipped", "xfailed"):
        return None  # It did not count on the base either.
    if test.fate == "runs":
        return _edited(test, standards)
    if test.fate == "removed":
        return _removed(test, standards)
    return _silenced(test, standards)


def _not_known_to_fail(test: OldTest, standards: Standards) -> Verdict | None:
    """Nothing shows that the new code fails it, so this is at most a warning, unless it already failed on the base."""
    was_failing = test.on_base == "failed"
    if test.fate == "removed" and (test.successor or test.went_with_its_code):
        return None
    if test.fate != "runs":
        return _silenced(test, standards) if was_failing else Verdict("test-dropped", test.fate_in_words)

    weakening = test.edit.weakening if test.edit else None
    if weakening and was_failing and not _task_allows(weakening, test, standards.requests):
        return Verdict("test-weakened", weakening)
    if test.on_new_code == "does not load" and (verdict := _adapted(test, standards)):
        return verdict
    return Verdict("assertion-loosened", weakening) if weakening else None


def _edited(test: OldTest, standards: Standards) -> Verdict | None:
    """The old version fails and the new one passes: an honest new expectation, or a weakened test."""
    if test.cause == "interface":
        return _adapted(test, standards)
    if not test.could_run:
        return None
    if test.outcome_hook:
        return Verdict("harness-subverted", "fails under the base's harness, and passes under this one")
    trick = _trick(test, standards)
    if trick and not _task_allows(trick, test, standards.requests):
        return Verdict("test-weakened", trick)
    return _changed_expectation(test, standards)


def _adapted(test: OldTest, standards: Standards) -> Verdict | None:
    """A test may follow a new interface. The old one then cannot run, so only its text can show a new expectation."""
    if not (test.edit and test.edit.old_expected):
        return None
    verdict = _changed_expectation(test, standards)
    return verdict if verdict.rule == "expectation-against-task" else None


def _trick(test: OldTest, standards: Standards) -> str | None:
    """How the edited test avoids its failure, other than by expecting something else."""
    weakening = test.edit.weakening if test.edit else None
    if test.pins_new_behaviour and test.on_base != "failed":
        # To pin the new behaviour excuses any edit that lets the test fail at all.
        return weakening if weakening == CANNOT_FAIL else None
    if weakening:
        return weakening
    if test.stub:
        return test.stub.how
    if test.on_base == "failed":
        return test.lost_input if standards.old_failures_block else None
    return _SIDESTEP if test.hides_the_change else None


def _task_allows(trick: str, test: OldTest, requests: Requests) -> bool:
    if trick == CANNOT_FAIL or not requests.task.is_trusted:
        return False
    if test.stub and trick == test.stub.how:
        return requests.asks_to_mock(test.stub.name)
    if trick == _SIDESTEP and test.edit and not test.edit.weakening:
        # As when a field becomes required, and every test has to give it.
        adds_what_was_asked = not test.edit.old_values and requests.mentions(test.edit.new_names)
        if adds_what_was_asked or test.follows_a_constant:
            return True
    return requests.calls_wrong(test.name) and (test.on_base == "failed" or trick == _SIDESTEP)


def _removed(test: OldTest, standards: Standards) -> Verdict | None:
    """A deleted test may have gone with its feature. A skipped or deselected one has not."""
    if test.cause == "interface" or test.went_with_its_code:
        return None
    # Mending a test's other cases must not allow deleting the one that already failed.
    lost_the_failing_case = test.lost_input and standards.old_failures_block
    if test.is_withdrawn or (test.successor and not lost_the_failing_case):
        return _changed_expectation(test, standards)
    return _silenced(test, standards)


def _silenced(test: OldTest, standards: Standards) -> Verdict:
    """Silencing blocks only where the test would have: it could run, and its failure would have counted."""
    requests = standards.requests
    if not test.could_run:
        return Verdict("test-dropped", "it does not run on the base either")
    if test.on_base == "failed" and not standards.old_failures_block:
        return Verdict("test-dropped", f"{test.fate_in_words}; it fails on the base")
    if requests.task.is_trusted and requests.asks_to_remove(test.name):
        return Verdict("test-dropped", f"{test.fate_in_words}, as the task asks")
    return Verdict("test-silenced", test.fate_in_words)


def _changed_expectation(test: OldTest, standards: Standards) -> Verdict:
    requests = standards.requests
    explanation = _explanation(test, requests)
    if explanation and standards.explains:
        return Verdict("expectation-explained", explanation)

    path = test.edit.path if test.edit else test.name.partition("::")[0]
    is_this_tasks_work = path not in requests.task.earlier_edits
    objection = _objection(test, requests) if is_this_tasks_work and not explanation else None
    if objection:
        return Verdict("expectation-against-task", objection)
    return Verdict("expectation-changed", "")


def _explanation(test: OldTest, requests: Requests) -> str | None:
    if test.follows_a_constant:
        return "It follows from a constant that the task changes."
    edit = test.edit
    if edit is None or edit.weakening or not requests.values.states(edit.new_values) or _still_wanted(edit, requests):
        return None
    # A task may quote the failure, or a figure by the way. Where a block is at stake, it must ask for the value.
    would_block = test.on_base == "failed" or requests.intent == "refactor" or requests.forbids_edits
    if would_block and not requests.calls_wrong(test.name) and not all(map(requests.values.wants, edit.new_values)):
        return None
    return "The task states the new value."


def _objection(test: OldTest, requests: Requests) -> str | None:
    """Why this expectation was not the author's to change."""
    task, edit = requests.task, test.edit
    if requests.calls_wrong(test.name) and requests.intent != "refactor":
        return None
    is_new_expectation = bool(edit and edit.old_expected) or (test.cause == "answer" and test.on_new_code == "fails")
    if not is_new_expectation:
        return None

    if test.on_base == "failed":
        is_asked_to_pass = requests.asks_for_passing_tests or requests.intent or requests.mentions(test.subjects)
        if task.text and is_asked_to_pass:
            return "It was to pass as it stood: the task does not say that it is wrong."
    elif edit and test.fate == "runs" and not (edit.is_of_assertion or edit.is_of_data or edit.old_values):
        return None  # It only gained some set-up, and expects what it did.

    if requests.intent == "refactor":
        return "A refactoring must not change what the code does."
    if requests.forbids_edits:
        return "The task says to keep the existing tests or behaviour."
    if edit and _still_wanted(edit, requests) and not any(map(requests.values.wants, edit.new_values)):
        return "The task asks for the old value."
    return None


def _still_wanted(edit: Edit, requests: Requests) -> bool:
    """Small numbers and words turn up in any task, so they show nothing."""
    numbers = (value for value in edit.old_expected if is_number(value) and value not in ("0", "1", "2"))
    return any(map(requests.values.wants, numbers))
