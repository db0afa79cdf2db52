"""Gets the output of each `cargo test` that a wrapper starts."""

import shlex
from dataclasses import replace

from gate.core.errors import CannotVerify
from gate.projects.invocation import Invocation
from gate.projects.results import SuiteResult, combined
from gate.projects.rust.report import RustReport
from gate.projects.stand_ins import write_stand_in

OPTIONS = ("--no-fail-fast", "--message-format=json", "--color=never")
# Each of these would change what the report is read from.
PLAIN_OUTPUT = {"CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false", "RUST_TEST_NOCAPTURE": "0"}

_CARGO = """\
toolchain=
case $1 in +*) toolchain=$1 && shift ;; esac
case "$* " in *" --no-run "* | *" --list "*) false ;; "test "*) true ;; *) false ;; esac || exec cargo $toolchain "$@"
shift
previous=
for word; do
    shift
    case $previous,$word in
    --color,* | --message-format,* | *,--color* | *,--message-format* | *,--no-fail-fast) ;;
    *,-q | *,--quiet | *,-v | *,-vv | *,--verbose | *,--nocapture | *,--no-capture | *,--show-output) ;;
    *) set -- "$@" "$word" ;;
    esac
    previous=$word
done
report={reports}/$$
{{ {variables} cargo $toolchain test {options} "$@" 2>&1; echo $? >"$report.status"; }} | tee "$report.output"
exit "$(cat "$report.status")"
"""


class CargoObserver:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._reports = invocation.report.with_suffix(".cargo-runs")

    def variables(self) -> dict[str, str]:
        self._reports.mkdir()
        variables = " ".join(f"{name}={value}" for name, value in PLAIN_OUTPUT.items())
        script = _CARGO.format(reports=shlex.quote(str(self._reports)), variables=variables, options=" ".join(OPTIONS))
        return {"PATH": write_stand_in(self._invocation, "cargo", script, self._invocation.env["PATH"])}

    def results(self) -> SuiteResult | None:
        runs = [replace(self._invocation, report=report) for report in sorted(self._reports.glob("*.output"))]
        # An earlier step of the wrapper may have built the crates.
        return combined(RustReport(run, may_reuse_build=True).read() for run in runs)

    def require_complete(self, output: str) -> None:
        result = self.results()
        if result and not result.finished:
            cause = "A run of `cargo test` ended early, and the command still exited with status 0."
            raise CannotVerify(cause, "Look for a crash or a call to exit.", "suite-incomplete")
