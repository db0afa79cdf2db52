"""Lets the gate stop a suite early, with all of its clean-up.

Ctrl-C would skip unittest's tearDown, and could break into a fixture. So the gate sends SIGURG, which every other
process ignores, again and again. It ends the body of the running test, and no further test starts.
"""

from __future__ import annotations

import signal
from contextlib import suppress
from types import FrameType

# unittest and pytest call a test's own code from these.
_AROUND_THE_BODY = ("_callTestMethod", "pytest_pyfunc_call")

is_asked = False
_may_end_body = True


class Stopped(BaseException):
    """Both runners take it for a failure and go on to the teardown, and a test's `except Exception` lets it by."""


def listen() -> None:
    with suppress(ValueError):  # Only the main thread can.
        signal.signal(signal.SIGURG, _hear)


def begin_test() -> None:
    global _may_end_body
    _may_end_body = True


def _hear(_: int, frame: FrameType | None) -> None:
    global is_asked, _may_end_body
    is_asked = True
    while frame and frame.f_code.co_name not in _AROUND_THE_BODY:
        frame = frame.f_back
    if frame and _may_end_body:
        _may_end_body = False  # The test's own `finally` must be left in peace.
        raise Stopped
