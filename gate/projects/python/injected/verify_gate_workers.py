"""Django's `--parallel`. Its main process only replays outcomes, so a forked worker records its own tests."""

from __future__ import annotations

import traceback
import unittest
from typing import Any

import verify_gate_stopping as stopping
from verify_gate_events import Events

_CARRY_AN_ERROR = ("addError", "addFailure", "addExpectedFailure")


def record_in_workers(suite: Any, recording: type, events: Events) -> bool:
    """False where the workers are not forked. They then know nothing of the gate."""
    import multiprocessing

    if multiprocessing.get_start_method() != "fork":
        return False
    plain_run = suite.runner_class.run

    def run(runner: Any, tests: Any) -> Any:
        unchecked = {"check_picklable": lambda *_: None, "check_subtest_picklable": lambda *_: None}
        runner.resultclass = type("Result", (recording, runner.resultclass), unchecked)
        runner.failfast = False
        if events.reach:
            events.reach.begin_tests()
        result = plain_run(runner, unittest.TestSuite() if stopping.is_asked else tests)
        events.report_lines()
        if events.reach:
            events.reach.report()
        events.emit_modules()
        result.events = list(map(_picklable, result.events))
        return result

    suite.runner_class.run = run
    return True


def _picklable(event: tuple[Any, ...]) -> tuple[Any, ...]:
    """Without tblib, the first traceback that a worker sends back would end the whole run."""
    if event[0] == "addSubTest":
        event = ("addFailure", event[1], event[-1])
    if event[0] not in _CARRY_AN_ERROR:
        return event
    text = "".join(traceback.format_exception(*event[-1]))
    return (*event[:-1], (Exception, Exception(text), None))
