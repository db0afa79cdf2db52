"""The process of a detached run: it leaves its caller, stops once it is stale, and leaves its result for `wait`."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gate.core.errors import Cancelled, UsageError
from gate.core.run import Run
from gate.results.detached.record import POLL_SECONDS, Records
from gate.system.daemon import go_on_in_background
from gate.system.git import Repository


class Worker:
    def __init__(self, repo: Repository) -> None:
        self._records = Records(repo)
        self._token = os.urandom(8).hex()
        self._log: str | None = None

    @property
    def is_detached(self) -> bool:
        return self._log is not None

    def detach(self, run: Run, status: int, last_words: Callable[[], None] = lambda: None) -> None:
        """Returns only in the background. The caller's process exits with `status`."""
        record, self._sign_of_life = self._records.add(self._token, run.to_json())
        last_words()
        go_on_in_background(self._records.log_of(record), status)
        self._log = record.log

    @contextmanager
    def cancellable(self, run: Run) -> Iterator[None]:
        """Raises `Cancelled` in the block once the run is stale. Tidying up, which follows it, is never cut short."""
        with self._records.editing(self._token) as record:
            if record:
                record.run = run.to_json()
        if self._is_stale():
            raise Cancelled

        def cancel(*_: object) -> None:
            if not done.is_set():
                raise Cancelled

        def watch() -> None:
            while not done.wait(POLL_SECONDS):
                if self._is_stale():
                    # Only a signal gets the main thread out of its wait for the suite.
                    signal.pthread_kill(main_thread, signal.SIGUSR1)
                    return

        done, main_thread = threading.Event(), threading.get_ident()
        signal.signal(signal.SIGUSR1, cancel)
        try:
            threading.Thread(target=watch, daemon=True).start()
            yield
        finally:
            done.set()

    def finish(self, outcome: Run | UsageError) -> None:
        with self._records.editing(self._token) as record:
            if record is None:
                return
            record.is_finished = True
            if isinstance(outcome, Run):
                record.run = outcome.to_json()
            else:
                record.refusal = [outcome.cause, outcome.next_step]

    def _is_stale(self) -> bool:
        with suppress(OSError):  # A read that fails once is no reason to throw the work away.
            record = self._records.latest()
            return record is None or record.log != self._log or record.is_cancelled
        return False
