"""Side runs that start while the suite runs, so that their imports are done by the time that they are asked for.

A standby collects every test, and then waits to be told which to run. So the tests themselves never overlap.
"""

import json
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple

from gate.core.errors import CannotVerify
from gate.projects.execution import Execution
from gate.projects.history import History
from gate.projects.launcher import Launcher
from gate.projects.protocol import Suite
from gate.projects.results import Selection
from gate.system.files import lock

# Each holds the whole application in memory.
_MOST_WAITING = 3


def standby_delay(history: History) -> float:
    """In seconds from the suite's start. They start in time to be ready, and leave the idle core to the scout first."""
    return min(history.seconds / 2, max(0.0, history.seconds - _MOST_WAITING * history.start_up_seconds - 2))


class _Standby(NamedTuple):
    execution: Execution
    turn_lock: IO[bytes]
    cleanup: ExitStack


class Standbys:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._waiting: dict[tuple[Suite, str], _Standby] = {}

    def start(self, suite: Suite, trees: Iterable[str]) -> None:
        for tree in trees:
            if (suite, tree) not in self._waiting and len(self._waiting) < _MOST_WAITING:
                with suppress(CannotVerify):  # The side run will start in the usual way, and report it.
                    self._waiting[suite, tree] = self._start(suite, tree)

    def take(self, suite: Suite, tree: str, selection: Selection) -> Execution | None:
        """The standby for that tree, now running the chosen tests. None if there is none that can."""
        # Watching starts before the project is imported, and a whole suite may need its workers.
        if selection.files is None or selection.watch or selection.usage_by or (suite, tree) not in self._waiting:
            return None
        execution, turn_lock, cleanup = self._waiting.pop((suite, tree))
        has_moved = execution.invocation.top != self._launcher.isolate(suite, tree)[0].folder
        # One that has ended may have failed only because it ran beside the suite.
        if has_moved or self._launcher.rebuilds.needed or not execution.is_running:
            cleanup.close()
            return None
        with turn_lock:
            turn_lock.write(json.dumps(vars(selection)).encode())
        return execution

    def dismiss(self) -> None:
        """They have touched nothing that is shared, so they are simply ended."""
        while self._waiting:
            self._waiting.popitem()[1].cleanup.close()

    def _start(self, suite: Suite, tree: str) -> _Standby:
        execution = self._launcher.prepare(suite, tree, Selection(), None, "standby")
        turn = execution.invocation.turn
        assert turn is not None
        assert turn.file is not None
        with ExitStack() as cleanup:
            turn_lock = cleanup.enter_context(lock(turn.file, patience=0))
            cleanup.enter_context(execution).start()
            return _Standby(execution, turn_lock, cleanup.pop_all())
