"""One run's limits on time and iterations, shared by all its agents. The model holds the limit on cost."""

import threading
import time

from gate.core.errors import LimitReached


class Limits:
    def __init__(self, minutes: float, iterations: int) -> None:
        self.iterations = 0
        self._minutes, self._most_iterations = minutes, iterations
        self._deadline = time.monotonic() + minutes * 60
        self._lock = threading.Lock()

    def seconds_left(self) -> float:
        """Raises `LimitReached` when there are none."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise LimitReached(f"The time limit of {self._minutes:g} min was reached.", "Raise --timeout-minutes.")
        return left

    def iterations_left(self) -> int:
        return self._most_iterations - self.iterations

    def count_iteration(self) -> None:
        with self._lock:
            if self.iterations >= self._most_iterations:
                cause = f"The limit of {self._most_iterations} iterations was reached."
                raise LimitReached(cause, "Raise --max-iterations.")
            self.iterations += 1
