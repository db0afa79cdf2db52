"""Records what a suite does, as JSON lines.

The files of this folder run in the project's environment, so they need only Python 3.8 and its test runner.
"""

from __future__ import annotations

import contextlib
import json
import linecache
import os
import sys
import time
from types import TracebackType
from typing import Any

MAX_TEXT = 8000
# Bound now, since suites mock these and change folder.
_open, _write, _dumps, _START = os.open, os.write, json.dumps, os.getcwd()
_CLOCK = {"now": time.monotonic}  # freezegun replaces a clock that is a module's attribute.


ORDERS = "VERIFY_GATE_ORDERS"
_lines: Any = None
_calls: Any = None
_reach: Any = None


class Events:
    """Also knows which tests the gate asked for."""

    def __init__(self, orders_file: str | None = None) -> None:
        with open(orders_file or os.environ[ORDERS], "rb") as file:
            orders = json.load(file)
        self._file = _open(orders["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._run_files: str = os.path.splitext(orders["events"])[0]
        """The gate's files and folders for this run are named like its record."""
        self.is_wrapped: bool = orders["is_wrapped"]
        self._top: str = orders["top"]
        self._watch = orders["watch"]
        self._watched_functions = orders["functions"]
        self._reach_orders = orders.get("reach")
        self.is_whole_suite = orders["selection"] is None
        selection = orders["selection"] or {"files": None, "only": None, "without": ()}
        self._choose(selection)
        self.is_standby = bool(orders.get("turn") and orders["turn"]["file"])
        """It collects every test, and is then told which to run."""
        if self.should_plant or self.is_standby:  # Now, while this folder is still on the path.
            self._planter = __import__("verify_gate_plant")
        if orders.get("turn"):
            self._guard = __import__("verify_gate_turns").guard(orders["turn"])
        test_files = selection.get("usage_by")
        self._usage = test_files and __import__("verify_gate_usage").Usage(self._top, test_files)
        self._test_began = _CLOCK["now"]()

    def _choose(self, selection: dict[str, Any]) -> None:
        self.files = None if selection["files"] is None else set(selection["files"])
        only = selection["only"]
        self._ranks = None if only is None else {name: rank for rank, name in reversed(list(enumerate(only)))}
        self._without = set(selection["without"])
        self.should_plant: bool = selection.get("plant", False)
        self.is_ordered: bool = selection.get("is_ordered", False)

    def wait_for_choice(self) -> None:
        """Call it once the tests are collected."""
        if self.is_standby:
            self._choose(self._guard.wait_for_turn())

    def seconds_of_test(self) -> float:
        """So far, with its set-up."""
        return _CLOCK["now"]() - self._test_began

    def begin_test(self) -> None:
        self._test_began = _CLOCK["now"]()
        self._report_lines_of("")
        self._report_calls_of("")
        if self._usage:
            self._usage.start()

    def end_test(self, test_id: str) -> None:
        if self._usage:
            self.emit("usage", id=test_id, **self._usage.stop())
        self._report_lines_of(test_id)
        self._report_calls_of(test_id)

    def watch_lines(self) -> None:
        """Call it before the project is imported, and after the project's own coverage has started."""
        global _lines, _calls, _reach
        if self._watch and _lines is None:
            _lines = __import__("verify_gate_lines").Lines(self._watch)
            _lines.start_in_tests()
        if self._watched_functions and _calls is None:
            _calls = __import__("verify_gate_calls").Recorder(self._top, self._watched_functions)
            _calls.start()
        if self._reach_orders and _reach is None:  # Last, since it also compiles what the others rewrite.
            _reach = __import__("verify_gate_reach").Reach(self._top, self._reach_orders)
            _reach.start()

    @property
    def reach(self) -> Any:
        """The recorder of what each test reaches, if there is one."""
        return _reach

    def report_lines(self) -> None:
        """Call it after the last test, while the project's own coverage is still running."""
        if _lines:
            _lines.report()

    def _report_lines_of(self, test_id: str) -> None:
        """What ran since the last report. The id is "" between tests."""
        if _lines and self._watch["per_test"]:
            _lines.report(test_id)

    def _report_calls_of(self, test_id: str) -> None:
        calls = _calls and _calls.take_calls()
        if calls:
            with contextlib.suppress(TypeError, ValueError, RecursionError):  # No odd value may fail the suite.
                self.emit("calls", id=test_id, calls=calls)

    def hide_from_children(self) -> None:
        """A Python or a pytest that the suite starts must not take itself for the suite."""
        os.environ.pop(ORDERS, None)
        if "verify_gate_sessions" in sys.modules:
            sys.modules["verify_gate_sessions"].stop_joining()
        ours = ("verify_gate_probe", os.path.dirname(__file__), self._run_files)
        for name, separator in (("PYTEST_PLUGINS", ","), ("PYTHONPATH", os.pathsep), ("PATH", os.pathsep)):
            rest = [part for part in os.environ.pop(name, "").split(separator) if part and not part.startswith(ours)]
            if rest:
                os.environ[name] = separator.join(rest)

        if _lines and "startup" in self._watch:
            sys.modules["verify_gate_lines"].reach_subprocesses(self._watch["startup"])

    @property
    def is_comparison_in_wrapper(self) -> bool:
        """The wrapper must then go on to its next run, though this one has no chosen test."""
        return self.is_wrapped and not self.is_whole_suite

    @property
    def hides_failures_from_wrapper(self) -> bool:
        """It must also go on after a failure, unless the very question is whether it reports one."""
        return self.is_comparison_in_wrapper and not self.should_plant

    def path_of(self, file: str) -> str:
        """From the top of the repository, so that a test has one id whichever checkout it runs in."""
        return file[len(self._top) + 1 :] if file.startswith(self._top + os.sep) else file

    def wants(self, test_id: str) -> bool:
        names = _names_of(test_id)
        if (self.files is not None and test_id.partition("::")[0] not in self.files) or names & self._without:
            return False
        return self._ranks is None or not names.isdisjoint(self._ranks)

    def rank(self, test_id: str) -> int:
        """Its place among the chosen tests."""
        ranks: dict[str, int] = self._ranks or {}
        return min(ranks.get(name, len(ranks)) for name in _names_of(test_id))

    def plant(self, test_id: str, function: object) -> bool:
        if not self._planter.plant(function, lambda toothless: self.emit("planted", id=test_id, toothless=toothless)):
            return False
        self.emit("planted", id=test_id, toothless=None)
        return True

    def emit(self, event: str, **facts: object) -> None:
        _write(self._file, _dumps({"event": event, **facts}).encode() + b"\n")

    def emit_modules(self) -> None:
        files = {}
        for name, module in list(sys.modules.items()):
            try:
                file = object.__getattribute__(module, "__dict__")["__file__"]  # Does not wake a lazy module.
            except (AttributeError, KeyError, TypeError):
                continue
            if isinstance(file, str):
                files[str(name)] = os.path.join(_START, file)
        self.emit("modules", files=files)


def _names_of(test_id: str) -> set[str]:
    """Its own id, and those of its function, its classes and its file."""
    file, separator, rest = test_id.partition("::")
    parts = [file, *rest.partition("[")[0].split("::")] if separator else [file]
    return {test_id, *("::".join(parts[:length]) for length in range(1, len(parts) + 1))}


def shorten(text: str) -> str:
    """Cut between words, so that no half of a secret escapes redaction."""
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT].rpartition(" ")[0] + " ..."


def failure_place(error: BaseException, trace: TracebackType | None, test_file: str) -> dict[str, Any]:
    """The deepest line of the test's own file, or else of the project, on the way to the error."""
    frames = []
    while trace is not None:
        frames.append((os.path.join(_START, trace.tb_frame.f_code.co_filename), trace.tb_lineno))
        trace = trace.tb_next
    ours = [frame for frame in frames if frame[0].startswith(_START + os.sep) and "site-packages" not in frame[0]]
    ours = [frame for frame in ours if os.path.isfile(frame[0])]
    own = [frame for frame in frames if frame[0] == test_file] or ours
    if not own:
        return {}
    file, line = own[-1]
    place: dict[str, Any] = {"file": file, "line": line, "source": shorten(linecache.getline(file, line or 0).strip())}
    place.update(frames=ours[:10] + ours[10:][-10:], is_warning=isinstance(error, Warning))
    if ours and ours[-1] != own[-1]:
        place["raised"] = f"{os.path.relpath(ours[-1][0], _START)}:{ours[-1][1]}"
    return place
