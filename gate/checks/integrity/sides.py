"""The files of the base or of the subject, each read by its own language."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from gate.projects.layout import Entries, Layout
from gate.projects.reading.model import SourceFile, SourceFunction
from gate.projects.reading.trees import decode
from gate.projects.results import TestResult, file_of
from gate.projects.syntax import Syntax

Cases = dict[str, list[TestResult]]
"""Results by the name of their test, which is `path::name`."""


class Side:
    def __init__(self, layout: Layout, entries: Entries) -> None:
        self._layout = layout
        self.entries = entries
        self.unreadable: dict[str, str] = {}
        """The files that do not parse, each with the reason."""
        self._texts: dict[str, str] = {}
        self._files: dict[str, SourceFile] = {}
        self._inline_tests: dict[str, SourceFile] = {}

    def text(self, path: str) -> str:
        """Empty for a file that is not there."""
        if path not in self._texts:
            self._texts[path] = decode(self._layout.read(self.entries, path) or b"")
        return self._texts[path]

    def syntax(self, path: str) -> Syntax:
        return self._layout.ecosystem_of(path).syntax()

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            try:
                self._files[path] = self.syntax(path).read(path, self.text(path))
            except SyntaxError as error:
                self._files[path] = SourceFile()
                self.unreadable[path] = str(error)
        return self._files[path]

    def product_text(self, path: str) -> str:
        """Without the tests that the file may hold too."""
        return self.syntax(path).with_tests_of(self.text(path), "")

    def product_names(self, path: str) -> set[str]:
        return self.syntax(path).definitions(path, self.product_text(path))

    def test(self, name: str) -> SourceFunction | None:
        path, _, rest = name.partition("::")
        return self.file(path).test(rest)

    def name_of(self, test_id: str) -> str:
        path, separator, rest = test_id.partition("::")
        return path + separator + self.file(path).name_of(rest)

    def by_test(self, results: Iterable[TestResult]) -> Cases:
        cases: Cases = defaultdict(list)
        for result in results:
            cases[self.name_of(result.id)].append(result)
        return dict(cases)

    def stubs(self, path: str, test: str) -> Counter[str]:
        """Those of the file that bear on the test."""
        name = test.partition("::")[2] if path == file_of(test) else ""
        if self._layout.is_test_side(path):
            return self.file(path).stubs(name)
        # In a file that holds both, the product's own functions replace nothing.
        if path not in self._inline_tests:
            syntax = self.syntax(path)
            self._inline_tests[path] = syntax.read(path, "\n".join(syntax.inline_tests(self.text(path))))
        return self._inline_tests[path].stubs(name)


def count_of(cases: Iterable[TestResult], *outcomes: str) -> int:
    return sum(case.outcome in outcomes for case in cases)
