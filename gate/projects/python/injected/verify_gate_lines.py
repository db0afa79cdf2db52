"""Notes which of the changed statements run, with the cheapest tool that leaves the project's own undisturbed.

On Python 3.12 and later, coverage.py measures the test process. Otherwise the statements are marked on import. That
is faster before 3.12, in a short-lived subprocess, and where each test is followed on its own.

Every subprocess of the suite loads this file. It imports only built-in modules, since a script's folder may hold a
module with any other name.
"""

from __future__ import annotations

import atexit
import builtins
import os
import sys
from _json import encode_basestring_ascii

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HITS = "__verify_gate_hits__"
# The gate sets this variable for the suite, so an environment that has it was copied from the suite's.
_INHERITED = "VERIFY_GATE_PROCESS"
_ARGUMENTS_BEFORE_ENV = 10
# Bound now, since suites mock these.
_open, _write, _close, _getpid = os.open, os.write, os.close, os.getpid
_SourceFileLoader = sys.modules["_frozen_importlib_external"].SourceFileLoader


class Lines:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._watched: dict[str, dict[int, int]] = {}
        """By file: each line to watch, with the first line of its statement."""
        for path, lines in orders["lines"].items():
            self._watched[os.path.join(orders["top"], path)] = {int(line): first for line, first in lines.items()}
        self._marked: dict[tuple[str, int], bool] = {}
        self._own_measurement: Any = None
        self._borrower: int | None = None
        """The process that may read the project's own measurement."""
        os.register_at_fork(after_in_child=self._report_on_hard_exit)

    def start_in_tests(self) -> None:
        if self._orders["per_test"]:
            self._mark_on_import()
            return
        self._borrower = _getpid()
        # Two measurements cannot run at once, and the project's may leave out files, threads or tests.
        if sys.version_info >= (3, 12) and not _running_coverage():
            self._own_measurement = _sibling("verify_gate_coverage").start(
                list(self._watched), self._orders["coverage"]
            )
        if self._own_measurement is None:
            self._mark_on_import()

    def start_in_subprocess(self) -> None:
        self._mark_on_import()
        # A script is not imported, so it cannot be marked.
        script = os.path.realpath(sys.argv[0]) if getattr(sys, "argv", None) else ""
        if script in self._watched and _running_coverage():
            self._borrower = _getpid()
        elif script in self._watched and not _may_shadow_the_library(os.path.dirname(script)):
            self._own_measurement = _sibling("verify_gate_coverage").start([script], self._orders["coverage"])
        atexit.register(self.report)

    def report(self, test_id: str = "") -> None:
        """Records the statements that have run, under the test's id, or under "" for none in particular."""
        ran = set(self._marked) | self._measured()
        self._marked.clear()
        if not ran:
            return
        top = self._orders["top"]
        hits = ", ".join(f"[{encode_basestring_ascii(file[len(top) + 1 :])}, {line}]" for file, line in ran)
        event = f'{{"event": "lines", "id": {encode_basestring_ascii(test_id)}, "hits": [{hits}]}}\n'
        try:
            descriptor = _open(self._orders["events"], os.O_WRONLY | os.O_APPEND)
        except OSError:  # The process has outlived the run, or has given up its rights.
            return
        _write(descriptor, event.encode())
        _close(descriptor)

    def _measured(self) -> set[tuple[str, int]]:
        measurements = {self._own_measurement}
        # In a forked child, reading the project's data would write a file that raises the project's own figure.
        if self._borrower == _getpid():
            measurements.add(_running_coverage())
        ran = set()
        for measurement in filter(None, measurements):
            for file, lines in _sibling("verify_gate_coverage").lines_of(measurement).items():
                statements = self._watched.get(file, {})
                ran |= {(file, statements[line]) for line in lines if line in statements}
        return ran

    def _mark_on_import(self) -> None:
        marks = _sibling("verify_gate_marks")

        def add_marks(tree: object, file: str) -> None:
            marks.add_marks(tree, file, self._watched[file], _HITS)

        setattr(builtins, _HITS, self._marked)
        marks.rewrite_on_import(list(self._watched), add_marks, insists=True)

    def _report_on_hard_exit(self) -> None:
        """A forked child, such as multiprocessing's, ends through `os._exit`, which skips `atexit`."""
        hard_exit = os._exit

        def report_and_exit(status: int) -> None:
            try:
                self.report()
            finally:
                hard_exit(status)

        os._exit = report_and_exit  # type: ignore[assignment]


def reach_subprocesses(startup: str) -> None:
    """Puts the start-up folder on their PYTHONPATH. The tests read and edit `os.environ`, so it stays as it is."""
    import functools
    import subprocess

    plain_init = subprocess.Popen.__init__

    @functools.wraps(plain_init)
    def init(self: Any, *args: Any, **options: Any) -> None:
        env = os.environ if options.get("env") is None else options["env"]
        # An environment that the test has built from nothing may be just what it is testing.
        if _INHERITED in env and len(args) <= _ARGUMENTS_BEFORE_ENV:
            options["env"] = {**env, "PYTHONPATH": _with_first(startup, env.get("PYTHONPATH"))}
        plain_init(self, *args, **options)

    subprocess.Popen.__init__ = init  # type: ignore[method-assign]
    _reach_inheriting_children(startup)


def on_startup(orders: dict[str, Any]) -> None:
    startup = orders["startup"]
    rest = [folder for folder in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if folder != startup]
    if any(rest):
        os.environ["PYTHONPATH"] = os.pathsep.join(rest)
    _reach_inheriting_children(startup)
    Lines(orders).start_in_subprocess()


def _reach_inheriting_children(startup: str) -> None:
    """Such as multiprocessing's. `putenv` sets what they inherit, and leaves `os.environ` alone."""
    os.putenv("PYTHONPATH", _with_first(startup, os.environ.get("PYTHONPATH")))


def _with_first(folder: str, path: str | None) -> str:
    return f"{folder}{os.pathsep}{os.fsdecode(path)}" if path else folder


def _running_coverage() -> Any:
    coverage_class: Any = getattr(sys.modules.get("coverage"), "Coverage", None)
    return coverage_class.current() if hasattr(coverage_class, "current") else None


def _may_shadow_the_library(folder: str) -> bool:
    """coverage.py loads much of the standard library. A script would then get that in place of its own `token.py`."""
    library = getattr(sys, "stdlib_module_names", None)
    return library is None or any(name.partition(".")[0] in library for name in os.listdir(folder) if name[0] != "_")


def _sibling(name: str) -> Any:
    """This folder is no longer on the path by the time that the project is imported."""
    if name not in sys.modules:
        module = type(sys)(name)
        module.__file__ = os.path.join(os.path.dirname(__file__), f"{name}.py")
        exec(_SourceFileLoader(name, module.__file__).get_code(name), vars(module))
        sys.modules[name] = module
    return sys.modules[name]
