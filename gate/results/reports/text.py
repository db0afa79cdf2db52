"""For a tired person: the verdict, then where, why and the next step."""

from collections.abc import Callable
from dataclasses import replace

from gate.core.findings import Finding
from gate.core.regex import regex
from gate.core.run import Run
from gate.results.reports.wording import STATUSES, VERDICTS, check_note, explain_command, place, printable, subject

_SHOWN_PER_RULE = 5
_EARLY_REASON_LINES = 2
_EARLY_LINE_LENGTH = 200
_EDITS_THE_POLICY = regex(r"`tests\.\w+|\[tests\]")
_COLOURS = {"passed": "32", "blocked": "31", "error": "33"}


def render(run: Run, *, colour: bool = False, everything: bool = False, is_archived_here: bool = False) -> str:
    verdict = f"\x1b[1;{_COLOURS[run.verdict]}m{VERDICTS[run.verdict]}\x1b[0m" if colour else VERDICTS[run.verdict]
    lines = ["", *_findings(run, everything)]
    width = max((len(check.name) for check in run.checks), default=0)
    status_width = max((len(STATUSES[check.status]) for check in run.checks), default=0)
    for check in run.checks:
        lines.append(f"{check.name:{width}}  {STATUSES[check.status]:{status_width}}  {check_note(check)}".rstrip())
    lines += [f"note: {notice}" for notice in run.notices]
    if run.verdict == "blocked":
        lines.append(f"profile: {run.profile} ({run.profile_reason})")
        lines.append(f"To overrule a finding, a person can {run.how_to_waive}.")
    if any(finding.is_obstacle and _EDITS_THE_POLICY.search(finding.next_step) for finding in run.findings):
        lines.append("An edit of the policy counts once a person adopts it: run `verify-gate init` at a terminal.")
    if run.artifacts:
        lines.append(f"evidence: {run.artifacts}")
    if is_archived_here and run.verdict != "passed":
        lines.append(f"To open this run in a browser: verify-gate archive serve {run.id}")
    return f"{verdict}  {printable(subject(run))}\n" + "".join(f"{printable(line)}\n" for line in lines)


def headline(finding: Finding) -> str:
    where = f"{place(finding)}: " if finding.path else ""
    first_line = finding.message.partition("\n")[0]
    return printable(f"{where}{'waived' if finding.waiver else finding.severity} [{finding.rule}] {first_line}")


def early_notice(finding: Finding, redact: Callable[[str], str]) -> str:
    """The headline and the start of the reason, for a finding that has not been redacted yet."""
    shown = replace(finding, path=finding.path and redact(finding.path), message=redact(finding.message))
    why = shown.message.split("\n")[1 : 1 + _EARLY_REASON_LINES]
    return "\n".join([headline(shown), *(printable(f"  {line[:_EARLY_LINE_LENGTH]}") for line in why)])


def _findings(run: Run, everything: bool) -> list[str]:
    by_rule: dict[tuple[str, str], list[Finding]] = {}
    for finding in run.findings:
        by_rule.setdefault((finding.rule, finding.severity), []).append(finding)
    lines = []
    for (rule, severity), findings in by_rule.items():
        shown = findings if everything else findings[:_SHOWN_PER_RULE]
        for finding in shown:
            lines += _finding(finding, run.in_ci)
            if finding is shown[0] and severity != "note":
                lines.append(f"  help: {explain_command(rule)}")
            lines.append("")
        if hidden := len(findings) - len(shown):
            lines += [f"... and {hidden:,} more [{rule}]: `verify-gate archive show {run.id}`", ""]
    return lines


def _finding(finding: Finding, in_ci: bool) -> list[str]:
    why = finding.message.split("\n")[1:]
    lines = [headline(finding), *(f"  {'why: ' if index == 0 else '     '} {line}" for index, line in enumerate(why))]
    if finding.waiver:
        return [*lines, f"  by:   {finding.waiver}"]
    if finding.next_step:
        lines.append(f"  next: {finding.next_step}")
    if in_ci and finding.blocks:
        lines.append(f"  id:   {finding.id}")
    return lines
