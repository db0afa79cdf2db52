"""Brings the gate's recorder into a pytest or unittest run, in a Python that any command may have started.

Until a runner is loaded, it changes nothing and imports nothing. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_orders: dict[str, str] = {}
_is_in_tests = False


def on_startup(orders: dict[str, str]) -> None:
    _orders.update(orders)
    if orders["takes_turns"]:
        _events()  # Its guard must stand before the project's settings are loaded.
    sys.meta_path.insert(0, _RunnerSpotter())


def stop_joining() -> None:
    """A runner has begun. One that its tests start, here or in a subprocess, is no part of the suite."""
    global _is_in_tests
    _is_in_tests = True


class _RunnerSpotter:
    """Finds no module. Each import is a chance to see whether a test runner has been loaded."""

    def __init__(self) -> None:
        self._awaited = {
            ("_pytest.config", "default_plugins"): _join_pytest,
            ("unittest.runner", "TextTestRunner"): _join_unittest,
            # Django imports the project's models long before it loads unittest.
            ("django", "__file__"): _watch_lines,
            ("coverage.inorout", "InOrOut"): lambda module: _load("verify_gate_unmeasured").hide_from(module),
            ("subprocess", "Popen"): _reach_cleared_environments,
        }

    def find_spec(self, *_: object) -> None:
        for name, attribute in list(self._awaited):
            if not _is_in_tests and hasattr(sys.modules.get(name), attribute):
                self._awaited.pop((name, attribute), lambda _: None)(sys.modules[name])

    def invalidate_caches(self) -> None:
        pass


def _join_pytest(_: object) -> None:
    sys.path.append(os.path.dirname(__file__))
    os.environ["VERIFY_GATE_ORDERS"] = _orders["orders"]
    plugins = os.environ.get("PYTEST_PLUGINS", "").split(",")
    if "verify_gate_probe" not in plugins:
        os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, ["verify_gate_probe", *plugins]))


def _join_unittest(runner: Any) -> None:
    plain_run = runner.TextTestRunner.run
    _watch_lines(runner)
    is_running = False

    def run(self: Any, suite: Any) -> Any:
        nonlocal is_running
        if is_running or _is_under_pytest():
            return plain_run(self, suite)
        is_running = True
        try:
            return _load("verify_gate_unittest").run_recorded(self, plain_run, suite, _events())
        finally:
            is_running = False

    runner.TextTestRunner.run = run


def _is_under_pytest() -> bool:
    return _is_in_tests and "verify_gate_probe" in sys.modules


def _watch_lines(_: object) -> None:
    if "_pytest" not in sys.modules and _orders["watches_lines"]:  # pytest's plug-in knows a better moment.
        _events().watch_lines()


def _events() -> Any:
    return _load("verify_gate_events").Events(_orders["orders"])


def _load(name: str) -> Any:
    """The folder stays on the path, since these modules load others late."""
    if os.path.dirname(__file__) not in sys.path:
        sys.path.append(os.path.dirname(__file__))
    return __import__(name)


def _reach_cleared_environments(subprocess: Any) -> None:
    """A wrapper such as tox passes on only the variables that it knows."""
    plain_init = subprocess.Popen.__init__

    def init(self: Any, *args: Any, **options: Any) -> None:
        env = options.get("env")
        if env is not None and not _is_in_tests:
            path = os.pathsep.join(filter(None, [_orders["startup"], env.get("PYTHONPATH")]))
            options["env"] = {**env, "PYTHONPATH": path}
        plain_init(self, *args, **options)

    init.__wrapped__ = plain_init  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = init
