"""Reads each runner's report: jest's JSON, which vitest writes too, Bun's XML, and the gate's own records."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.projects.invocation import Invocation
from gate.projects.junit import read_cases
from gate.projects.results import Outcome, SuiteResult, TestResult

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


def read_jest(invocation: Invocation, report: Path, suite: SuiteResult) -> bool:
    if not report.stat().st_size:
        read_mocha(invocation, Path(f"{report}.live"), suite)  # What the gate's own reporter has seen so far.
        return False
    tests = _Tests(invocation, suite)
    try:
        for file in load_json(report.read_bytes())["testResults"]:
            path = _path(invocation, file["name"])
            outcomes = []
            for case in file["assertionResults"]:
                outcomes.append(_OUTCOMES.get(case["status"], "skipped"))
                titles = [*filter(None, case["ancestorTitles"]), case["title"]]
                text = "\n".join(case.get("failureMessages") or ())
                # jest counts the tries, and vitest keeps the errors of the earlier ones.
                was_retried = case.get("invocations", 1) > 1 or bool(text)
                line = (case.get("location") or {}).get("line")
                tests.add(path, titles, outcomes[-1], text, line, case.get("duration"), was_retried=was_retried)
            if file["status"] == "failed" and "failed" not in outcomes:
                tests.add_load_error(path, file.get("message") or "A hook of this file failed.")
    except _MALFORMED as error:
        raise _unreadable(error) from error
    suite.add_distinct(tests.found)
    return True


def read_node(invocation: Invocation, report: Path, suite: SuiteResult) -> bool:
    tests = _Tests(invocation, suite)
    titles: list[str] = []
    printed: dict[str, str] = defaultdict(str)
    has_ended = False
    try:
        for event in _events(invocation, report):
            if event["type"] == "end":
                has_ended = True
                break
            path = _path(invocation, event.get("file", ""))
            if event["type"] == "test:stderr":
                printed[path] = (printed[path] + event["message"])[-8000:]
            elif event["type"] == "test:start":
                titles[event["nesting"] :] = [event["name"]]
            elif event["nesting"] == 0 and invocation.path(event["name"]) == path:
                _add_whole_file(
                    invocation, tests, path, event["type"] == "test:fail", printed[path] or event.get("error", "")
                )
            elif outcome := _node_outcome(event):
                names = [*titles[: event["nesting"]], event["name"]]
                tests.add(path, names, outcome, event.get("error", ""), event.get("line"), event.get("duration"))
    except _MALFORMED as error:
        raise _unreadable(error) from error
    suite.add_distinct(tests.found)
    return has_ended


def read_mocha(invocation: Invocation, report: Path, suite: SuiteResult) -> bool:
    tests = _Tests(invocation, suite)
    has_ended = False
    try:
        for event in _once_for_each_test(_events(invocation, report)):
            # A hook of the whole run belongs to no file.
            path = _path(invocation, event.get("file", "")) or invocation.suite.prefix + "package.json"
            if event["type"] == "end":
                has_ended = True
            elif event["type"] == "load-error":
                tests.add_load_error(path, event["error"])
            else:
                outcome = _OUTCOMES.get(event["outcome"], "skipped")
                titles, duration = event["titles"], event.get("duration")
                tests.add(path, titles, outcome, event["error"], None, duration, was_retried=event["wasRetried"])
    except _MALFORMED as error:
        raise _unreadable(error) from error
    suite.add_distinct(tests.found)
    return has_ended


def read_bun(invocation: Invocation, report: Path, suite: SuiteResult) -> bool:
    """The file itself holds the folder that Bun ran in. Bun writes the XML beside it, at its end."""
    xml = Path(f"{report}.xml")
    if not xml.exists():
        return False
    folder = Path(next(invocation.lines(report), ""))
    tests = _Tests(invocation, suite)
    for case in read_cases(xml, folder, ()):
        # The outermost suite is named for the file, and the others for its `describe` blocks.
        file, *groups = list(filter(None, case.suites)) or [""]
        path = _path(invocation, str(folder / file))
        name = case.attributes.get("name", "(unhandled error)")
        text = case.test.message.replace("\nat ", "\n  at ")
        if name == "(unhandled error)":
            tests.add_load_error(path, text)
        else:
            tests.add(path, [*groups, name], case.test.outcome, text, None, was_retried=case.test.is_flaky)
    suite.add_distinct(tests.found)
    return True


READERS: dict[str, Callable[[Invocation, Path, SuiteResult], bool]] = {
    ".jest": read_jest,
    ".vitest": read_jest,
    ".node": read_node,
    ".mocha": read_mocha,
    ".bun": read_bun,
}
"""By the report's suffix. Each adds to the suite, and says whether the run came to its end."""


def _events(invocation: Invocation, report: Path) -> Iterator[Any]:
    for line in invocation.lines(report):
        try:
            yield load_json(line)
        except ValueError:
            continue  # Cut short by a kill. The missing end tells.


def _once_for_each_test(events: Iterator[Any]) -> list[Any]:
    """Mocha reports a test again for each error that comes after its end. The first failure counts."""
    others = []
    by_number: dict[int, Any] = {}
    for event in events:
        if event["type"] != "test":
            others.append(event)
            continue
        earlier = by_number.get(event["number"])
        if earlier is None or earlier["outcome"] != "failed":
            by_number[event["number"]] = event
    return [*by_number.values(), *others]


def _path(invocation: Invocation, file: str) -> str:
    """A test file that a build made is not in the tree, and still needs a name."""
    return invocation.path(file) or file.removeprefix(f"{invocation.top}/")


def _node_outcome(event: dict[str, Any]) -> Outcome | None:
    failed = event["type"] == "test:fail"
    if event.get("todo"):
        return "xfailed" if failed else "skipped"
    if event.get("expectFailure") and not (failed or event.get("skip") or event.get("isSuite")):
        return "xfailed"
    if failed:
        return None if event.get("failureType") == "subtestsFailed" else "failed"
    return "skipped" if event.get("skip") else None if event.get("isSuite") else "passed"


def _add_whole_file(invocation: Invocation, tests: "_Tests", path: str, failed: bool, text: str) -> None:
    """Node reports a file with no tests as one test. That is right for a script of plain assertions only."""
    source = invocation.text(path)
    if "node:test" not in source and "assert" in source:
        tests.add(path, ["(the whole file)"], "failed" if failed else "passed", text, None)
    elif failed:
        tests.add_load_error(path, text)


class _Tests:
    def __init__(self, invocation: Invocation, suite: SuiteResult) -> None:
        self._invocation, self._suite = invocation, suite
        self.found: list[TestResult] = []

    def add(
        self,
        path: str,
        titles: list[str],
        outcome: Outcome,
        text: str,
        line: int | None,
        milliseconds: float | None = None,
        *,
        was_retried: bool = False,
    ) -> None:
        name = "::".join([path, *(" ".join(title.split()) for title in titles)])
        seconds = (milliseconds or 0) / 1000
        is_flaky = was_retried and outcome == "passed"
        if outcome != "failed" and not is_flaky:
            self.found.append(TestResult(name, outcome, path, line, seconds=seconds))
            return
        file, row = self._invocation.place(text, path)
        message = self._invocation.message(text, file, row)
        self.found.append(TestResult(name, outcome, file, row or line, message, seconds, is_flaky=is_flaky))

    def add_load_error(self, path: str, text: str) -> None:
        # The cause can follow a screen of advice.
        cause = re.search(r"^\s*\w*Error\b.*", text, re.M)
        message = self._invocation.message(text[cause.start() :] if cause else text)
        self._suite.collection_errors[path] = TestResult(path, "failed", *self._invocation.place(text, path), message)


def _unreadable(error: Exception) -> CannotVerify:
    return CannotVerify(f"The test runner's report is not readable: {error!r}.", "See the log in the evidence.")
