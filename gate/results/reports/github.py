"""GitHub Actions annotations, followed by the text report."""

from gate.core.findings import Finding
from gate.core.run import Run
from gate.results.reports import text
from gate.results.reports.wording import explain_command, printable, rules_to_explain

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_ANNOTATIONS = 50


def render(run: Run) -> str:
    unexplained = set(rules_to_explain(run.findings))
    annotations = []
    for finding in run.findings[:_MOST_ANNOTATIONS]:
        annotations.append(_annotation(finding, with_help=finding.rule in unexplained))
        unexplained.discard(finding.rule)
    return "".join(annotations) + text.render(run)


def _annotation(finding: Finding, *, with_help: bool) -> str:
    properties = {"file": finding.path, "line": finding.line, "title": f"verify-gate {finding.rule}"}
    listed = ",".join(
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    message = f"{finding.message}\n{finding.waiver or finding.next_step}".strip()
    if with_help:
        message += f"\nhelp: {explain_command(finding.rule)}"
    return f"::{_COMMANDS[finding.severity]} {listed}::{_escape(message)}\n"


def _escape(value: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in value.split("\n"))
