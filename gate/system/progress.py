"""What shows on standard error while the checks run: a live line on a terminal, and no progress in a pipe."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_CLEAR_LINE = "\r\x1b[K"
# In a pipe, early findings are worth saying twice only when the verdict is some way off.
_PIPE_PATIENCE = 1.0


class Progress:
    def __init__(self, *, verbose: bool = False) -> None:
        self._verbose = verbose
        self._is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._news: list[str] = []
        self._detail: Callable[[], str] = str

    def announce(self, line: str) -> None:
        """A finding that should not have to wait for a slow check."""
        self._news.append(line)

    def note(self, text: str) -> None:
        """Shown only with --verbose. The caller has taken any secret out."""
        if self._verbose:
            lines = "".join(f"verify-gate: {line}\n" for line in text.splitlines())
            _show(_CLEAR_LINE + lines if self._is_live else lines)

    def watch(self, detail: Callable[[], str]) -> None:
        self._detail = detail

    def waiting(self) -> None:
        self.watch(lambda: "waiting for another gate in this repository")

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        done = threading.Event()
        self.watch(str)
        painter = threading.Thread(target=self._paint, args=(name, done), daemon=True)
        painter.start()
        try:
            yield
        finally:
            done.set()
            painter.join()

    def _paint(self, name: str, done: threading.Event) -> None:
        start = time.monotonic()
        painted = False
        while not done.wait(0.2 if self._is_live else _PIPE_PATIENCE):
            text = "".join(f"{line}\n" for line in self._news)
            self._news.clear()
            if self._is_live:
                text = f"{_CLEAR_LINE}{text}{name}: {time.monotonic() - start:.0f} s  {self._detail()}"
                painted = True
            _show(text)
        if painted:
            _show(_CLEAR_LINE)


def _show(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()
