"""Reads a suite's report while the suite runs, for its failures and its progress."""

import time
from collections.abc import Callable

from gate.core.words import duration
from gate.projects.results import SuiteResult

Listener = Callable[[SuiteResult], bool]
"""It is given all that the suite has reported so far, and says whether to stop the suite."""

# Each look reads the whole report again. The pause after it keeps that to a small share of one core.
_PAUSE_PER_SECOND_OF_READING = 25
# A guess from fewer tests than this share would mostly measure the runner's start.
_ENOUGH_TO_GUESS = 0.1


class Follower:
    def __init__(self, read: Callable[[], SuiteResult | None], listener: Listener, usual_seconds: float) -> None:
        self._read = read
        self._listener = listener
        self._usual_seconds = usual_seconds
        self._started = self._next_look = time.monotonic()
        self._done = self._failed = self._total = 0
        self.stopped_at: SuiteResult | None = None
        """The report as it stood at the stop. The interrupt itself may make further tests fail."""

    def should_stop(self) -> bool:
        if self.stopped_at or time.monotonic() < self._next_look:
            return self.stopped_at is not None
        clock = time.thread_time()
        result = self._read() or SuiteResult()
        self._next_look = time.monotonic() + _PAUSE_PER_SECOND_OF_READING * (time.thread_time() - clock)

        self._done, self._total = len(result.tests), len(result.collected) + result.planned
        self._failed = len(result.with_outcome("failed"))
        is_enough = self._listener(result)
        # After its last test, an interrupt would only cut the suite's teardown short.
        has_tests_left = self._done != self._total or not self._total
        if is_enough and has_tests_left:
            self.stopped_at = result
        return self.stopped_at is not None

    def progress(self) -> str:
        parts = []
        if self._total >= self._done > 0:
            parts.append(f"{self._done:,} of {self._total:,} run")
        elif self._done:
            parts.append(f"{self._done:,} run")
        if self._failed:
            parts.append(f"{self._failed:,} failed")
        seconds_left = self._seconds_left()
        if seconds_left >= 1:
            parts.append(f"about {duration(seconds_left)} left")
        return ", ".join(parts)

    def _seconds_left(self) -> float:
        elapsed = time.monotonic() - self._started
        if self._usual_seconds > elapsed:
            return self._usual_seconds - elapsed
        if self._total and self._done >= _ENOUGH_TO_GUESS * self._total:
            return elapsed * (self._total - self._done) / self._done
        return 0
