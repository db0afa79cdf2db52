"""Starts and reads coverage.py. Whatever goes wrong here, the suite's own result stands."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from typing import Any

# The ids of sys.monitoring that Python sets aside for coverage tools and profilers, and the first free one.
_PROJECTS_TOOL_IDS = (1, 2, 3)


def start(files: list[str], gates_copy: str | None) -> Any:
    """The running measurement, or None if this Python has no copy of coverage.py that can do the job."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            measurement = _measurement_of(files, _import_coverage(gates_copy))
            if hasattr(sys, "monitoring"):
                measurement.set_option("run:core", "sysmon")
            with _tool_ids_kept_free():
                measurement.start()
            measurement.decide_on([__file__, *files])
    except Exception:
        return None
    return measurement


def lines_of(measurement: Any) -> dict[str, list[int]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as "no data was collected", which pytest may treat as an error.
            data = measurement.get_data()
            return {os.path.realpath(file): data.lines(file) or [] for file in data.measured_files()}
    except Exception:  # The lines then count as not run.
        return {}


def _measurement_of(files: list[str], coverage: Any) -> Any:
    class Measurement(coverage.Coverage):  # type: ignore[misc]
        """coverage.py looks at the disk when it first meets a file, and fails in a test that mocks `os.lstat`."""

        _decisions: dict[str, Any] = {}

        def decide_on(self, files: list[str]) -> None:
            for file in files:
                self._should_trace(file, None)

        def _should_trace(self, filename: str, frame: Any) -> Any:
            if filename not in self._decisions:
                try:
                    self._decisions[filename] = super()._should_trace(filename, frame)
                except Exception:
                    return self._decisions[__file__]  # This file is never measured.
            return self._decisions[filename]

    patterns = [file.replace("[", "?").replace("]", "?") for file in files]
    return Measurement(data_file=None, config_file=False, include=patterns)


@contextmanager
def _tool_ids_kept_free() -> Iterator[None]:
    """coverage.py takes the first id that is free, and the suite may want one of these for itself."""
    monitoring: Any = getattr(sys, "monitoring", None)
    held = [tool for tool in _PROJECTS_TOOL_IDS if monitoring and monitoring.get_tool(tool) is None]
    for tool in held:
        monitoring.use_tool_id(tool, "verify-gate")
    try:
        yield
    finally:
        for tool in held:
            monitoring.free_tool_id(tool)


def _import_coverage(gates_copy: str | None) -> Any:
    """The project's own copy if it has installed one, else the gate's."""
    if gates_copy is None:
        raise ImportError("the project has a module of that name")
    installed = find_spec("coverage")
    if installed and installed.origin:
        return __import__("coverage")

    spec: Any = spec_from_file_location("coverage", gates_copy)
    module = sys.modules["coverage"] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules["coverage"]
        raise
    return module
