"""Reads jest's JSON, which vitest writes too, and the record of the reporter given to `node --test`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.text import load_json
from gate.projects.invocation import Invocation
from gate.projects.results import Outcome, SuiteResult, TestResult

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


def read_jest(invocation: Invocation, report: Path, suite: SuiteResult) -> bool:
    """Adds to the suite, and says whether the run came to its end."""
    tests = _Tests(invocation, suite)
    try:
        for file in load_json(report.read_bytes())["testResults"]:
            path = invocation.path(file["name"]) or file["name"].removeprefix(f"{invocation.top}/")
            outcomes = []
            for case in file["assertionResults"]:
                outcomes.append(_OUTCOMES.get(case["status"], "skipped"))
                titles = [*filter(None, case["ancestorTitles"]), case["title"]]
                text = "\n".join(case.get("failureMessages") or ())
                # jest counts the tries, and vitest keeps the errors of the earlier ones.
                was_retried = case.get("invocations", 1) > 1 or bool(text)
                line = (case.get("location") or {}).get("line")
                tests.add(path, titles, outcomes[-1], text, line, was_retried=was_retried)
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
        for line in invocation.lines(report):
            try:
                event = load_json(line)
            except ValueError:
                continue  # Cut short by a kill. The missing end tells.
            if event["type"] == "end":
                has_ended = True
                break
            file = event.get("file", "")
            path = invocation.path(file) or file.removeprefix(f"{invocation.top}/")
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
                tests.add(path, names, outcome, event.get("error", ""), event.get("line"))
    except _MALFORMED as error:
        raise _unreadable(error) from error
    suite.add_distinct(tests.found)
    return has_ended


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
        self, path: str, titles: list[str], outcome: Outcome, text: str, line: int | None, *, was_retried: bool = False
    ) -> None:
        name = "::".join([path, *(" ".join(title.split()) for title in titles)])
        is_flaky = was_retried and outcome == "passed"
        if outcome != "failed" and not is_flaky:
            self.found.append(TestResult(name, outcome, path, line))
            return
        file, row = self._invocation.place(text, path)
        message = self._invocation.message(text, file, row)
        self.found.append(TestResult(name, outcome, file, row or line, message, is_flaky=is_flaky))

    def add_load_error(self, path: str, text: str) -> None:
        # The cause can follow a screen of advice.
        cause = re.search(r"^\s*\w*Error\b.*", text, re.M)
        message = self._invocation.message(text[cause.start() :] if cause else text)
        self._suite.collection_errors[path] = TestResult(path, "failed", *self._invocation.place(text, path), message)


def _unreadable(error: Exception) -> CannotVerify:
    return CannotVerify(f"The test runner's report is not readable: {error!r}.", "See the log in the evidence.")
