"""JUnit XML: read from any runner, and written for the evidence."""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.results import Outcome, SuiteResult, TestResult, project_path
from gate.projects.xml_reports import UNREADABLE, parse_report, without_colours

_BATCH = 200
_MAX_TEXT = 8000
_PLACE = regex(r'([\w./@+-]{1,300}\.\w{1,6})(?::|", line )(\d{1,9})')
_NOT_XML = regex("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XDIST_GROUP = regex(r"@[^\]]*$")
_SUITES = ("testsuite", "testsuites")
# Surefire's words, which Gradle, nextest and Playwright use too. Every rerun failed, or else the last one passed.
_FAILURES = ("failure", "error", "rerunfailure", "rerunerror")
_FLAKES = ("flakyfailure", "flakyerror")
_STATUSES: dict[str, Outcome] = {
    **dict.fromkeys(("notrun", "skipped", "disabled"), "skipped"),
    **dict.fromkeys(("fail", "failed", "error"), "failed"),
}
_OUTSIDE = "(outside any test)"


class Case(NamedTuple):
    test: TestResult
    """Its id is the class and the name, which other tests may have too."""
    attributes: dict[str, str]
    suites: tuple[str, ...]
    file: str
    report_folder: str


@dataclass
class _OpenSuite:
    name: str
    counts_failures: bool
    has_failure: bool = False
    """Something in it accounts for the failures that it counts."""


@dataclass
class _OpenCase:
    attributes: dict[str, str]
    tags: set[str] = field(default_factory=set)
    text: str = ""


def read_junit(reports: list[Path], folder: Path, files: Container[str]) -> SuiteResult:
    """`files` are the project's paths, by which a failure's place is recognised in its text."""
    namesakes: dict[str, list[Case]] = defaultdict(list)
    for report in reports:
        for case in read_cases(report, folder, files):
            namesakes[case.test.id].append(case)
    suite = SuiteResult(started=True, finished=True)
    suite.add_distinct(test for cases in namesakes.values() for test in _told_apart(cases))
    return suite


def read_cases(report: Path, folder: Path, files: Container[str]) -> list[Case]:
    """For an ecosystem that knows the runner, and so can give each test a better id."""
    reader = _Reader(report, folder, files)
    try:
        parse_report(report, reader.start, reader.end, reader.characters)
    except UNREADABLE as error:
        name = project_path(str(report), folder) or "The test command's report"
        cause = f"{name} is not readable JUnit XML: {error}."
        raise CannotVerify(cause, "Check the command's report option.") from error
    return reader.cases


def _told_apart(cases: list[Case]) -> list[TestResult]:
    """Tests of one name, each with what sets it apart in front. Any other test keeps the id that its runner shows."""
    if len(cases) == 1:
        return [cases[0].test]
    labels = [(case.report_folder, case.file, "::".join(filter(None, case.suites))) for case in cases]
    differs = [len(set(column)) > 1 for column in zip(*labels, strict=True)]
    tests = []
    for case, label in zip(cases, labels, strict=True):
        parts = [part for part, is_telling in zip(label, differs, strict=True) if part and is_telling]
        tests.append(case.test._replace(id="::".join([*parts, case.test.id])))
    return tests


class _Reader:
    def __init__(self, report: Path, folder: Path, files: Container[str]) -> None:
        self.cases: list[Case] = []
        self._folder, self._files = folder, files
        self._report_folder = os.path.relpath(report.parent, folder)
        self._suites: list[_OpenSuite] = []
        self._case: _OpenCase | None = None
        self._in_problem = False
        self._is_from_pytest = False
        self._pytest_cases: dict[str, int] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.lower().rpartition(":")[2]
        if tag in _SUITES:
            name = without_colours(attributes.get("name", ""))
            self._is_from_pytest |= name in ("pytest", "pytest tests")
            counts_failures = any(attributes.get(key, "").strip("0 ") for key in ("failures", "errors"))
            self._suites.append(_OpenSuite(name if tag == "testsuite" else "", counts_failures))
        elif tag == "testcase":
            self._case = _OpenCase(attributes)
        elif self._case is None:
            if tag in _FAILURES:
                self._add_outside(without_colours(attributes.get("message", "")))
        elif tag in (*_FAILURES, *_FLAKES):
            self._case.tags.add(tag)
            self._in_problem = True
            self.characters("\n" + attributes.get("message", "") + "\n")
        elif tag == "skipped":
            self._case.tags.add("todo" if attributes.get("type") == "todo" else tag)

    def characters(self, text: str) -> None:
        if self._case and self._in_problem and len(self._case.text) < _MAX_TEXT:
            self._case.text += text

    def end(self, tag: str) -> None:
        tag = tag.lower().rpartition(":")[2]
        self._in_problem = False
        if tag == "testcase" and self._case:
            self._add_case(self._case)
            self._case = None
        elif tag in _SUITES:
            if self._suites[-1].counts_failures and not self._suites[-1].has_failure:
                self._add_outside("")
            self._suites.pop()

    def _add_case(self, case: _OpenCase) -> None:
        group, name = (without_colours(case.attributes.get(key, "")) for key in ("classname", "name"))
        if self._is_from_pytest:
            name = _XDIST_GROUP.sub("", name)
        text = case.text if len(case.text) < _MAX_TEXT else case.text[:_MAX_TEXT].rpartition(" ")[0]
        text = without_colours(text)
        lines = dict.fromkeys(line.strip() for line in text.splitlines() if line.strip())
        test_id = "::".join(dict.fromkeys(filter(None, (group, name)))) or "unnamed"
        test = TestResult(test_id, _outcome(case), *self._place(case.attributes, text), "\n".join(lines))
        is_flaky = test.outcome == "passed" and not case.tags.isdisjoint(_FLAKES)
        if test.outcome == "failed" or not case.tags.isdisjoint((*_FAILURES, *_FLAKES)):
            self._note_failure()
        self._add(test._replace(is_flaky=is_flaky), case.attributes)

    def _add_outside(self, message: str) -> None:
        name = "::".join([*(suite.name for suite in self._suites if suite.name), _OUTSIDE])
        self._note_failure()
        self._add(TestResult(name, "failed", message=message or "The report counts a failure that no test shows."), {})

    def _add(self, test: TestResult, attributes: dict[str, str]) -> None:
        suites = tuple(suite.name for suite in self._suites)
        file = project_path(attributes.get("file", ""), self._folder) or ""
        case = Case(test, attributes, suites, file, self._report_folder)
        # pytest's names are unique. It repeats one for each rerun, and for an error in a failed test's teardown.
        at = self._pytest_cases.setdefault(test.id, len(self.cases)) if self._is_from_pytest else len(self.cases)
        if at == len(self.cases):
            self.cases.append(case)
        elif self.cases[at].test.outcome != "failed":
            is_flaky = test.outcome == self.cases[at].test.outcome == "passed"
            self.cases[at] = case._replace(test=test._replace(is_flaky=is_flaky))

    def _note_failure(self) -> None:
        for suite in self._suites:
            suite.has_failure = True

    def _place(self, case: dict[str, str], text: str) -> tuple[str | None, int | None]:
        named = [(file, int(line)) for file, line in _PLACE.findall(text)]
        line = case.get("line", "")
        own = (case.get("file", ""), int(line) if line.isdecimal() and len(line) < 10 else None)
        for file, number in (*(place for place in named if place[0].endswith(own[0])), own):
            path = project_path(file.removeprefix("//"), self._folder)
            if path is not None and path in self._files:
                return path, number or None
        return None, None


def _outcome(case: _OpenCase) -> Outcome:
    if not case.tags.isdisjoint(_FAILURES):
        return "xfailed" if "todo" in case.tags else "failed"
    stated = _STATUSES.get(case.attributes.get("status", "").lower(), "passed")
    return "skipped" if stated == "passed" and case.tags & {"skipped", "todo"} else stated


def write_junit(suite: SuiteResult, redact: Callable[[str], str]) -> Iterator[str]:
    """Redacts before escaping, which would disguise a secret."""

    tests = [*suite.collection_errors.values(), *suite.tests.values()]
    failures = sum(test.outcome == "failed" for test in tests)
    yield '<?xml version="1.0" encoding="utf-8"?>\n'
    yield f'<testsuite name="tests" tests="{len(tests)}" failures="{failures}">\n'
    for start in range(0, len(tests), _BATCH):
        batch = tests[start : start + _BATCH]
        names = _redact_all([part for test in batch for part in test.id.rpartition("::")[::2]], redact)
        yield "".join(map(_test_case, batch, names[::2], names[1::2], repeat(redact)))
    yield "</testsuite>\n"


def _redact_all(texts: list[str], redact: Callable[[str], str]) -> list[str]:
    """One look at them all, each on its own line, is far quicker, and nearly always finds nothing."""
    joined = "\n".join(texts)
    return texts if redact(joined) == joined else list(map(redact, texts))


def _test_case(test: TestResult, group: str, name: str, redact: Callable[[str], str]) -> str:
    tag = {"failed": "failure", "passed": None}.get(test.outcome, "skipped")
    inner = f"<{tag} message={_quoted(redact(test.message))}/>" if tag else ""
    return f'<testcase classname={_quoted(group)} name={_quoted(name)} time="{test.seconds:.3f}">{inner}</testcase>\n'


def _quoted(text: str) -> str:
    text = _NOT_XML.sub("?", text)
    for plain, escaped in (("&", "&amp;"), ("<", "&lt;"), ('"', "&quot;"), ("\n", "&#10;")):
        text = text.replace(plain, escaped)
    return f'"{text}"'
