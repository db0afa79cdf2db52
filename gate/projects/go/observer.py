"""Gets the events of each `go test` that a wrapper starts."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.policy import SuitePolicy
from gate.projects.go.report import GoReport
from gate.projects.invocation import Invocation
from gate.projects.results import SuiteResult, combined
from gate.projects.stand_ins import write_stand_in

# The wrapper's own options come last, and so override the gate's. Go before 1.24 prints the compiler's errors
# to standard error, and the report needs them ahead of the events.
_GO = """\
if [ "$1" != test ]; then exec go "$@"; fi
shift
if [ "$1" = -C ]; then cd "$2" && shift 2; fi
case " $* " in *" -c "* | *" -list"* | *" -n "*) exec go test "$@" ;; esac
report={reports}/$$
go env GOMOD >"$report.module"
{{ go test -json -count=1 {options} "$@" 2>"$report.errors"; echo $? >"$report.status"; }} | tee -i "$report.events"
cat "$report.errors" >&2
cat "$report.events" >>"$report.errors" && mv "$report.errors" "$report.events"
exit "$(cat "$report.status")"
"""


class GoObserver:
    def __init__(self, invocation: Invocation, options: tuple[str, ...]) -> None:
        self._invocation = invocation
        self._options = options
        self._reports = invocation.report.with_suffix(".go-runs")

    def variables(self) -> dict[str, str]:
        self._reports.mkdir()
        script = _GO.format(reports=shlex.quote(str(self._reports)), options=shlex.join(self._options))
        return {"PATH": write_stand_in(self._invocation, "go", script, self._invocation.env["PATH"])}

    def results(self) -> SuiteResult | None:
        return combined(map(self._read, sorted(self._reports.glob("*.events"))))

    def require_complete(self, output: str) -> None:
        result = self.results()
        if result and not result.finished:
            cause = "A run of `go test` ended early, and the command still exited with status 0."
            raise CannotVerify(cause, "Look for a crash or a call to exit.", "suite-incomplete")

    def _read(self, report: Path) -> SuiteResult:
        """The events name packages. The module that go ran in tells which folders those are."""
        invocation = self._invocation
        manifest = invocation.path(next(invocation.lines(report.with_suffix(".module")), ""))
        folder = invocation.suite.folder if manifest is None else os.path.dirname(manifest) or "."
        suite = invocation.suite._replace(settings=SuitePolicy(folder), marker="go.mod")
        return GoReport(replace(invocation, suite=suite, report=report)).read()
