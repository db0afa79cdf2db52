"""JUnit XML: read from any runner, and written for the evidence."""

import re
from collections.abc import Callable, Container, Iterator
from itertools import repeat
from pathlib import Path
from xml.parsers import expat

from gate.core.errors import CannotVerify
from gate.projects.results import Outcome, SuiteResult, TestResult, project_path

_BATCH = 200
_MAX_TEXT = 8000
_PLACE = re.compile(r'([\w./@+-]{1,300}\.\w{1,6})(?::|", line )(\d{1,9})')
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def read_junit(reports: list[Path], folder: Path, files: Container[str]) -> SuiteResult:
    """`files` are the project's paths, by which a failure's place is recognised in its text."""
    suite = SuiteResult(started=True, finished=True)
    for report in reports:
        try:
            _Reader(suite, folder, files).read(report)
        except (expat.ExpatError, ValueError, LookupError, OSError) as error:
            raise CannotVerify(
                f"{report.name} is not readable JUnit XML: {error}.", "Check the command's report option."
            ) from error
    return suite


class _Reader:
    """Streams, since a report can hold all that the tests printed."""

    def __init__(self, suite: SuiteResult, folder: Path, files: Container[str]) -> None:
        self._suite, self._folder, self._files = suite, folder, files
        self._case: dict[str, str] | None = None
        self._outcome: Outcome = "passed"
        self._text = ""
        self._in_problem = False
        self._declared_failures = self._failures = 0

    def read(self, report: Path) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = _refuse_entity
        with report.open("rb") as file:
            first = file.read(1 << 16)
            parser.Parse(first.lstrip())
            while chunk := file.read(1 << 20):
                parser.Parse(chunk)
            parser.Parse(b"", True)
        if self._declared_failures and not self._failures:
            self._suite.add(TestResult(report.name, "failed", message="The report counts failures outside any test."))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.lower().rpartition(":")[2]
        if tag == "testcase":
            self._case, self._text = attributes, ""
            status = attributes.get("status", "").lower()
            self._outcome = "skipped" if status in ("notrun", "skipped", "disabled") else "passed"
            if status in ("fail", "failed", "error"):
                self._outcome = "failed"
        elif tag in ("testsuite", "testsuites"):
            self._declared_failures += sum(attributes.get(key, "0") not in ("0", "") for key in ("failures", "errors"))
        elif tag in ("failure", "error"):
            self._declared_failures += self._case is None
            self._outcome, self._in_problem = "failed", True
            self._characters(attributes.get("message", "") + "\n")
        elif tag == "skipped" and self._outcome != "failed":
            self._outcome = "skipped"

    def _characters(self, text: str) -> None:
        if self._in_problem and len(self._text) < _MAX_TEXT:
            self._text += text

    def _end(self, tag: str) -> None:
        self._in_problem = False
        if tag.lower().rpartition(":")[2] != "testcase" or self._case is None:
            return
        case, self._case = self._case, None
        name = "::".join(dict.fromkeys(filter(None, (case.get("classname"), case.get("name"))))) or "unnamed"
        text = self._text if len(self._text) < _MAX_TEXT else self._text[:_MAX_TEXT].rpartition(" ")[0]
        lines = dict.fromkeys(line.strip() for line in text.splitlines() if line.strip())
        self._failures += self._outcome == "failed"
        self._suite.add(TestResult(name, self._outcome, *self._place(case, text), "\n".join(lines)))

    def _place(self, case: dict[str, str], text: str) -> tuple[str | None, int | None]:
        named = [(file, int(line)) for file, line in _PLACE.findall(text)]
        line = case.get("line", "")
        own = (case.get("file", ""), int(line) if line.isdecimal() and len(line) < 10 else None)
        for file, number in (*(place for place in named if place[0].endswith(own[0])), own):
            path = project_path(file.removeprefix("//"), self._folder)
            if path is not None and path in self._files:
                return path, number or None
        return None, None


def _refuse_entity(*_: object) -> None:
    raise ValueError("it declares an entity")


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
