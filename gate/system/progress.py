"""What shows on standard error while the checks run: a live line on a terminal, and a line now and then in a pipe."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gate.core.words import duration

_CLEAR_LINE = "\r\x1b[K"
_TICK_SECONDS = 0.1
# In a pipe, early findings are worth saying twice only when the verdict is some way off.
_PIPE_PATIENCE = 1.0
# An agent pays for each line that it reads, so the lines come ever more seldom, up to this limit.
_FIRST_LINE_SECONDS = 5
_LONGEST_SILENCE = 30


class Progress:
    def __init__(self, *, verbose: bool = False) -> None:
        self._verbose = verbose
        self._news: list[str] = []
        self._announced: set[str] = set()
        self._guard = threading.Lock()
        self._detail: Callable[[], str] = str

    @property
    def _is_live(self) -> bool:
        """Asked each time, since a run that detaches leaves its terminal."""
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def announce(self, text: str, finding_id: str) -> None:
        """A finding that should not have to wait for a slow check. Each is shown once."""
        with self._guard:
            if finding_id not in self._announced:
                self._announced.add(finding_id)
                self._news.append(text)

    def show_news(self) -> None:
        """All that was announced and is still held back."""
        with self._guard:
            text = "".join(f"{line}\n" for line in self._news)
            self._news.clear()
        if text:
            self._show_lines(text)

    def note(self, text: str) -> None:
        """Shown only with --verbose. The caller has taken any secret out."""
        if self._verbose:
            self._show_lines("".join(f"verify-gate: {line}\n" for line in text.splitlines()))

    def watch(self, detail: Callable[[], str]) -> None:
        self._detail = detail

    def waiting(self) -> None:
        self.watch(lambda: "waiting for another gate in this repository")

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        done = threading.Event()
        self.watch(str)
        paint = self._paint_terminal if self._is_live else self._paint_pipe
        painter = threading.Thread(target=paint, args=(name, done), daemon=True)
        painter.start()
        try:
            yield
        finally:
            done.set()
            painter.join()

    def _paint_terminal(self, name: str, done: threading.Event) -> None:
        start = time.monotonic()
        painted = False
        while not done.wait(2 * _TICK_SECONDS):
            self.show_news()
            _show(_CLEAR_LINE + self._status(name, time.monotonic() - start))
            painted = True
        if painted:
            _show(_CLEAR_LINE)

    def _paint_pipe(self, name: str, done: threading.Event) -> None:
        start = time.monotonic()
        next_line = _FIRST_LINE_SECONDS
        done.wait(_PIPE_PATIENCE - _TICK_SECONDS)
        while not done.wait(_TICK_SECONDS):
            self.show_news()
            elapsed = time.monotonic() - start
            if elapsed >= next_line:
                _show(f"verify-gate: {self._status(name, elapsed)}\n")
                next_line = int(elapsed) + min(2 * next_line, _LONGEST_SILENCE)

    def _status(self, name: str, seconds: float) -> str:
        return f"{name}: {duration(seconds)}  {self._detail()}".rstrip()

    def _show_lines(self, text: str) -> None:
        _show(_CLEAR_LINE + text if self._is_live else text)


def _show(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()
