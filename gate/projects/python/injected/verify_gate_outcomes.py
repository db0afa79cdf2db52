"""Makes one call from its source code, and says what came of it, as the gate's `Outcome` has it."""

from __future__ import annotations

import contextlib
import dis
import functools
import io
import random
import signal
import sys
import types
from typing import Any

from verify_gate_shapes import Describer, literal, settled
from verify_gate_steps import Endless, Tracer

_MOST_WORK = 100_000
_MOST_CAREFUL_WORK = 1_500_000
# Work inside a built-in function cannot be counted, so time is the last resort.
_SLOW_SECONDS = 0.3
_WORK_WHEN_SLOW = 200_000
_CRASHES = (TypeError, AttributeError, LookupError, NameError, ZeroDivisionError, OverflowError, RecursionError)
_RAISE = dis.opmap["RAISE_VARARGS"]
_EXAMPLE = "<example>"


class TooSlow(BaseException):
    pass


def _too_slow(*_: object) -> None:
    raise TooSlow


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
        signal.signal(signal.SIGVTALRM, _too_slow)
        signal.setitimer(signal.ITIMER_VIRTUAL, _SLOW_SECONDS * (4 if is_careful else 1))
        try:
            outcome = self._make(call, names, printed, is_careful)
        except Endless:
            outcome = {"kind": "endless"}
        except TooSlow:
            outcome = {"kind": "unfit", "work": _WORK_WHEN_SLOW}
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
        self._tracer.work += self._describer.take_work()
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
            "error_bases": [base.__name__ for base in type(error).__mro__[1:]],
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
