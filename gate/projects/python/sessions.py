"""Gets results test by test from each pytest or unittest run inside a wrapper, such as `make test` or manage.py."""

import os
import re
import shlex
import shutil
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import strip_ansi
from gate.projects.invocation import Invocation
from gate.projects.python.events import read_events
from gate.projects.python.orders import write_orders
from gate.projects.python.startup import write_startup
from gate.projects.results import SuiteResult

# A command such as `PYTHONPATH=src pytest` drops the start-up folder. A stand-in for each of these puts it back.
_PROGRAMS = ("pytest", "python", "python3", "coverage")
_STAND_IN = """\
#!/bin/sh
export PYTHONPATH={startup}"${{PYTHONPATH:+:$PYTHONPATH}}"
# The command may have changed PATH, so the program is looked up again, unless this was started by its full path.
case $PATH in
*{folder}:*) PATH=${{PATH%%{folder}:*}}${{PATH#*{folder}:}} && exec {program} "$@" ;;
*) exec {found} "$@" ;;
esac
"""
# These build nothing, and would stop a comparison over the style or types of an old or a planted test.
_CHECKERS = ("black", "flake8", "isort", "mypy", "pylint", "pyright", "ruff")
_STARTS_PYTEST = regex(r"(?:^|[;&|(]\s*|=\S*\s+|-m\s+|\brun\s+|/)pytest(?!\S)", re.M)
_BANNER = "= test session starts ="
_CLOSING_LINE = regex(r"^\W*(?:\d+ \w+|no tests ran).* in \d[\d.]*(?:s| seconds)\b", re.M)
_NEXT = "Look for a crash or a call to exit."


class SessionObserver:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._record = invocation.report.with_suffix(".sessions")

    def variables(self) -> dict[str, str]:
        invocation, env = self._invocation, self._invocation.env
        watch = invocation.watch
        self._record.touch()
        orders = {
            "orders": write_orders(invocation, self._record, is_wrapped=True),
            "takes_turns": invocation.turn is not None,
            "watches_lines": bool(watch and (watch.lines or watch.functions or watch.mapmaking)),
        }
        startup = write_startup(invocation, "verify_gate_sessions", orders)
        stand_ins = self._write_stand_ins(startup, env["PATH"])
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, [startup, env.get("PYTHONPATH")])),
            "PATH": os.pathsep.join([str(stand_ins), env["PATH"]]),
        }

    def results(self) -> SuiteResult | None:
        result = read_events(self._record, self._invocation.top)
        return result if result.started else None

    def require_complete(self, output: str) -> None:
        """A test that calls `os._exit(0)` ends the run with status 0, and the tests after it never start."""
        suite = self._invocation.suite
        has_report = suite.settings.junit or "{junit}" in suite.command
        result = self.results()
        if result is None and not has_report:
            self._require_closing_line(strip_ansi(output))
        # Without such a report, these results are the suite's own, and are judged as any other.
        if result and has_report and (not result.finished or result.never_ran()):
            raise _incomplete("A run of the tests ended early, and the command still exited with status 0.", _NEXT)

    def _require_closing_line(self, output: str) -> None:
        """Where pytest ran out of the gate's sight, as in a container, its own last line must tell."""
        has_started = _BANNER in output or _STARTS_PYTEST.search(self._invocation.runner.display)
        if has_started and not _CLOSING_LINE.search(output.rpartition(_BANNER)[2]):
            raise _incomplete(
                "The command exited with status 0, and nothing shows that pytest came to its end.",
                f"{_NEXT} If pytest is only silent, add `--junitxml={{junit}}` to the command.",
            )

    def _write_stand_ins(self, startup: str, search_path: str) -> Path:
        folder = self._invocation.report.with_suffix(".programs")
        folder.mkdir(exist_ok=True)
        scripts = {}
        for program in _PROGRAMS:
            if found := shutil.which(program, path=search_path):
                words = {"folder": str(folder), "startup": startup, "program": program, "found": found}
                scripts[program] = _STAND_IN.format_map({name: shlex.quote(word) for name, word in words.items()})
        if self._invocation.is_comparison and self._invocation.suite.ecosystem.is_traced:
            scripts |= dict.fromkeys(_CHECKERS, "#!/bin/sh\n")
        for program, script in scripts.items():
            (folder / program).write_bytes(os.fsencode(script))
            (folder / program).chmod(0o755)
        return folder


def _incomplete(cause: str, next_step: str) -> CannotVerify:
    return CannotVerify(cause, next_step, "suite-incomplete")
