"""The part of a review that needs no model: the gate's findings, the linters', and SARIF."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gate.core.findings import Finding
from gate.core.run import Run
from gate.core.words import count, some_of
from gate.pull_requests.review.remarks import AND_ALSO, GATE, SEVERITIES, Category, Outcome, Remark, Reproduction
from gate.pull_requests.review.sarif import lints_in_change, survey
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.linters import TOOLS, Lint
from gate.pull_requests.shared.new_lints import new_lints
from gate.repo.diff import FileDiff

STATIC_CHECKS = ("paths", "secrets")
_MERE_NOTES = ("uncovered-lines", "mutant-survived")
_SECURITY_CHECKS = ("secrets", "paths")


def add_gate_findings(subject: Subject, runs: Sequence[Run], outcome: Outcome) -> None:
    seen: set[str] = set()
    for check in (check for run in runs for check in run.checks if check.ran):
        if check.status != "error" and f"gate: {check.name}" not in outcome.ran:
            outcome.ran.append(f"gate: {check.name}")
        for finding in check.findings:
            if finding.id in seen or (finding.severity == "note" and (finding.waiver or not finding.example)):
                continue
            seen.add(finding.id)
            if finding.is_obstacle:
                cause = subject.redact(finding.message).partition("\n")[0]
                outcome.doubts.append(f"The gate could not verify `{check.name}`: {cause}")
            else:
                category: Category = "security" if check.name in _SECURITY_CHECKS else "correctness"
                outcome.remarks.append(replace(_from_finding(subject, finding, category), check=check.name))


def add_lints(subject: Subject, sarif_logs: Sequence[object], outcome: Outcome) -> None:
    diff = {path: file for path, file in subject.diff.items() if not subject.excluded.match(path)}
    linted = new_lints(subject.repo, subject.change, diff, subject.temp / "lint", subject.policy.max_complexity)
    lints = list(linted.new)
    outcome.ran += linted.ran
    outcome.gaps += map(subject.redact, linted.failures)
    if linted.missing:
        outcome.notices.append(f"Not installed: {some_of(linted.missing)}. Install verify-gate's extra `review`.")
    if linted.too_large:
        names = subject.redact(some_of(linted.too_large))
        outcome.doubts.append(f"Too large for the linters: {names}. `review.exclude` leaves out generated files.")
    own = set(map(_key, lints))
    for log in sarif_logs:
        lints += _read_report(subject, log, diff, outcome)
    subject.reader.preload(lint.path for lint in lints)
    for lint in _one_for_each_line(lints):
        check = "" if _key(lint) in own else _report_name(lint.tool)
        outcome.remarks.append(replace(_from_lint(subject, lint), check=check))


def _read_report(subject: Subject, log: object, diff: Mapping[str, FileDiff], outcome: Outcome) -> Iterator[Lint]:
    paths = subject.repo.entries(subject.change.tree)
    runs = list(survey(log, diff, paths))
    if unplaced := sum(run.unplaced for run in runs):
        left_out = f"{count(unplaced, 'result')} of {some_of([run.tool for run in runs])}"
        outcome.notices.append(f"Left out, for naming no file from the top of this repository: {left_out}.")
    flawed = {run.tool: run.flaw for run in runs if run.flaw}
    outcome.doubts += (subject.redact(f"The report of {tool} is incomplete: {why}.") for tool, why in flawed.items())
    sound = (_report_name(run.tool) for run in runs if run.tool not in flawed)
    outcome.ran += (name for name in sound if name not in outcome.ran)
    return lints_in_change(log, diff, paths)


def _report_name(tool: str) -> str:
    """A report from one of our own linters may have other rules, so neither run stands for the other."""
    return f"{tool} (SARIF)" if tool in TOOLS else tool


def _key(lint: Lint) -> tuple[str, str, int]:
    """Ruff has bandit's rules too, under the same numbers."""
    return re.sub(r"^ruff/S(?=\d{3}$)", "bandit/B", f"{lint.tool}/{lint.code}"), lint.path, lint.line


def _one_for_each_line(lints: Sequence[Lint]) -> Iterator[Lint]:
    groups: dict[tuple[str, str, int], list[Lint]] = {}
    for lint in lints:
        groups.setdefault(_key(lint), []).append(lint)
    for group in groups.values():
        first = min(group, key=lambda lint: SEVERITIES.index(lint.severity))
        titles = dict.fromkeys(lint.message.partition("\n")[0] for lint in group if lint.tool == first.tool)
        yield first._replace(message=AND_ALSO.join(titles) + "".join(first.message.partition("\n")[1:]))


def _from_finding(subject: Subject, finding: Finding, category: Category) -> Remark:
    title, _, why = subject.redact(finding.message).partition("\n")
    detail = "\n".join(filter(None, [why, subject.redact(finding.next_step)]))
    severity = "note" if finding.rule in _MERE_NOTES and finding.severity != "error" else finding.severity
    quote = subject.quote(finding.path, finding.line)
    remark = Remark(GATE, finding.rule, severity, category, finding.path, finding.line, title, detail, quote=quote)
    if finding.example is None:
        return remark
    example = finding.example
    output = subject.redact(f"before: {example.before}\nafter:  {example.after}")
    reason = "the gate ran this on the base and on the change"
    return replace(remark, reproduction=Reproduction("reproduced", reason, subject.redact(example.code), output))


def _from_lint(subject: Subject, lint: Lint) -> Remark:
    category: Category = "security" if lint.tool == "bandit" else "style" if lint.severity == "note" else "correctness"
    title, _, detail = subject.redact(lint.message)[:2000].partition("\n")
    rule, line = subject.redact(f"{lint.tool}/{lint.code}"), lint.line or None
    quote = subject.quote(lint.path, line)
    return Remark(lint.tool, rule, lint.severity, category, lint.path, line, title, detail, quote=quote)
