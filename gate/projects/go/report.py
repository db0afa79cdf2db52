"""Reads the events of `go test -json`. A subtest's id is `path::TestName[sub/test]`."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property

from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.invocation import Invocation
from gate.projects.results import Outcome, SuiteResult, TestResult

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = regex(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |FAIL\b|PASS$|exit status )")
_FUNCTION = regex(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)
_EXTERNAL_PACKAGE = regex(r"^package \w+_test\b", re.M)
# The packages `x` and `x_test` can each have a test of one name, and Go's events do not tell them apart.
# The one of `x_test` starts second, and has this after its name here.
_TWIN = " (external)"
_MAX_TEXT = 8000


class GoReport:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._suite = SuiteResult()
        self._outcomes: dict[str, dict[str, Outcome | None]] = {}
        """For each package that has not ended, its tests; None while one runs."""
        self._output: dict[tuple[str, str], str] = defaultdict(str)
        self._seconds: dict[tuple[str, str], float] = {}

    def read(self) -> SuiteResult:
        for line in self._invocation.lines():
            try:
                event = load_json(line)
            except ValueError:
                event = None
            if isinstance(event, dict):
                if isinstance(event.get("Elapsed"), int | float):
                    self._seconds[str(event.get("Package")), str(event.get("Test"))] = event["Elapsed"]
                self._take(*(str(event.get(key, "")) for key in ("Action", "Package", "Test", "Output", "ImportPath")))
            else:
                self._note("", "", line + "\n")  # Before Go 1.24, the compiler's errors are not events.
        for package, tests in self._outcomes.items():
            running = [name for name, outcome in tests.items() if outcome is None]
            self._suite.last_begun = running[-1] if running else self._suite.last_begun
            self._add_tests(package, {name: outcome for name, outcome in tests.items() if outcome})
        self._suite.finished = self._suite.started and not self._outcomes
        return self._suite

    def _take(self, action: str, package: str, test: str, output: str, built: str) -> None:
        if action == "build-output":
            self._note("", built.partition(" ")[0], output)
        if not package:
            return
        self._suite.started = True
        tests = self._outcomes.setdefault(package, {})
        test = self._told_from_its_twin(package, test, action)
        if action == "output":
            self._note(package, test, output)
        elif test and (action == "run" or action in _OUTCOMES):
            tests[test] = _OUTCOMES.get(action)
        elif action in _OUTCOMES:
            self._end(package, failed=action == "fail")

    def _told_from_its_twin(self, package: str, test: str, action: str) -> str:
        function, slash, case = test.partition("/")
        tests, twin = self._outcomes[package], function + _TWIN
        if twin in tests and tests[twin] is None:
            return twin + slash + case
        starts_again = action == "run" and not slash and test in tests
        if starts_again and (self._folder(package), twin) in self._functions:
            return twin
        return test

    def _note(self, package: str, test: str, text: str) -> None:
        if not _FRAMING.match(text):
            known = self._output[package, test] + text
            # A test that logs much fails at its end, and a panic names its cause at its start.
            self._output[package, test] = known[:_MAX_TEXT] if "panic: " in known else known[-_MAX_TEXT:]

    def _end(self, package: str, *, failed: bool) -> None:
        tests = self._outcomes.pop(package)
        self._add_tests(package, {name: outcome or "failed" for name, outcome in tests.items() if outcome or failed})
        if not failed:
            self._suite.collected.update(self._id(package, name) for name, outcome in tests.items() if not outcome)
        elif all(outcome in ("passed", "skipped") for outcome in tests.values()):
            compilers = "".join(text for (owner, _), text in self._output.items() if not owner)
            text = self._output["", package] or self._output[package, ""] or compilers
            name = self._folder(package) or "."
            error = TestResult(name, "failed", *self._invocation.place(text), self._invocation.message(text))
            self._suite.collection_errors[name] = error

    def _add_tests(self, package: str, tests: dict[str, Outcome]) -> None:
        below: dict[str, set[Outcome]] = defaultdict(set)
        for name, outcome in tests.items():
            for slash in re.finditer("/", name):
                below[name[: slash.start()]].add(outcome)
        for name, outcome in tests.items():
            # A parent only sums up its subtests, and "passes" when all of them are skipped.
            if name not in below or (outcome == "failed" and "failed" not in below[name]):
                self._suite.add(self._result(package, name, outcome))

    def _result(self, package: str, name: str, outcome: Outcome) -> TestResult:
        folder, function = self._folder(package), name.partition("/")[0]
        path, line = self._functions.get((folder, function), (None, None))
        seconds = self._seconds.get((package, name), 0)
        if outcome == "passed":
            return TestResult(self._id(package, name), outcome, path, line, seconds=seconds)
        text = self._output[package, name] or self._output[package, function] or self._output[package, ""]
        # `t.Error` names its file without the folder.
        whole = re.sub(r"^\s+(?=[\w.-]+\.go:\d)", lambda _: f" {self._invocation.top / folder}/", text, flags=re.M)
        file, row = self._invocation.place(whole, path)
        return TestResult(self._id(package, name), outcome, file, row or line, self._invocation.message(text), seconds)

    def _id(self, package: str, name: str) -> str:
        function, _, case = name.partition("/")
        folder = self._folder(package)
        path, _ = self._functions.get((folder, function), (folder or ".", None))
        function = function.removesuffix(_TWIN)
        return f"{path}::{function}[{case}]" if case else f"{path}::{function}"

    def _folder(self, package: str) -> str:
        return (self._invocation.suite.prefix + package.removeprefix(self._module).lstrip("/")).rstrip("/")

    @cached_property
    def _module(self) -> str:
        found = re.search(r'^\s*module\s+"?([^\s"]+)', self._invocation.text(self._invocation.suite.manifest), re.M)
        return found[1] if found else ""

    @cached_property
    def _functions(self) -> dict[tuple[str, str], tuple[str, int]]:
        """Go's events name no files."""
        found: dict[tuple[str, str], tuple[str, int]] = {}
        external: dict[tuple[str, str], tuple[str, int]] = {}
        for path in self._invocation.files:
            if path.endswith("_test.go") and path.startswith(self._invocation.suite.prefix):
                text = self._invocation.text(path)
                places = external if _EXTERNAL_PACKAGE.search(text) else found
                for function in _FUNCTION.finditer(text):
                    places[posixpath.dirname(path), function[1]] = path, text.count("\n", 0, function.start()) + 1
        for (folder, name), place in external.items():
            if (folder, name) in found:
                name += _TWIN
            found[folder, name] = place
        return found
