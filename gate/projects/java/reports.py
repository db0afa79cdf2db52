"""Reads the JUnit reports that Maven or Gradle wrote during one run. An id is `path::Nested::method[case]`."""

import json
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.invocation import Invocation
from gate.projects.junit import Case, read_cases
from gate.projects.results import SuiteResult, TestResult

_BUILD_FILE = regex(r"(?:^|/)(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$")
_REPORTS = ("target/*-reports/TEST-*.xml", "build/test-results/*/TEST-*.xml")
_SOURCES = (".java", ".kt", ".groovy", ".scala")
# Such as `total`, `total()`, `total(int, int)[2]` or `total{int}[2]`.
_METHOD = regex(r"(\w+)(?:[({][^(){}]*[)}])?\s*(\[.*)?", re.S)


class ReportObserver:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._earlier = invocation.report.with_suffix(".java-reports")

    def variables(self) -> dict[str, str]:
        """It needs none, but notes the reports that are there before the run: those are not this run's."""
        self._earlier.write_text(json.dumps(self._stamps()))
        return {}

    def results(self) -> SuiteResult | None:
        earlier = load_json(self._earlier.read_bytes())
        fresh = [Path(report) for report, stamp in self._stamps().items() if earlier.get(report) != stamp]
        if not fresh:
            return None
        tests = []
        for report in fresh:
            tests += [self._test(case) for case in read_cases(report, self._invocation.top, ())]
        suite = SuiteResult(started=True, finished=True)
        suite.add_distinct(tests)
        return suite

    def require_complete(self, output: str) -> None:
        """Both tools fail the build when the tests' process ends early."""

    def _stamps(self) -> dict[str, int]:
        invocation = self._invocation
        modules = {posixpath.dirname(path) for path in invocation.files if _BUILD_FILE.search(path)}
        if modules:
            # A Gradle module needs no script of its own.
            modules |= {f"/{path}".partition("/src/")[0].lstrip("/") for path in invocation.files if "/src/" in path}
        reports = [report for each in modules for glob in _REPORTS for report in (invocation.top / each).glob(glob)]
        return {str(report): report.stat().st_ctime_ns for report in sorted(reports)}

    def _test(self, case: Case) -> TestResult:
        class_name = case.attributes.get("classname", "")
        # With a display name in its place, only the report's own name tells the class.
        for name in (class_name, *reversed(case.suites)):
            outer, *nested = name.split("$")
            if path := self._file_of(outer, case.report_folder):
                break
        else:
            return case.test

        title = " ".join(case.attributes.get("name", "").split())
        if method := _METHOD.fullmatch(title):
            title = method[1] + (method[2] or "")
        line = None
        if place := re.search(rf"\({re.escape(posixpath.basename(path))}:(\d{{1,9}})\)", case.test.message):
            line = int(place[1])
        text = re.sub(r"(?m)^(?=at |\.\.\. \d)", "  at ", case.test.message)
        message = text and self._invocation.message(text, path, line)
        test_id = "::".join([path, *nested, title or "(the whole class)"])
        return case.test._replace(id=test_id, path=path, line=line, message=message)

    def _file_of(self, class_name: str, report_folder: str) -> str | None:
        """Of the files of that name, the one in the report's module and the class's package."""
        module = re.split(r"(?:^|/)(?:target/[^/]*|build/test-results/[^/]*)$", report_folder)[0]
        package, _, name = class_name.rpartition(".")

        def closeness(path: str) -> tuple[bool, bool]:
            is_in_module = path.startswith(posixpath.join(module, "src/"))
            return is_in_module, posixpath.dirname(path).endswith(package.replace(".", "/"))

        return max(self._sources.get(name, ()), key=closeness, default=None)

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        """By the file's name without its ending."""
        found = defaultdict(list)
        for path in self._invocation.files:
            if path.endswith(_SOURCES):
                found[posixpath.splitext(posixpath.basename(path))[0]].append(path)
        return found
