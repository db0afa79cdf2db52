"""Talks to a worker: a process in the sandbox that makes calls on one side of the change.

Each line of its input is a batch, `{"calls": [...], "is_careful": ...}`, with calls as `Source.for_worker` gives them.
For each call in turn it prints `MARK` and an `Outcome` as JSON, on one line. In a careful batch, no call sees what an
earlier one left behind, and the outcome also has the texts that a report needs.
"""

import io
import json
import threading
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, cast

import msgspec

from gate.core.text import decode, load_json
from gate.system.sandbox.base import Process

MARK = b"verify-gate-outcome "
_LONGEST_LINE = 1 << 20


class Outcome(NamedTuple):
    kind: Literal["value", "error", "endless", "unfit"]
    """An unfit call shows nothing: its arguments could not be built, say, or it ran out of memory."""
    shapes: dict[str, Any] = {}
    """As JSON: the `result`, what was `printed`, and the receiver and each argument afterwards, by variable.

    An object is a map with the key `type`. Only those of its other keys count that both sides have.
    """
    error: str = ""
    """The name of the error's type."""
    error_bases: tuple[str, ...] = ()
    error_module: str = ""
    """Where that type is imported from, unless it is built in."""
    message: str = ""
    is_meant: bool = False
    """The project's own code raised the error."""
    is_crash: bool = False
    """It is not meant, and of a type that stands for a fault in the code."""
    is_wrong_type: bool = False
    """It is not meant, and of the type that an argument of the wrong type gives."""
    focus: int = 0
    """A digest of the steps that it took through the changed functions. It is 0 if none ran."""
    ends_in_focus: bool = False
    """One of them ran in the last statement."""
    changed: tuple[tuple[str, int], ...] = ()
    """The changed lines that ran."""
    work: int = 0
    """The calls and lines that it took. Unlike time, that is the same in every run."""
    is_random: bool = False
    shown: dict[str, str] = {}
    """Each of the shapes, as the language would print it."""
    printable: tuple[str, ...] = ()
    """The shapes for which a test would get exactly that text."""
    literals: dict[str, str] = {}
    """For each of the shapes that has any, code for an equal value."""


UNFIT = Outcome("unfit")


class Worker:
    def __init__(self, process: Process, seconds: float, own_names: Sequence[str]) -> None:
        """After that long the process is ended, and every further call is unfit.

        `own_names` are the folders' names that only this side has. A result may hold any part of its working directory.
        """
        self._own_names = [name.encode() for name in own_names]
        assert process.stdin
        self._process = process
        self.is_out_of_time = False
        self._input = process.stdin
        self._output = io.BufferedReader(cast(io.RawIOBase, process.stdout))
        self._timer = threading.Timer(seconds, self._time_out)
        self._timer.daemon = True
        self._timer.start()
        self.has_ended = False
        self.last_words = ""
        """The last line of its output that was no outcome."""

    def close(self) -> None:
        self._timer.cancel()

    def ask(self, calls: list[dict[str, Any]], *, is_careful: bool) -> list[Outcome]:
        unsent = memoryview(json.dumps({"calls": calls, "is_careful": is_careful}).encode() + b"\n")
        try:
            while unsent:
                unsent = unsent[self._input.write(unsent) :]
        except OSError:
            pass  # It has ended, and its output may say why.
        return [self._next_outcome() for _ in calls]

    def _time_out(self) -> None:
        self.is_out_of_time = True
        self._process.kill()

    def _next_outcome(self) -> Outcome:
        while line := self._output.readline(_LONGEST_LINE):
            _, is_outcome, text = line.partition(MARK)
            if is_outcome:
                for name in self._own_names:
                    text = text.replace(name, b"checkout")
                return _outcome(text)
            self.last_words = decode(line).strip() or self.last_words
        self.has_ended = True
        return UNFIT


def _outcome(text: bytes) -> Outcome:
    """The project's code shares the worker's process, so the text may be anything."""
    try:
        fields = Outcome._field_defaults | load_json(text)
        return msgspec.convert([fields[name] for name in Outcome._fields], Outcome)
    except (KeyError, TypeError, ValueError, msgspec.ValidationError):
        return UNFIT
