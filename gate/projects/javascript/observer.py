"""Gets a report from each JavaScript test runner that a command starts, through any wrapper.

`injected/preload.cjs` does the asking, inside node. Bun loads no such file, so a stand-in adds its options.
"""

import json
import shlex
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.invocation import Invocation
from gate.projects.javascript.reports import READERS
from gate.projects.results import SuiteResult
from gate.projects.stand_ins import stand_in_folder, write_stand_in

_PRELOAD = Path(__file__).with_name("injected") / "preload.cjs"
_NOT_INHERITED = regex(
    r"""--test-only\b|--test-(?:name-pattern|skip-pattern|shard|reporter(?:-destination)?)[= ](?:"[^"]*"|\S+)"""
)
# A command such as `NODE_OPTIONS=--experimental-vm-modules jest` drops the preload.
_NODE = """\
case $NODE_OPTIONS in *{option}*) ;; *) export NODE_OPTIONS={option}" $NODE_OPTIONS" ;; esac
exec node "$@"
"""
_BUN = """\
if [ "$1" != test ]; then
    bun=$(command -v bun)
    # `bun run` may come to `bun test`. A shim that leads back here keeps the process id.
    [ "$VERIFY_GATE_BUN" = $$ ] || PATH=$folder:$PATH
    VERIFY_GATE_BUN=$$ exec "$bun" "$@"
fi
shift
for word; do
    shift
    case $word in --watch | --bail | --bail=*) ;; *) set -- "$@" "$word" ;; esac
done
report={reports}/$$.bun
pwd -P >"$report"
exec bun test "$@" --reporter=junit --reporter-outfile="$report.xml"
"""
# These tools would replay an earlier run's output, and start no runner.
_NO_REPLAY = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "WIREIT_CACHE": "none"}


class RunnerObserver:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._reports = invocation.report.with_suffix(".runners")

    def variables(self) -> dict[str, str]:
        invocation = self._invocation
        self._reports.mkdir()
        start = invocation.report.with_suffix(".cjs")
        option = f"--require {json.dumps(str(start), ensure_ascii=False)}"

        path = invocation.env["PATH"]
        path = write_stand_in(invocation, "node", _NODE.format(option=shlex.quote(option)), path)
        path = write_stand_in(invocation, "bun", _BUN.format(reports=shlex.quote(str(self._reports))), path)
        stand_ins = [stand_in_folder(invocation, program) for program in ("node", "bun")]
        selection = invocation.selection
        settings = {
            "reports": str(self._reports),
            "option": option,
            "standIns": [str(folder) for folder in stand_ins if folder.exists()],
            "chosen": [str(invocation.folder / file) for file in invocation.chosen],
            "related": [str(invocation.top / path) for path in selection.related_to] if selection else [],
            "isComparison": invocation.selection is not None,
        }
        start.write_text(f"require({json.dumps(str(_PRELOAD))})({json.dumps(settings)});\n")

        inherited = _NOT_INHERITED.sub("", invocation.env.get("NODE_OPTIONS", ""))
        return {"PATH": path, "NODE_OPTIONS": f"{option} {inherited}".strip(), **_NO_REPLAY}

    def results(self) -> SuiteResult | None:
        reports = [report for report in sorted(self._reports.iterdir()) if report.suffix in READERS]
        if not reports:
            return None
        suite = SuiteResult(finished=True)
        for report in reports:
            suite.finished &= READERS[report.suffix](self._invocation, report, suite)
        # A runner that refuses its settings reports nothing, and has not begun any test either.
        suite.started = suite.finished or bool(suite.tests or suite.collection_errors)
        return suite

    def require_complete(self, output: str) -> None:
        result = self.results()
        if result and not result.finished:
            cause = "A run of the tests ended early, and the command still exited with status 0."
            raise CannotVerify(cause, "Look for a crash or a call to exit.", "suite-incomplete")
