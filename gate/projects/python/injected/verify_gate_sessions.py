"""Records the start and the end of a pytest or unittest run, in a Python that any command may have started.

It changes nothing about the run. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Bound now, since suites mock these.
_open, _write, _close = os.open, os.write, os.close
_record = ""
_depth = 0


def on_startup(orders: dict[str, Any]) -> None:
    global _record
    _record = orders["record"]
    sys.meta_path.insert(0, _RunnerSpotter())


class _RunnerSpotter:
    """Finds no module. Each import is a chance to see whether a test runner has been loaded."""

    def __init__(self) -> None:
        self._awaited = {
            ("_pytest.config", "default_plugins"): _join_pytest,
            ("unittest.runner", "TextTestRunner"): _join_unittest,
        }

    def find_spec(self, *_: object) -> None:
        for name, attribute in list(self._awaited):
            if hasattr(sys.modules.get(name), attribute):
                self._awaited.pop((name, attribute), lambda _: None)(sys.modules[name])

    def invalidate_caches(self) -> None:
        pass


def _join_pytest(config: Any) -> None:
    config.default_plugins += (__name__,)


def _join_unittest(runner: Any) -> None:
    plain_run = runner.TextTestRunner.run

    def run(self: Any, test: Any) -> Any:
        _start()
        result = plain_run(self, test)  # An exception here leaves the run unfinished, as it should.
        _finish(never_ran=0)
        return result

    runner.TextTestRunner.run = run


def pytest_configure(config: Any) -> None:
    if _depth == 0:
        config.pluginmanager.register(_PytestSession())


class _PytestSession:
    def __init__(self) -> None:
        self._ended: set[str] = set()

    def pytest_sessionstart(self) -> None:
        _start()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._ended.add(nodeid)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if exitstatus != 0 or session.config.option.collectonly:
            _finish(never_ran=0)  # It claims no success.
            return
        # xdist's controller has no items, only their number.
        collected = len({item.nodeid for item in getattr(session, "items", ())}) or session.testscollected
        _finish(never_ran=max(collected - len(self._ended), 0))


def _start() -> None:
    """Only the outermost run counts. One that the tests themselves start may be meant to crash."""
    global _depth
    _depth += 1
    if _depth == 1:
        _emit('{"event": "start"}')
        _hide_from_children("PYTHONPATH")
        _hide_from_children("PATH")


def _hide_from_children(variable: str) -> None:
    run_files = _record.rpartition(".")[0]  # The gate's folders for this run are named like its record.
    folders = os.environ.pop(variable, "").split(os.pathsep)
    rest = [folder for folder in folders if folder and not folder.startswith(run_files)]
    if rest:
        os.environ[variable] = os.pathsep.join(rest)


def _finish(never_ran: int) -> None:
    global _depth
    _depth -= 1
    if _depth == 0:
        _emit(f'{{"event": "finish", "never_ran": {never_ran}}}')


def _emit(line: str) -> None:
    try:
        descriptor = _open(_record, os.O_WRONLY | os.O_APPEND)
    except OSError:  # The process has given up its rights, and is then out of the gate's sight.
        return
    _write(descriptor, f"{line}\n".encode())
    _close(descriptor)
