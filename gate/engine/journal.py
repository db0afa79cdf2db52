"""The run so far, and what is to be said of it if it never ends."""

import time
from dataclasses import replace

from gate.core.findings import CheckResult, Finding
from gate.core.run import Run
from gate.results.archive.evidence import Evidence
from gate.results.reports import render

_INTERRUPTED = Finding.of("interrupted", "The run was interrupted before it ended.", "Run it again.")
_QUICK_SECONDS = 0.1


class Interrupted(KeyboardInterrupt):
    """An interrupt goes on up once its run is stored, so that a loop of runs ends too."""

    def __init__(self, run: Run) -> None:
        self.run = run


class Journal:
    def __init__(self, run: Run, evidence: Evidence) -> None:
        self._run = run
        self._evidence = evidence
        self._started = time.monotonic()

    @property
    def run(self) -> Run:
        return replace(self._run, seconds=round(time.monotonic() - self._started, 3))

    @property
    def interrupted(self) -> Run:
        """It could not verify, unless a check has already blocked."""
        ending = CheckResult((_INTERRUPTED,), name="interrupt")
        return replace(self.run, checks=(*self._run.checks, ending), artifacts=str(self._evidence.folder))

    def begin(self, run: Run) -> None:
        self._run = run
        self._save()

    def add(self, result: CheckResult) -> None:
        self._run = replace(self._run, checks=(*self._run.checks, result))
        # A run on a verified tree should not pay for a write after every check.
        if result.status in ("failed", "error") or result.seconds > _QUICK_SECONDS:
            self._save()

    def finish(self, run: Run) -> None:
        self._run = run

    def _save(self) -> None:
        self._evidence.keep_in_case_of_kill(render(self.interrupted, "json"))
