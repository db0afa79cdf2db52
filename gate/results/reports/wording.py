"""Phrases that the formats share."""

import re
import shlex
from collections.abc import Iterable

from gate.core.findings import CheckResult, Finding
from gate.core.regex import regex
from gate.core.run import Run
from gate.core.words import count

VERDICTS = {"passed": "PASSED", "blocked": "BLOCKED", "error": "COULD NOT VERIFY"}
STATUSES = {"passed": "passed", "failed": "failed", "error": "not verified", "skipped": "skipped"}
# Control characters, direction overrides, and the bytes of a file name that is not UTF-8.
_UNPRINTABLE = regex("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that can neither steer a terminal nor be taken for a command by a CI runner."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return re.sub(r"^(\s*):(?=:)", r"\1\\:", text).replace("##[", "##\\[").replace("##vso[", "##vso\\[")


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.path, finding.line) if part) if finding.path else ""


def explain_command(rule: str) -> str:
    return f"verify-gate explain {shlex.quote(rule)}"


def rules_to_explain(findings: Iterable[Finding]) -> list[str]:
    """Each once. A note asks for nothing, so a report does not point to its rule."""
    return list(dict.fromkeys(finding.rule for finding in findings if finding.severity != "note"))


def subject(run: Run) -> str:
    target = f"{run.ref.removeprefix('refs/heads/')}: " if run.ref else ""
    if run.tree is None:
        return f"{target}the change could not be established"
    against = f"against base {run.base[:7]}" if run.base else "with no base"
    severities = [finding.severity for finding in run.findings]
    facts = [count(severities.count(kind), kind) for kind in ("error", "warning") if kind in severities]
    if run.empty:
        facts.append("the change is empty")
    if run.partial:
        facts.append("partial run")
    if all(check.status == "skipped" for check in run.checks):
        facts.append("nothing was checked")
    return f"{target}tree {run.tree[:7]} {against}" + (f": {', '.join(facts)}" if facts else "")


def check_note(check: CheckResult) -> str:
    return f"{check.summary} (cached)".strip() if check.cached_from else check.summary
