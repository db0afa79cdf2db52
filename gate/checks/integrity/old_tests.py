"""Gathers the facts about each of the base's tests. Some cost a run, so only a failing test gets them all."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from gate.checks.integrity.causes import cause_of
from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.constants import tests_following_constants
from gate.checks.integrity.detours import Detours
from gate.checks.integrity.edits import Edits
from gate.checks.integrity.facts import Cause, Edit, Fate, OldTest
from gate.checks.integrity.requests import Requests
from gate.checks.integrity.sides import count_of
from gate.checks.integrity.successors import Successors
from gate.core.words import count
from gate.projects.results import TestResult, file_of

_SWITCHED_OFF = {"skipped": "now skipped", "xfailed": "now an expected failure"}


class OldTests:
    def __init__(self, comparison: Comparison, detours: Detours, requests: Requests) -> None:
        self._comparison = comparison
        self._detours = detours
        self._requests = requests
        self._successors = Successors(comparison)
        self._edits = Edits(comparison)

    def __iter__(self) -> Iterator[OldTest]:
        comparison = self._comparison
        # The tests check reports a test that fails in the subject's own run.
        names = [name for name in comparison.old_tests if not count_of(comparison.head(name), "failed")]
        # Those that only moved come first, so that none of them can stand in for a failing test that was removed.
        yield from (self._passing(name) for name in names if name not in comparison.broken)
        yield from (self._unloaded(name, cases) for name, cases in comparison.unloaded.items())
        yield from (self._failing(name) for name in names if name in comparison.broken)

    def _passing(self, name: str) -> OldTest:
        cases = self._comparison.old_tests[name]
        test = self._with_fate(OldTest(name, "passes", "runs"), count_of(cases, "passed"))
        if test.fate == "runs" and count_of(cases, "passed"):
            return replace(test, edit=self._edits.of_passing(name))
        return test

    def _unloaded(self, name: str, on_base: list[TestResult]) -> OldTest:
        comparison = self._comparison
        failure = next((case for case in on_base if case.outcome == "failed"), None)
        test = OldTest(name, "does not load", "runs", failure=failure, on_base="failed" if failure else "passed")
        if count_of(comparison.head(name), "failed"):
            return test  # The tests check reports it.
        test = self._with_fate(test, count_of(on_base, "passed", "failed"))
        if test.fate != "runs" or not count_of(comparison.head(name), "passed"):
            return test
        return replace(
            test, successor=name, edit=self._edits.of_failing(name, name, None), subjects=self._subjects(name)
        )

    def _with_fate(self, test: OldTest, passed_before: int) -> OldTest:
        """For a test that is not known to fail."""
        name = test.name
        missing = passed_before - count_of(self._comparison.head(name), "passed")
        if missing <= 0:
            return test
        test = replace(test, fate_in_words=self._fate_in_words(name, missing))
        if self._comparison.head(name) or self._comparison.new.test(name):
            return replace(test, fate="switched off")
        if self._comparison.went_with_its_code(name, None):
            return replace(test, fate="removed", went_with_its_code=True)
        successor = self._successors.moved_to(name) or self._successors.rewritten_as(name)
        return replace(test, fate="removed", successor=successor)

    def _failing(self, name: str) -> OldTest:
        comparison = self._comparison
        failures = comparison.broken[name]
        # A failure over a function that the change removed or renamed needs no further excuse.
        unexplained = [failure for failure in failures if not comparison.lacks_interface(failure)]
        failure = (unexplained or failures)[0]
        ran_before = count_of(comparison.old_tests[name], "passed", "failed")
        missing = ran_before - count_of(comparison.head(name), "passed")
        fate, successor = self._fate(name, failures, missing)
        now = comparison.new.test(name)
        test = OldTest(
            name,
            "fails",
            fate,
            fate_in_words=self._fate_in_words(name, missing),
            successor=successor,
            edit=Edit(file_of(name), now.line if now else None),
            subjects=self._subjects(name),
            failure=failure,
            cause=self._cause(failure) if unexplained else "interface",
            on_base=comparison.on_base(failure),
        )
        if test.on_base in ("skipped", "xfailed"):
            return test
        if successor:
            return self._edited(test, successor, failure)
        if fate == "removed":
            return self._removed(test, unexplained)
        return replace(test, could_run=comparison.could_run(failure))

    def _fate(self, name: str, failures: list[TestResult], missing: int) -> tuple[Fate, str | None]:
        """With the test that it now is, if it still runs in full."""
        comparison = self._comparison
        cases = comparison.head(name)
        is_switched_off = any(comparison.change.head.outcome(case.id) in _SWITCHED_OFF for case in failures)
        if is_switched_off or self._now_expects_failure(name) or self._has_skipped_namesake(name):
            return "switched off", None
        if missing <= 0:
            return "runs", name
        if not cases and (moved := self._successors.moved_to(name)):
            return "runs", moved
        is_deleted = comparison.new.test(name) is None or count_of(cases, "passed")
        return "removed" if is_deleted else "switched off", None

    def _edited(self, test: OldTest, successor: str, failure: TestResult) -> OldTest:
        comparison, detours, name = self._comparison, self._detours, test.name
        if test.cause == "interface":
            return replace(test, edit=self._edits.of_failing(name, successor, None))
        if not comparison.could_run(failure):
            return replace(test, could_run=False)

        edit = self._edits.of_failing(name, successor, failure)
        proofs = comparison.proving.get(successor, [])
        pins = any(not comparison.awaits_new_code(case) for case in proofs)
        test = replace(test, edit=edit, pins_new_behaviour=pins, follows_a_constant=name in self._following_constants)
        if edit.weakening or (pins and test.on_base != "failed"):
            return test  # No further fact could change the verdict.

        test = replace(test, stub=None if test.cause == "surroundings" else detours.stub(name, failure))
        if test.stub:
            return test
        only_adds = not (edit.is_of_assertion or edit.old_values)
        if test.cause == "answer" and only_adds and detours.mocks_the_outside(name, successor):
            return replace(test, cause="surroundings")
        test = replace(test, outcome_hook=None if edit.is_of_assertion else detours.outcome_hook())
        if test.on_base == "failed" and test.cause == "answer":
            return replace(test, lost_input=detours.lost_input(name, successor, failure))
        return replace(test, hides_the_change=self._hides_the_change(test, successor, failure))

    def _hides_the_change(self, test: OldTest, successor: str, failure: TestResult) -> bool:
        comparison = self._comparison
        if test.on_base != "passed" or test.cause != "answer" or successor in comparison.proving:
            return False
        if test.edit and self._gives_a_new_option(successor, test.edit):
            return False  # It asks for the old behaviour, which is still there.
        ran_on_old_code = any(case.id in comparison.new_on_old.tests for case in comparison.head(successor))
        return ran_on_old_code and not self._is_from_stricter_check(failure) and not self._detours.shown_by(failure)

    def _gives_a_new_option(self, name: str, edit: Edit) -> bool:
        """As a keyword or a field, or as a function that it calls."""
        test = self._comparison.new.test(name)
        options = {*re.findall(r"[({,]\s*(\w+)\s*[:=](?!=)", test.text), *test.calls} if test else set()
        return bool(options & edit.new_names & self._comparison.new_source_words)

    def _removed(self, test: OldTest, unexplained: list[TestResult]) -> OldTest:
        comparison, name = self._comparison, test.name
        if not unexplained or comparison.went_with_its_code(name, unexplained[0]):
            return replace(test, went_with_its_code=True)
        failure = unexplained[0]
        test = replace(test, could_run=comparison.could_run(failure))
        heir = self._heir(test, failure)
        if heir is None:
            return replace(test, is_withdrawn=comparison.is_withdrawn(name, unexplained))

        asks_less = test.on_base == "failed" and test.cause == "answer"
        return replace(
            test,
            successor=heir,
            edit=replace(self._edits.of_failing(name, heir, failure), weakening=None),
            lost_input=self._detours.lost_input(name, heir, failure) if asks_less else None,
            follows_a_constant=name in self._following_constants,
        )

    def _heir(self, test: OldTest, failure: TestResult) -> str | None:
        """The test that states the new behaviour, where a failing test or case is gone."""
        if heir := self._successors.replaced_by(test.name, failure):
            return heir
        if test.name in self._comparison.proving:
            return test.name
        old = self._comparison.old.test(test.name)
        expected_an_error = old is not None and any(assertion.expects_error for assertion in old.assertions)
        if test.on_base != "failed" and expected_an_error:
            return self._detours.shown_by(failure)  # What was an error is now a feature.
        return None

    def _cause(self, failure: TestResult) -> Cause:
        deepest = failure.frames[-1][0] if failure.frames else failure.path or ""
        return cause_of(failure, arose_in_test=self._comparison.change.layout.is_test_side(deepest))

    def _is_from_stricter_check(self, failure: TestResult) -> bool:
        """The product may ship assertion helpers, and one that is tightened can expose a test that was wrong."""
        path, line = failure.frames[-1] if failure.frames else ("", 0)
        if path not in self._comparison.change.changed_source or "AssertionError" not in failure.message:
            return False
        helpers = self._comparison.new.file(path).helpers
        return any(
            line in helper.lines for name, helper in helpers.items() if name.startswith(("assert", "raises", "warns"))
        )

    def _now_expects_failure(self, name: str) -> bool:
        comparison = self._comparison
        old, new = comparison.old.test(name), comparison.new.test(name)
        before = any(item and item.expects_failure for item in (old, *comparison.old_tests.get(name, ())))
        now = any(item and item.expects_failure for item in (new, *comparison.head(name)))
        return now and not before

    def _has_skipped_namesake(self, name: str) -> bool:
        """In a JUnit report, a test's id grows when it gains a namesake. That one must not stand in for a skip."""
        known = self._comparison.old_on_new.tests
        return any(test.id.endswith(f"::{name}") and test.id not in known for test in self._comparison.switched_off)

    def _fate_in_words(self, name: str, missing: int) -> str:
        comparison = self._comparison
        cases = comparison.head(name) or comparison.head(file_of(name))
        for case in cases:
            if case.outcome in _SWITCHED_OFF:
                return _SWITCHED_OFF[case.outcome]
        if cases:
            return f"{count(missing, 'case')} dropped" if missing > 0 else _SWITCHED_OFF["xfailed"]
        return "deselected, or no longer collected" if comparison.new.test(name) else "removed"

    def _subjects(self, name: str) -> frozenset[str]:
        old = self._comparison.old.test(name)
        return frozenset([name.partition("::")[2], *((*old.calls, *old.inputs) if old else ())])

    @cached_property
    def _following_constants(self) -> set[str]:
        return tests_following_constants(self._comparison, self._requests.values)
