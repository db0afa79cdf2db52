"""Makes the calls that the gate sends, and says what each one did. The gate's `calls/workers.py` has the protocol.

It imports the project once. The calls run in forked children, so one that crashes or hangs costs only itself.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import io
import json
import os
import random
import resource
import signal
import socket
import sys
import time
import types
import warnings
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from verify_gate_shapes import Describer, literal, settled

MARK = b"verify-gate-outcome "
_MOST_WORK = 60_000
_MOST_CAREFUL_WORK = 1_500_000
# Work inside a built-in function cannot be counted, so time is the last resort.
_SLOW_SECONDS = 0.3
_STUCK_SECONDS = 3
_WORK_WHEN_STUCK = 600_000
_MOST_MEMORY = 192 << 20
_CRASHES = (TypeError, AttributeError, LookupError, NameError, ZeroDivisionError, OverflowError, RecursionError)
_RAISE = dis.opmap["RAISE_VARARGS"]
_EXAMPLE = "<example>"


class Endless(BaseException):
    pass


class TooSlow(BaseException):
    pass


def _too_slow(*_: object) -> None:
    raise TooSlow


class Tracer:
    """Counts a call's work, and notes its steps through the changed functions."""

    def __init__(self, orders: dict[str, Any]) -> None:
        top = orders["top"]
        self._paths = {f"{top}/{path}": path for path in orders["definitions"]}
        self._focus = {f"{top}/{path}": set(lines) for path, lines in orders["definitions"].items()}
        self._changed = {path: set(lines) for path, lines in orders["changed"].items()}
        self._steps: set[tuple[str, int, int]] = set()
        self._line = self.work = self._limit = 0
        self.ends_in_focus = False

    def start(self, limit: int) -> None:
        self._steps = set()
        self._line = self.work = 0
        self._limit = limit
        sys.settrace(self._on_call)

    def facts(self) -> dict[str, Any]:
        steps = sorted((self._paths[file], line, previous) for file, line, previous in self._steps)
        changed = {(path, line) for path, line, _ in steps if line in self._changed.get(path, ())}
        focus = zlib.crc32(repr(steps).encode()) if steps else 0
        return {"focus": focus, "ends_in_focus": self.ends_in_focus, "changed": sorted(changed), "work": self.work}

    def _on_call(self, frame: types.FrameType, *_: object) -> Any:
        self.work += 1
        if self.work > self._limit:
            self._give_up(frame)
        code = frame.f_code
        if code.co_firstlineno not in self._focus.get(code.co_filename, ()):
            return None
        self._line = 0
        self.ends_in_focus = True
        return self._on_step

    def _on_step(self, frame: types.FrameType, event: str, _: object) -> Any:
        self.work += 1
        if self.work > self._limit:
            self._give_up(frame)
        if event == "line":
            self._steps.add((frame.f_code.co_filename, frame.f_lineno, self._line))
        self._line = frame.f_lineno if event == "line" else 0
        return self._on_step

    def _give_up(self, frame: Any) -> None:
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if frame is None:
            raise Endless
        self.work = 0  # A late import is no work of the call's.


class Caller:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._top = orders["top"]
        self._tracer = Tracer(orders)
        self._describer = Describer(self._top)
        self._imported: dict[str, dict[str, Any] | str] = {}
        """By import statement: the names that it binds, or why it fails."""

    def import_for(self, calls: list[dict[str, Any]]) -> bool:
        """Returns whether there was anything new."""
        statements = dict.fromkeys(each for call in calls for each in call["imports"] if each not in self._imported)
        for statement in statements:
            try:
                names: dict[str, Any] = {}
                exec(statement, names)
                self._imported[statement] = names
            except BaseException as error:
                self._imported[statement] = f"`{statement}` raises {type(error).__name__}: {error}"
        return bool(statements)

    def outcome(self, call: dict[str, Any], is_careful: bool) -> dict[str, Any]:
        names: dict[str, Any] = {}
        for statement in call["imports"]:
            imported = self._imported[statement]
            if isinstance(imported, str):
                return {"kind": "unfit", "message": self._describer.text(imported)}
            names.update(imported)
        random.seed(0)
        chance = is_careful and random.getstate()
        printed = sys.stdout = io.StringIO()
        self._tracer.start(_MOST_CAREFUL_WORK if is_careful else _MOST_WORK)
        signal.setitimer(signal.ITIMER_VIRTUAL, _SLOW_SECONDS * (4 if is_careful else 1))
        try:
            outcome = self._make(call, names, printed, is_careful)
        except Endless:
            outcome = {"kind": "endless"}
        except TooSlow:
            outcome = {"kind": "unfit", "work": _WORK_WHEN_STUCK // 3}
        except BaseException:
            outcome = {"kind": "unfit"}
        finally:
            sys.settrace(None)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return {**self._tracer.facts(), **outcome, "is_random": is_careful and chance != random.getstate()}

    def _make(
        self, call: dict[str, Any], names: dict[str, Any], printed: io.StringIO, is_careful: bool
    ) -> dict[str, Any]:
        for statement in call["setup"]:
            # A test may have expected this error. The object is then used further, as it was there.
            with contextlib.suppress(Exception):
                exec(_compiled(statement), names)
        variables = [f"_{number}" for number in range(len(call["arguments"]))]
        names.update(zip(variables, eval(_compiled(f"[{', '.join(call['arguments'])}]"), names)))
        watched = {name: names[name] for name in filter(None, [call["receiver"], *variables])}
        code = _compiled(call["expression"])
        start = printed.tell()
        self._tracer.ends_in_focus = False
        try:
            result = settled(eval(code, names))
        except (Exception, SystemExit) as error:
            return self._failure(error)

        sys.settrace(None)
        values = {"result": result, "printed": printed.getvalue()[start:], **watched}
        outcome: dict[str, Any] = {
            "kind": "value",
            "shapes": {name: self._describer.shape(value) for name, value in values.items()},
        }
        if is_careful:
            outcome["shown"] = {name: self._describer.shown(value) for name, value in values.items()}
            outcome["printable"] = [name for name, value in values.items() if repr(value) == outcome["shown"][name]]
            outcome["literals"] = {name: literal(value) for name, value in values.items()}
        return outcome

    def _failure(self, error: BaseException) -> dict[str, Any]:
        trace: Any = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        code = trace.tb_frame.f_code
        # A name or a parameter that this side lacks says nothing of its behaviour.
        is_misspelt = code.co_filename == _EXAMPLE and isinstance(error, (AttributeError, NameError, TypeError))
        if is_misspelt or isinstance(error, (MemoryError, ImportError)):
            return {"kind": "unfit"}
        is_raised = code.co_code[trace.tb_lasti] == _RAISE
        is_meant = is_raised and code.co_filename.startswith(self._top) and "site-packages" not in code.co_filename
        return {
            "kind": "error",
            "error": type(error).__name__,
            "error_module": "" if type(error).__module__ == "builtins" else type(error).__module__,
            "message": self._describer.text(str(error)),
            "is_meant": is_meant or isinstance(error, SystemExit),
            "is_crash": not is_meant and type(error).__module__ == "builtins" and isinstance(error, _CRASHES),
            "is_wrong_type": not is_meant and isinstance(error, (TypeError, AttributeError)),
        }


@functools.lru_cache(maxsize=20_000)
def _compiled(code: str) -> types.CodeType:
    try:
        return compile(code, _EXAMPLE, "eval")
    except SyntaxError:  # It is a statement, such as `cart[key] = 1`.
        return compile(code, _EXAMPLE, "exec")


def _line(outcome: dict[str, Any]) -> bytes:
    return MARK + json.dumps(outcome).encode() + b"\n"


class Child:
    """A fork that makes calls until one of them ends it. What the project sets up on first use stays set up."""

    def __init__(self, caller: Caller) -> None:
        ours, theirs = socket.socketpair()
        self._id = os.fork()
        if self._id == 0:
            try:
                ours.close()
                _make_calls(caller, theirs)
            finally:
                os._exit(0)
        theirs.close()
        ours.settimeout(_STUCK_SECONDS)
        self._socket, self._answers = ours, ours.makefile("rb")
        self.is_alive = True

    def answers(self, calls: list[dict[str, Any]], is_careful: bool) -> Iterator[bytes]:
        """At least one. Fewer than the calls if one of them ended the child."""
        try:
            self._socket.sendall(json.dumps([calls, is_careful]).encode() + b"\n")
            for _ in calls:
                line = self._answers.readline()
                if not line.endswith(b"\n"):
                    raise ConnectionError
                yield line
        except OSError as error:
            self.end()
            yield _line(
                {"kind": "unfit", "work": _MOST_WORK if isinstance(error, ConnectionError) else _WORK_WHEN_STUCK}
            )

    def end(self) -> None:
        if self.is_alive:
            self.is_alive = False
            os.kill(self._id, signal.SIGKILL)
            os.waitpid(self._id, 0)
            self._answers.close()
            self._socket.close()


def _make_calls(caller: Caller, connection: socket.socket) -> None:
    _limit_memory()
    signal.signal(signal.SIGVTALRM, _too_slow)
    for line in connection.makefile("rb"):
        calls, is_careful = json.loads(line)
        for call in calls:
            connection.sendall(_line(caller.outcome(call, is_careful)))


def _limit_memory() -> None:
    """A huge argument then gives a MemoryError, long before the sandbox would end the whole worker."""
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as usage:
        limit = int(usage.read().split()[0]) * resource.getpagesize() + _MOST_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def serve(orders: dict[str, Any], batches: BinaryIO, answers: BinaryIO) -> None:
    caller = Caller(orders)
    child = None
    for line in batches:
        batch = json.loads(line)
        calls, is_careful = batch["calls"], batch["is_careful"]
        has_imported = caller.import_for(calls)
        while calls:
            if child and (is_careful or has_imported):
                child.end()
            if child is None or not child.is_alive:
                child, has_imported = Child(caller), False
            lines = list(child.answers(calls[:1] if is_careful else calls, is_careful))
            answers.writelines(lines)
            calls = calls[len(lines) :]
        answers.flush()


def main() -> None:
    with open(sys.argv.pop(), "rb") as file:
        orders = json.load(file)
    # The project's code must neither read the gate's batches nor write among the answers.
    with open(os.dup(0), "rb") as batches, open(os.dup(1), "wb") as answers:
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        if orders["needs_guard"]:
            __import__("verify_gate_guard").install()
        sys.path[:1] = orders["roots"]
        os.chdir(orders["folder"])
        warnings.simplefilter("ignore")
        time.sleep = lambda _: None
        serve(orders, batches, answers)


if __name__ == "__main__":
    main()
