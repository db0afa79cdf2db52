"""A comparison that sees the runner only from outside. It runs whole files, and knows of a failure only its message."""

import posixpath
import re
from functools import cached_property

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.report import not_compared
from gate.checks.integrity.reported.file_split import FileSplit
from gate.checks.integrity.sides import Cases
from gate.core.regex import regex
from gate.projects.results import Selection, SuiteResult, TestResult, file_of

_ABSENT_NAME = regex(
    r"(\w+)\)? is not (?:a function|a constructor|defined)|(?:attribute|import name) '(\w+)'|No \"(\w+)\" export"
)
_OPTION = regex(r"""["']-*(\w[\w-]{3,})["']|\b(?:opt|opts|options|config|cfg|flags|settings)\??\.(\w{4,})""")


class ReportedComparison(Comparison):
    def __init__(self, split: FileSplit, files: list[str], old_on_new: SuiteResult) -> None:
        """`old_on_new` is what the base's version of `files` did on the new code. No files means all."""
        super().__init__(split.change)
        self._split = split
        self._files = files
        self._old_on_new = old_on_new

    @cached_property
    def old_tests_tree(self) -> str:
        return self._split.old_tests_on_new_code()

    @cached_property
    def new_tests_tree(self) -> str:
        return self._split.new_tests_on_old_code()

    @property
    def old_on_new(self) -> SuiteResult:
        return self._old_on_new

    @cached_property
    def base(self) -> SuiteResult:
        if not self.change.has_source_edits:
            return self._old_on_new  # That was the base's code. In a second run, a flaky test would look broken.
        result = self.run(self.change.old_tree, Selection(tuple(self._files) or None), "base")
        if not result.tests:
            why = "\n".join(error.message for error in result.collection_errors.values())
            self.trouble.append(not_compared(f"The base's own suite does not run.\n{why}"))
        return result

    @cached_property
    def unloaded(self) -> Cases:
        errors = self._old_on_new.collection_errors
        if not errors:
            return {}
        unseen = self.old.by_test(test for test in self.base.tests.values() if test.id not in self._old_on_new.tests)
        unseen = {name: cases for name, cases in unseen.items() if name not in self.old_tests}
        is_explained = all(self.went_with_its_code(name, None) for name in unseen)
        for name, error in errors.items():
            if not is_explained or name in self.base.collection_errors:
                self.trouble.append(not_compared(f"{name} does not load:\n{error.message}", error.path))
                break
        return unseen

    @cached_property
    def renamed_words(self) -> set[str]:
        return self._split.removed_names | self._split.added_names

    def lacks_interface(self, failure: TestResult) -> bool:
        return bool(_absent_names(failure) & self._split.removed_names)

    def awaits_new_code(self, failure: TestResult) -> bool:
        does_not_build = failure.id in self.new_on_old.collection_errors
        return does_not_build or bool(_absent_names(failure) & self._split.added_names)

    def went_with_its_code(self, name: str, failure: TestResult | None) -> bool:
        removed, path = self._split.removed_names, file_of(name)
        test = self.old.test(name)
        title = (failure.id if failure else name).partition("::")[2]
        if removed & {*(test.words if test else ()), *re.findall(r"\w+", title)}:
            return True
        if path in self.change.new or path not in self.change.old:
            return False
        deleted = [file for file in self._split.source if file not in self.change.new]
        errors = self._old_on_new.collection_errors
        error = errors.get(path) or errors.get(posixpath.dirname(path) or ".")
        said = set(re.findall(r"[\w-]+", error.message)) if error else set()
        return path in deleted or bool(said & (removed | set(map(_module_name, deleted))))

    def is_withdrawn(self, name: str, failures: list[TestResult]) -> bool:
        """Where the test gives the code an option or a keyword that the source has lost altogether."""
        test = self.old.test(name)
        given = {value.strip("'").lstrip("-") for value in test.inputs} | test.words if test else set()
        return bool(given & self._lost_words)

    def could_run(self, failure: TestResult) -> bool:
        return self.on_base(failure) is not None

    @cached_property
    def _lost_words(self) -> set[str]:
        """The one-word literals, and the fields of options, that the changed source no longer has."""
        before: set[str] = set()
        now: set[str] = set()
        for path in self._split.source:
            before.update("".join(groups) for groups in _OPTION.findall(self.old.product_text(path)))
            now.update(re.findall(r"[\w-]+", self.new.product_text(path).replace("--", " ")))
        return before - now


def _absent_names(failure: TestResult) -> set[str]:
    return {"".join(groups) for groups in _ABSENT_NAME.findall(failure.message)}


def _module_name(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("index", "mod") or path.endswith(".go") else stem
