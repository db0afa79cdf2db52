"""Sees that each pytest or unittest run inside an unknown command came to its end.

A test that calls `os._exit(0)` ends the run with status 0, and the tests after it never start.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.text import load_json, strip_ansi
from gate.core.words import count
from gate.projects.invocation import Invocation
from gate.projects.python.startup import write_startup
from gate.projects.results import SuiteResult

# A command such as `PYTHONPATH=src pytest` drops the start-up folder. A stand-in for each of these puts it back.
_PROGRAMS = ("pytest", "python", "python3")
_STAND_IN = """\
#!/bin/sh
export PYTHONPATH={startup}"${{PYTHONPATH:+:$PYTHONPATH}}"
# The command may have changed PATH, so the program is looked up again, unless this was started by its full path.
case $PATH in
*{folder}:*) PATH=${{PATH%%{folder}:*}}${{PATH#*{folder}:}} && exec {program} "$@" ;;
*) exec {found} "$@" ;;
esac
"""
_STARTS_PYTEST = re.compile(r"(?:^|[;&|(]\s*|=\S*\s+|-m\s+|\brun\s+|/)pytest(?!\S)", re.M)
_BANNER = "= test session starts ="
_CLOSING_LINE = re.compile(r"^\W*(?:\d+ \w+|no tests ran).* in \d[\d.]*(?:s| seconds)\b", re.M)
_NEXT = "Look for a crash or a call to exit."


class SessionObserver:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._record = invocation.report.with_suffix(".sessions")

    def variables(self) -> dict[str, str]:
        invocation = self._invocation
        self._record.touch()
        startup = write_startup(invocation, "verify_gate_sessions", {"record": str(self._record)})
        stand_ins = self._write_stand_ins(startup)
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, [startup, invocation.env.get("PYTHONPATH")])),
            "PATH": os.pathsep.join([str(stand_ins), invocation.env["PATH"]]),
        }

    def results(self) -> SuiteResult | None:
        return None

    def require_complete(self, output: str) -> None:
        events = [load_json(line) for line in self._record.read_bytes().splitlines()]
        endings = [event for event in events if event["event"] == "finish"]
        if len(events) > 2 * len(endings):
            raise _incomplete("A run of the tests ended early, and the command still exited with status 0.", _NEXT)
        if never_ran := sum(ending["never_ran"] for ending in endings):
            raise _incomplete(f"{count(never_ran, 'collected test')} never ran.", "Look for what stops the run.")
        has_report = self._invocation.suite.settings.junit or "{junit}" in self._invocation.suite.command
        if not events and not has_report:
            self._require_closing_line(strip_ansi(output))

    def _require_closing_line(self, output: str) -> None:
        """Where pytest ran out of the gate's sight, as under tox or in a container, its own last line must tell."""
        has_started = _BANNER in output or _STARTS_PYTEST.search(self._invocation.suite.command)
        if has_started and not _CLOSING_LINE.search(output.rpartition(_BANNER)[2]):
            raise _incomplete(
                "The command exited with status 0, and nothing shows that pytest came to its end.",
                f"{_NEXT} If pytest is only silent, add `--junitxml={{junit}}` to the command.",
            )

    def _write_stand_ins(self, startup: str) -> Path:
        folder = self._invocation.report.with_suffix(".programs")
        folder.mkdir()
        for program in _PROGRAMS:
            if found := shutil.which(program, path=self._invocation.env["PATH"]):
                words = {"folder": str(folder), "startup": startup, "program": program, "found": found}
                script = _STAND_IN.format_map({name: shlex.quote(word) for name, word in words.items()})
                (folder / program).write_bytes(os.fsencode(script))
                (folder / program).chmod(0o755)
        return folder


def _incomplete(cause: str, next_step: str) -> CannotVerify:
    return CannotVerify(cause, next_step, "suite-incomplete")
