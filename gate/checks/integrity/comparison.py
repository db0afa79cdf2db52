"""Runs the old and the new tests against the old and the new code.

There are two ways to make those runs: `traced/` from inside the test process, and `reported/` from outside.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from gate.checks.integrity.report import not_compared
from gate.checks.integrity.sides import Cases, count_of
from gate.checks.integrity.suite_change import SuiteChange
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.results import Outcome, Selection, SuiteResult, TestResult, file_of


class Comparison(ABC):
    def __init__(self, change: SuiteChange) -> None:
        self.change = change
        self.old, self.new = change.old_side, change.new_side
        self.trouble: list[Finding] = []
        """What could not be run, and why."""
        self._head_by_test: dict[str, Cases] = {}

    # The runs. Each is made when it is first needed.

    @property
    @abstractmethod
    def old_tests_tree(self) -> str:
        """The new code with the base's tests and harness."""

    @property
    @abstractmethod
    def new_tests_tree(self) -> str:
        """The old code with the subject's tests and harness."""

    @property
    @abstractmethod
    def old_on_new(self) -> SuiteResult:
        """The base's tests that the change could have touched, on the new code."""

    @property
    @abstractmethod
    def base(self) -> SuiteResult:
        """At least those of them that do not pass there, on the base as it was."""

    @cached_property
    def new_on_old(self) -> SuiteResult:
        """On the old code: the fresh tests, and the skipped ones, in case it is the source that skips them."""
        if not self.change.has_source_edits or self.new_tests_tree == self.change.new_tree:
            return self.change.head
        chosen = {*self.fresh, *filter(self.head, self.broken), *(test.id for test in self.switched_off)}
        return self.run(self.new_tests_tree, Selection.of(sorted(chosen)), "new-tests")

    def run(self, tree: str, selection: Selection, purpose: str) -> SuiteResult:
        """What went wrong goes to `trouble`. A runner may run more than was chosen."""
        if selection.only == ():
            return SuiteResult()
        try:
            run = self.change.runner.run(self.change.suite, tree, selection, f"integrity-{purpose}")
        except CannotVerify as error:
            if error.rule != "no-tests":
                self.trouble.append(not_compared(error.cause))
            return SuiteResult()
        result = run.result or SuiteResult()
        if run.obstacle:
            self.trouble.append(not_compared(run.obstacle.cause))
            return SuiteResult()
        if not result.started:  # Its set-up does not load.
            result.collection_errors[""] = TestResult("", "failed", message=run.excerpt)
        elif not result.finished or run.status is None:
            if result.last_begun and result.last_begun not in result.tests:
                result.add(TestResult(result.last_begun, "failed", message="It hangs, or ends the test process."))
            self.trouble.append(not_compared(f"The run of {purpose.replace('-', ' ')} did not finish; see {run.log}."))
        return result

    # What the language can tell of a failure

    @property
    @abstractmethod
    def renamed_words(self) -> set[str]:
        """The names that the source gains or loses."""

    @abstractmethod
    def lacks_interface(self, failure: TestResult) -> bool:
        """Whether an old test fails for want of a name that the change removed, or calls one in the old way."""

    @abstractmethod
    def awaits_new_code(self, failure: TestResult) -> bool:
        """Whether a new test fails on the old code only for want of a name that the change adds."""

    @abstractmethod
    def went_with_its_code(self, name: str, failure: TestResult | None) -> bool: ...

    @abstractmethod
    def is_withdrawn(self, name: str, failures: list[TestResult]) -> bool:
        """Whether the test fails only because behaviour was taken away."""

    @abstractmethod
    def could_run(self, failure: TestResult) -> bool:
        """On the base, but for a fault of the code's."""

    @cached_property
    def new_source_words(self) -> set[str]:
        """The names that the changed source did not mention before, such as that of a new option."""
        before: set[str] = set()
        now: set[str] = set()
        for path in filter(self.change.layout.is_code, self.change.changed_source):
            before |= self.old.syntax(path).words(path, self.old.product_text(path))
            now |= self.new.syntax(path).words(path, self.new.product_text(path))
        return now - before

    # The results, test by test

    def head(self, name: str) -> list[TestResult]:
        """A test's cases in the subject's own run."""
        return self.head_of_file(file_of(name)).get(name, [])

    def head_of_file(self, path: str) -> Cases:
        if path not in self._head_by_test:
            self._head_by_test[path] = self.new.by_test(self._head_by_file.get(path, ()))
        return self._head_by_test[path]

    @cached_property
    def old_tests(self) -> Cases:
        """From `old_on_new`, less the files in which nothing happened: there is no need to parse those."""
        results = self.old_on_new.tests.values()
        eventful = {file_of(test.id) for test in results if not self._is_as_it_was(test)}
        eventful.update(self.change.changed)
        return self.old.by_test(test for test in results if file_of(test.id) in eventful)

    @cached_property
    def broken(self) -> Cases:
        """The cases of the old tests that fail on the new code."""
        failed = {name: [case for case in cases if case.outcome == "failed"] for name, cases in self.old_tests.items()}
        return {name: cases for name, cases in failed.items() if cases}

    @cached_property
    def unloaded(self) -> Cases:
        """The base's results for the tests that do not load on the new code, where the runner cannot name those."""
        return {}

    @cached_property
    def fresh(self) -> list[str]:
        """The passing tests that are new or edited, or have new cases."""
        files = {*self.change.changed, *map(file_of, self.old_tests)}
        tests = (item for path in self._head_by_file if path in files for item in self.head_of_file(path).items())
        return [name for name, cases in tests if count_of(cases, "passed") and self._differs(name)]

    @cached_property
    def switched_off(self) -> list[TestResult]:
        return [test for test in self.change.head.tests.values() if test.outcome in ("skipped", "xfailed")]

    @cached_property
    def proving(self) -> Cases:
        """The tests that pass now and fail on the old code."""
        result = self.new_on_old
        found = self.new.by_test(self.newly_failing(result))
        if result.collection_errors:
            ran = set(map(self.new.name_of, result.tests))
            error = next(iter(result.collection_errors.values()))
            for name in self.fresh:
                if name not in ran:
                    found[name] = [result.collection_errors.get(file_of(name), error)]
        return found

    def on_base(self, failure: TestResult) -> Outcome | None:
        """A test that fails before it reaches its cases is reported without them, and stands for them all."""
        outcomes = {case.outcome for case in self._base_by_test.get(self.old.name_of(failure.id), ())}
        return self.base.outcome(failure.id) or ("passed" if outcomes == {"passed"} else None)

    def failing_without(self, tree: str, selection: Selection) -> list[TestResult]:
        """The subject's passing tests that fail on this variant of it."""
        return self.newly_failing(self.run(tree, selection, "without"))

    def newly_failing(self, result: SuiteResult) -> list[TestResult]:
        """Those of its failures that pass in the subject's own run."""
        return [test for test in result.with_outcome("failed") if self.change.head.outcome(test.id) == "passed"]

    def outcomes_on_base(self, tests: Iterable[TestResult]) -> SuiteResult:
        return self.run(self.change.old_tree, Selection.of(test.id for test in tests), "base")

    def _is_as_it_was(self, test: TestResult) -> bool:
        return test.outcome != "failed" and self.change.head.outcome(test.id) == test.outcome

    def _differs(self, name: str) -> bool:
        old, new = self.old.test(name), self.new.test(name)
        if file_of(name) not in self.change.old or (new and (old is None or old.code != new.code)):
            return True
        known = {case.id for case in self.old_tests.get(name, [])}
        if not known:
            # With no text to go by, a test is new if the base's version of its file reported others and not it.
            return new is None and file_of(name) in self._files_of_old_tests
        return any(case.id not in known for case in self.head(name))

    @cached_property
    def _files_of_old_tests(self) -> set[str]:
        return {file_of(name) for name in self.old_tests if not self.old.file(file_of(name)).tests}

    @cached_property
    def _head_by_file(self) -> dict[str, list[TestResult]]:
        found = defaultdict(list)
        for test in self.change.head.tests.values():
            found[file_of(test.id)].append(test)
        return found

    @cached_property
    def _base_by_test(self) -> Cases:
        files = set(map(file_of, self.broken))
        return self.old.by_test(test for test in self.base.tests.values() if file_of(test.id) in files)
