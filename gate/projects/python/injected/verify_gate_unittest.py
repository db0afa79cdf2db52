"""Records a unittest suite, whoever runs it: Django, `python -m unittest`, or this file.

As a program it discovers the tests itself. Arguments: pairs of a folder and a file pattern.
"""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import verify_gate_stopping as stopping
from verify_gate_events import MAX_TEXT, Events, failure_place, shorten
from verify_gate_workers import record_in_workers

events: Events
_SUBTEST: Any = vars(unittest.case)["_SubTest"]


def _file_of(test: Any) -> str:
    module = type(test).__module__  # unittest's own, for a failure in setUpClass.
    return "" if module.startswith("unittest.") else getattr(sys.modules.get(module), "__file__", None) or ""


def _id_of(test: Any) -> str:
    """A case's attributes are the project's to name: `self.id = 7` in setUp is common, and unittest allows it."""
    file = events.path_of(_file_of(test))
    if file and not os.path.isabs(file) and type(test).id is unittest.TestCase.id:
        return f"{file}::{type(test).__qualname__.replace('.', '::')}::{test._testMethodName}"
    try:
        return str(type(test).id(test))
    except Exception:
        return str(test)


def _unloaded_file(test: Any) -> str:
    name: str = test._testMethodName
    files = (os.path.join(folder, *name.split(".")) + ".py" for folder in sys.path)
    return next((events.path_of(file) for file in files if os.path.isfile(file)), name)


def _is_chosen(test: Any) -> bool:
    if type(test).__name__ == "_FailedTest":
        return events.files is None or _unloaded_file(test) in events.files
    if not events.wants(_id_of(test)):
        return False
    return not events.should_plant or events.plant(_id_of(test), getattr(type(test), test._testMethodName, None))


class Recording(unittest.TestResult):
    """It is mixed into the class of whatever result the runner makes."""

    def _record(self, test: Any, outcome: str, message: str = "", error: Any = None) -> None:
        case = test.test_case if isinstance(test, _SUBTEST) else test  # A subtest counts for its test.
        facts: dict[str, Any] = {"file": _file_of(case), "seconds": events.seconds_of_test()}
        if error:
            label = "" if case is test else f"{test._subDescription()} "
            message = label + "".join(traceback.format_exception_only(error[0], error[1])).strip()
            facts.update(failure_place(error[1], error[2], facts["file"]))
        events.emit("test", id=_id_of(case), outcome=outcome, message=shorten(message), **facts)

    def startTest(self, test: Any) -> None:
        events.emit("begin", id=_id_of(test))
        events.begin_test()
        stopping.begin_test()
        if events.reach:
            events.reach.begin_test()
        super().startTest(test)

    def stopTest(self, test: Any) -> None:
        super().stopTest(test)
        if events.reach:
            events.reach.end_test(_id_of(test))
        events.end_test(_id_of(test))
        if stopping.is_asked:
            self.stop()

    def addSuccess(self, test: Any) -> None:
        super().addSuccess(test)
        self._record(test, "passed")

    def addFailure(self, test: Any, err: Any) -> None:
        super().addFailure(test, err)
        self._record(test, "failed", error=err)

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        if type(test).__name__ == "_FailedTest":
            text = str(err[1])[-MAX_TEXT:].partition(" ")[2]
            events.emit("collection-error", id=_unloaded_file(test), file="", message=text)
        else:
            self._record(test, "failed", error=err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        self._record(subtest, "failed" if err else "passed", error=err)

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        self._record(test, "skipped", str(reason))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self._record(test, "xfailed")

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        self._record(test, "failed", "passed, but is marked as an expected failure")


def _cases(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from _cases(member)
    else:
        yield suite


def _discover(arguments: list[str]) -> unittest.TestSuite:
    suite = unittest.TestSuite()
    owners: dict[str, str] = {}
    for index in range(0, len(arguments), 2):
        folder = os.path.abspath(arguments[index])
        # Two folders without __init__.py may each hold a test_api.py, and unittest refuses the second.
        for name in os.listdir(folder):
            stem = name[:-3] if name.endswith(".py") else name
            if "test" in stem and owners.setdefault(stem, folder) != folder:
                for module in [module for module in sys.modules if module.partition(".")[0] == stem]:
                    del sys.modules[module]
        suite.addTest(unittest.TestLoader().discover(folder, arguments[index + 1], folder))
    return suite


def run_recorded(runner: Any, run: Callable[[Any, Any], Any], suite: Any, recorder: Events) -> Any:
    """In place of `run`, the plain `TextTestRunner.run`."""
    global events
    events = recorder
    events.hide_from_children()
    stopping.listen()
    events.emit("start")
    return _run(runner, run, suite)


def _run(runner: Any, run: Callable[[Any, Any], Any], suite: Any) -> Any:
    if not events.is_whole_suite:
        events.wait_for_choice()
        chosen = list(filter(_is_chosen, _cases(suite)))
        if events.is_ordered:
            chosen.sort(key=lambda test: events.rank(_id_of(test)))
        suite = unittest.TestSuite(chosen)
    total = sum(1 for _ in _cases(suite))
    events.emit("planned", count=total)
    make_result = runner._makeResult

    def make_recording_result() -> Any:
        result = make_result()
        result.__class__ = type(type(result).__name__, (Recording, type(result)), {})
        return result

    has_workers = hasattr(suite, "subsuites") and hasattr(suite, "runner_class")
    if not (has_workers and record_in_workers(suite, Recording, events)):
        runner._makeResult = make_recording_result
    runner.failfast = False
    if events.reach:
        events.reach.begin_tests()
    try:
        result = run(runner, suite)  # An exception here leaves the run unfinished, as it should.
    finally:
        events.emit_modules()
    events.report_lines()
    if events.reach and not has_workers:  # Here, their tests would seem to have reached nothing.
        events.reach.report()
    if not (result.shouldStop and result.testsRun < total):
        events.emit("finish")

    if events.hides_failures_from_wrapper:
        result.failures, result.errors = [], []
    if events.is_comparison_in_wrapper:
        result.testsRun = result.testsRun or 1  # Since Python 3.12, unittest fails a run of no tests.
    return result


def _pose_as_unittest() -> None:
    """What a suite can see of having been started by `python -m unittest`."""
    events.hide_from_children()
    sys.path[0] = os.getcwd()
    # Or multiprocessing's spawned children would run this file again.
    sys.modules["__main__"].__spec__ = find_spec("unittest.__main__")


def main() -> int:
    global events
    events = Events()
    events.watch_lines()
    _pose_as_unittest()
    stopping.listen()
    events.emit("start")
    suite = _discover(sys.argv[1:])
    del sys.argv[1:]
    warnings: Any = None if sys.warnoptions else "default"  # As in unittest.main; suites count on it.
    result = _run(unittest.TextTestRunner(warnings=warnings), unittest.TextTestRunner.run, suite)
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
