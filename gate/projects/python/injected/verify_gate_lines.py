"""Notes which of the changed statements run, with the cheapest tool that leaves the project's own undisturbed.

1. Where the project runs coverage.py itself, its data is read.
2. Otherwise, on Python 3.12 and later, coverage.py measures through `sys.monitoring`.
3. Otherwise the statements are marked on import. That is faster than coverage.py before 3.12, in a short-lived
   subprocess, and where each test is followed on its own.

Every subprocess of the suite loads this file, so it imports what it needs late.
"""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_HITS = "__verify_gate_hits__"


class Lines:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._watched: dict[str, dict[int, int]] = {}
        """By file: each line to watch, with the first line of its statement."""
        for path, lines in orders["lines"].items():
            self._watched[os.path.join(orders["top"], path)] = {int(line): first for line, first in lines.items()}
        self._marked: dict[tuple[str, int], bool] = {}
        self._measurements: list[Any] = []
        os.register_at_fork(after_in_child=self._report_on_hard_exit)

    def start_in_tests(self) -> None:
        if self._orders["per_test"]:
            self._mark_on_import(set(self._watched))
        elif _running_coverage():
            self._borrow()
        elif not (sys.version_info >= (3, 12) and self._measure(list(self._watched), core="sysmon")):
            self._mark_on_import(set(self._watched))

    def start_in_subprocess(self) -> None:
        self._mark_on_import(set(self._watched))
        # A script is not imported, so it cannot be marked.
        script = os.path.realpath(sys.argv[0]) if getattr(sys, "argv", None) else ""
        if script in self._watched and not _running_coverage():
            self._measure([script], core=None)
        atexit.register(self.report)

    def report(self, test_id: str = "") -> None:
        """Records the statements that have run, under the test's id, or under "" for none in particular."""
        ran = set(self._marked)
        self._marked.clear()
        if not self._orders["per_test"]:
            ran |= self._measured()
        if ran:
            top = self._orders["top"]
            hits = [(file[len(top) + 1 :], line) for file, line in ran]
            _append(self._orders["events"], {"event": "lines", "id": test_id, "hits": hits})

    def _borrow(self) -> None:
        """Two measurements cannot run at once, so the files that the project's leaves out are marked."""
        running = _running_coverage()
        self._measurements.append(running)
        self._mark_on_import({file for file in self._watched if not _is_measured_by(running, file)})

    def _measure(self, files: list[str], core: str | None) -> bool:
        """Starts coverage.py. False if this Python has no copy that can do the job."""
        import warnings

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                coverage = _import_coverage(self._orders["coverage"])
                patterns = [file.replace("[", "?").replace("]", "?") for file in files]
                measurement = coverage.Coverage(data_file=None, config_file=False, include=patterns)
                if core:
                    measurement.set_option("run:core", core)
                measurement.start()
        except Exception:
            return False
        self._measurements.append(measurement)
        return True

    def _measured(self) -> set[tuple[str, int]]:
        # The tests may have started a measurement of their own, which pauses any other.
        running = _running_coverage()
        ran = set()
        for measurement in {*self._measurements, *([running] if running else [])}:
            for file, lines in _lines_of(measurement).items():
                statements = self._watched.get(file, {})
                ran |= {(file, statements[line]) for line in lines if line in statements}
        return ran

    def _mark_on_import(self, files: set[str]) -> None:
        import builtins

        loader_class = sys.modules["_frozen_importlib_external"].SourceFileLoader
        plain_code = loader_class.get_code

        def get_code(loader: Any, name: str) -> CodeType | None:
            if loader.path not in files:
                return plain_code(loader, name)  # type: ignore[no-any-return]
            marks = _load_sibling("verify_gate_marks")
            return marks.compile_marked(loader.get_data(loader.path), loader.path, self._watched[loader.path], _HITS)  # type: ignore[no-any-return]

        if files:
            setattr(builtins, _HITS, self._marked)
            loader_class.get_code = get_code

    def _report_on_hard_exit(self) -> None:
        """A forked child, such as multiprocessing's, ends through `os._exit`, which skips `atexit`."""
        hard_exit = os._exit

        def report_and_exit(status: int) -> None:
            try:
                self.report()
            finally:
                hard_exit(status)

        os._exit = report_and_exit  # type: ignore[assignment]


def watch_subprocess(orders: dict[str, Any]) -> None:
    Lines(orders).start_in_subprocess()


def _running_coverage() -> Any:
    coverage_class = getattr(sys.modules.get("coverage"), "Coverage", None)
    return coverage_class.current() if hasattr(coverage_class, "current") else None  # type: ignore[union-attr]


def _is_measured_by(measurement: Any, file: str) -> bool:
    try:
        return bool(measurement._inorout.should_trace(file).trace)
    except Exception:  # coverage.py has no public way to ask. If this one changes, the file is marked too.
        return False


def _lines_of(measurement: Any) -> dict[str, list[int]]:
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as "no data was collected", which pytest may treat as an error.
            data = measurement.get_data()
            return {os.path.realpath(file): data.lines(file) or [] for file in data.measured_files()}
    except Exception:  # The lines then count as not run, and the suite's own result stands.
        return {}


def _import_coverage(gates_copy: str | None) -> Any:
    """The project's own copy if it has installed one, else the gate's."""
    from importlib.util import find_spec

    if gates_copy is None:
        raise ImportError("the project has a module of that name")
    installed = find_spec("coverage")
    if installed and installed.origin:
        return __import__("coverage")
    return _load("coverage", gates_copy)


def _load_sibling(name: str) -> Any:
    """This folder is no longer on the path by the time that the project is imported."""
    return sys.modules.get(name) or _load(name, os.path.join(os.path.dirname(__file__), f"{name}.py"))


def _load(name: str, file: str) -> Any:
    from importlib.util import module_from_spec, spec_from_file_location

    spec: Any = spec_from_file_location(name, file)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _append(file: str, event: dict[str, object]) -> None:
    import json

    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_APPEND)
    except OSError:  # The process has outlived the run, or has given up its rights.
        return
    os.write(descriptor, json.dumps(event).encode() + b"\n")
    os.close(descriptor)
