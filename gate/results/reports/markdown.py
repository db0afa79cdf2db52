"""For a pull request's body or a job summary. Untrusted text stays in code, where it can mention and load nothing."""

from gate.core.findings import Finding
from gate.core.run import Run
from gate.results.reports.markup import cell, code, fenced
from gate.results.reports.wording import (
    STATUSES,
    VERDICTS,
    check_note,
    explain_command,
    place,
    rules_to_explain,
    subject,
)

# A pull request's body holds 65,536 characters.
_FINDINGS_BUDGET = 45_000
_MOST_EXAMPLES = 8
_MOST_EXPLAINED = 10
_LONGEST_CELL = 200


def render(run: Run) -> str:
    parts = [f"## verify-gate: {VERDICTS[run.verdict]}", code(subject(run))]
    rows = ["| Check | Result | Time | Detail |", "|---|---|---|---|"]
    for check in run.checks:
        note = code(check_note(check)[:200]).replace("|", "\\|")
        rows.append(f"| {check.name} | {STATUSES[check.status]} | {check.seconds:.1f} s | {note} |")
    parts.append("\n".join(rows))
    tabled = run.examples[:_MOST_EXAMPLES]
    parts += _examples(tabled)
    # The table says all that a note would.
    findings = [finding for finding in run.findings if finding not in tabled or finding.severity != "note"]
    room = _FINDINGS_BUDGET
    for index, finding in enumerate(findings):
        section = _finding(finding)
        room -= len(section.encode())
        if room < 0:
            parts.append(f"{len(findings) - index:,} more findings are in `run.json`.")
            break
        parts.append(section)
    parts += [f"Note: {code(notice[:300])}" for notice in run.notices[:10]]
    if rules := rules_to_explain(run.findings)[:_MOST_EXPLAINED]:
        parts.append(f"For an example and advice: {', '.join(code(explain_command(rule)[:100]) for rule in rules)}.")
    if run.verdict == "blocked":
        parts.append(f"To overrule a finding, a person can {run.how_to_waive}.")
    if run.tree:
        facts = f"Run `{run.id}`, tree `{run.tree}`, profile `{run.profile}`, policy: {code(run.policy_source)}."
        parts.append(facts)
    return "\n\n".join(parts) + "\n"


def _examples(findings: list[Finding]) -> list[str]:
    rows = ["| Code | Before | After |", "|---|---|---|"]
    for example in filter(None, (finding.example for finding in findings)):
        texts = example.brief[-_LONGEST_CELL:], example.before[:_LONGEST_CELL], example.after[:_LONGEST_CELL]
        rows.append(f"| {' | '.join(cell(code(text)) for text in texts)} |")
    return ["### What changes, by example", "\n".join(rows)] if findings else []


def _finding(finding: Finding) -> str:
    title = f"**{'waived' if finding.waiver else finding.severity}** `{finding.rule}` {code(place(finding))}".strip()
    if finding.blocks:
        title += f" (id: `{finding.id}`)"
    closing = f"Waived by {finding.waiver}" if finding.waiver else finding.next_step and f"Next: {finding.next_step}"
    text = "\n".join(filter(None, [*finding.message.split("\n"), closing]))
    return f"{title}\n\n{fenced(text)}"
