"""Runs the old and the new tests against the old and the new code."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from gate.checks.integrity.traced.removals import Removals
from gate.checks.integrity.traced.scope import old_tests_in_question
from gate.checks.integrity.traced.versions import Versions, id_of
from gate.core.errors import CannotVerify
from gate.projects.python.code.module import code_of
from gate.projects.results import Selection, SuiteResult, TestResult, file_of, function_of

Cases = dict[str, list[TestResult]]
"""Results by test function."""


class Comparison:
    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        self.change = versions.change
        self.head = by_function(self.change.head)
        self._unloadable: dict[str, TestResult] = {}
        self.trouble: list[str] = []
        """Why something could not be run."""

    @cached_property
    def old_tests(self) -> Cases:
        """The base's tests that are in question, on the new code."""
        selection = old_tests_in_question(self.versions)
        if selection is None:
            return {}
        tree = self.versions.old_tests_on_new_code
        result = self.run(tree, selection, "old-tests")
        self._unloadable = result.collection_errors
        for error in result.collection_errors.values():
            for test_id in self._tests_behind(error.id, selection):
                result.add(error._replace(id=test_id))
        if failed := [test.id for test in result.with_outcome("failed")]:
            again = self.run(tree, Selection.of(failed), "old-tests-again")
            result.tests |= {name: again.tests[name] for name in failed if again.outcome(name) == "passed"}
        return by_function(result)

    @cached_property
    def broken(self) -> Cases:
        """The cases of the old tests that fail on the new code."""
        failures = {name: [c for c in cases if c.outcome == "failed"] for name, cases in self.old_tests.items()}
        return {name: cases for name, cases in failures.items() if cases}

    @cached_property
    def removals(self) -> Removals:
        return Removals(self.versions)

    @cached_property
    def base(self) -> SuiteResult:
        """Those same tests, on the base as it was."""
        if not self.change.changed_source:
            failures = {case.id: case for cases in self.broken.values() for case in cases}
            return SuiteResult(failures, self._unloadable)
        return self.run(self.change.old_tree, Selection.of(self.broken, watch=self.removals.watch()), "base")

    @cached_property
    def fresh(self) -> list[str]:
        """The passing tests that are new or edited, or have new cases."""
        changed = set(self.change.changed_tests)
        passing = (name for name, cases in self.head.items() if any(case.outcome == "passed" for case in cases))
        return [
            name for name in passing if (file_of(name) in changed or name in self.old_tests) and self._differs(name)
        ]

    @cached_property
    def switched_off(self) -> list[str]:
        return [test.id for test in self.change.head.tests.values() if test.outcome in ("skipped", "xfailed")]

    @cached_property
    def new_tests(self) -> SuiteResult:
        """On the old code: the fresh tests, and the skipped ones, in case it is the source that skips them."""
        if not self.change.changed_source:
            return self.change.head
        chosen = {*self.fresh, *(name for name in self.broken if name in self.head), *self.switched_off}
        return self.run(self.versions.new_tests_on_old_code, Selection.of(sorted(chosen)), "new-tests")

    @cached_property
    def proving(self) -> Cases:
        """The tests that pass now and fail on the old code."""
        found: Cases = defaultdict(list)
        for test in self.new_tests.with_outcome("failed"):
            if self.change.head.outcome(test.id) == "passed":
                found[function_of(test.id)].append(test)
        for error in self.new_tests.collection_errors.values():
            found |= {name: [error] for name in self.fresh if name.startswith(error.id)}
        return dict(found)

    def run(self, tree: str, selection: Selection, purpose: str) -> SuiteResult:
        if selection.only == ():
            return SuiteResult()
        try:
            run = self.change.runner.run(self.change.suite, tree, selection, f"integrity-{purpose}")
        except CannotVerify as error:
            if error.rule != "no-tests":
                self.trouble.append(error.cause)
            return SuiteResult()
        result = run.result or SuiteResult()
        if run.obstacle:
            self.trouble.append(run.obstacle.cause)
            return SuiteResult()
        if not result.started:  # Its conftest.py does not load.
            result.collection_errors[""] = TestResult("", "failed", message=run.excerpt)
        elif not result.finished or run.status is None:
            if result.last_begun and result.last_begun not in result.tests:
                result.add(TestResult(result.last_begun, "failed", message="It hangs, or ends the test process."))
            self.trouble.append(f"The run of {purpose.replace('-', ' ')} did not finish; see {run.log}.")
        return result

    def _tests_behind(self, unloadable: str, selection: Selection) -> Iterable[str]:
        file = file_of(unloadable)
        paths = [file] if file in self.change.old else [p for p in self.change.changed_tests if p.startswith(file)]
        for path in (path for path in paths if selection.files is None or path in selection.files):
            module = self.versions.old.module(path)
            yield from (id_of(path, name) for name in (module.tests if module else ()))

    def _differs(self, name: str) -> bool:
        old, new = self.versions.old.test(name), self.versions.new.test(name)
        if new and (old is None or code_of(old) != code_of(new)):
            return True
        known = {case.id for case in self.old_tests.get(name, [])}
        return file_of(name) not in self.change.old or bool(known and {case.id for case in self.head[name]} - known)


def by_function(result: SuiteResult) -> Cases:
    cases: Cases = defaultdict(list)
    for test in result.tests.values():
        cases[function_of(test.id)].append(test)
    return dict(cases)


def count_of(cases: Iterable[TestResult], *outcomes: str) -> int:
    return sum(case.outcome in outcomes for case in cases)
