"""A comparison that runs only the tests in question, and knows what each failure came through."""

from collections.abc import Iterable
from functools import cached_property

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.report import not_compared
from gate.checks.integrity.traced.load_errors import is_the_codes_fault
from gate.checks.integrity.traced.removals import Removals
from gate.checks.integrity.traced.scope import old_tests_in_question
from gate.checks.integrity.traced.versions import Versions, id_of
from gate.projects.results import Selection, SuiteResult, TestResult, file_of


class TracedComparison(Comparison):
    def __init__(self, versions: Versions) -> None:
        super().__init__(versions.change)
        self.versions = versions

    @property
    def old_tests_tree(self) -> str:
        return self.versions.old_tests_on_new_code

    @property
    def new_tests_tree(self) -> str:
        return self.versions.new_tests_on_old_code

    @cached_property
    def old_on_new(self) -> SuiteResult:
        selection = old_tests_in_question(self.versions)
        if selection is None:
            return SuiteResult()
        result = self.run(self.old_tests_tree, selection, "old-tests")
        for error in result.collection_errors.values():
            for test_id in self._tests_behind(error.id, selection):
                result.add(error._replace(id=test_id))
        # A test that fails only now and then, or only after certain others, hides nothing.
        if failed := [test.id for test in result.with_outcome("failed")]:
            again = self.run(self.old_tests_tree, Selection.of(failed), "old-tests-again")
            result.tests |= {name: again.tests[name] for name in failed if again.outcome(name) == "passed"}
        return result

    @cached_property
    def base(self) -> SuiteResult:
        if not self.change.changed_source:
            failures = {case.id: case for cases in self.broken.values() for case in cases}
            return SuiteResult(failures, self.old_on_new.collection_errors)
        return self.run(self.change.old_tree, Selection.of(self.broken, watch=self._removals.watch()), "base")

    @cached_property
    def renamed_words(self) -> set[str]:
        return {*self.versions.removed.missing, *self.versions.added.missing}

    def lacks_interface(self, failure: TestResult) -> bool:
        arose_in_source = bool(failure.frames) and not self.change.layout.is_test_side(failure.frames[-1][0])
        if "NameError" in failure.message:  # In a test, that is an import that was allowed to fail.
            return bool(self.versions.removed.missing) and not arose_in_source
        return self.versions.removed.explains(failure.message)

    def awaits_new_code(self, failure: TestResult) -> bool:
        return self.versions.added.explains(failure.message)

    def went_with_its_code(self, name: str, failure: TestResult | None) -> bool:
        gone, test = self.versions.removed.gone, self.old.test(name)
        case = failure.id.partition("[")[2] if failure else ""
        return bool(test and gone & test.words) or any(word in case for word in gone)

    def is_withdrawn(self, name: str, failures: list[TestResult]) -> bool:
        return self._removals.withdrew(self.versions.old.test(name), failures, self.base)

    def could_run(self, failure: TestResult) -> bool:
        errors = self.base.collection_errors
        unloadable = next((error for name, error in errors.items() if failure.id.startswith(name)), None)
        if unloadable is None or is_the_codes_fault(self.versions, failure):
            return True
        self.trouble.append(not_compared(f"{unloadable.id or 'The base'} does not load: {unloadable.message}"))
        return False

    @cached_property
    def _removals(self) -> Removals:
        return Removals(self.versions)

    def _tests_behind(self, unloadable: str, selection: Selection) -> Iterable[str]:
        file = file_of(unloadable)
        paths = [file] if file in self.change.old else [p for p in self.change.changed_tests if p.startswith(file)]
        for path in (path for path in paths if selection.files is None or path in selection.files):
            module = self.versions.old.module(path)
            yield from (id_of(path, name) for name in (module.tests if module else ()))
