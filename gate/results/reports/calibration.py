"""The report of `verify-gate calibrate`: each rule, with the commits on which it fired."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gate.core.findings import Finding
from gate.core.run import Run, finding_to_json
from gate.core.words import count
from gate.results.reports.wording import place, printable

_SHOWN = 5
_LONGEST_ROW = 160


class Judged(NamedTuple):
    commit: str
    subject: str
    run: Run


def as_json(history: Sequence[Judged]) -> str:
    commits = [
        {
            "commit": commit,
            "subject": subject,
            "verdict": run.verdict,
            "seconds": run.seconds,
            "findings": [finding_to_json(finding) for finding in run.findings],
        }
        for commit, subject, run in history
    ]
    return json.dumps({"schema": 1, "commits": commits}, indent=2) + "\n"


def as_text(history: Sequence[Judged]) -> str:
    verdicts = [each.run.verdict for each in history]
    tally = f"{verdicts.count('passed')} would pass, {verdicts.count('blocked')} would be blocked"
    if unverified := verdicts.count("error"):
        tally += f", and {unverified} could not be verified"
    rows = [f"Of {count(len(history), 'commit')}, {tally}."]

    for rule, fired in _by_rule(history).items():
        _, first = fired[0]
        effect = "could not verify" if first.is_obstacle else "blocks" if first.blocks else "warns"
        rows += ["", f"{rule} {effect}: {count(len(fired), 'commit')}"]
        for judged, finding in fired[:_SHOWN]:
            headline = finding.message.partition("\n")[0]
            where = f"{place(finding)}: " if finding.path and not headline.startswith(finding.path) else ""
            rows += [f"  {judged.commit[:7]} {judged.subject}", f"          {where}{headline}"]
            if others := sum(each.rule == rule for each in judged.run.findings) - 1:
                rows.append(f"          and {others} more in this commit")
        if len(fired) > _SHOWN:
            rows.append(f"  and {len(fired) - _SHOWN} more; see --format json")

    if any(finding.severity != "note" for each in history for finding in each.run.findings):
        rows += [
            "",
            "To see one in full: verify-gate run --base COMMIT^ --head COMMIT",
            'To make a rule only warn, put `RULE = "warning"` under [rules] in the policy.',
        ]
    return "".join(f"{printable(row[:_LONGEST_ROW])}\n" for row in rows)


def _by_rule(history: Sequence[Judged]) -> dict[str, list[tuple[Judged, Finding]]]:
    """Each commit's first finding of the rule. What blocks comes first, then what is most frequent."""
    fired: dict[str, list[tuple[Judged, Finding]]] = defaultdict(list)
    for judged in history:
        firsts = {finding.rule: finding for finding in reversed(judged.run.findings) if finding.severity != "note"}
        for rule, finding in firsts.items():
            fired[rule].append((judged, finding))

    def rank(rule: str) -> tuple[bool, bool, int]:
        _, first = fired[rule][0]
        return not first.blocks, not first.is_obstacle, -len(fired[rule])

    return {rule: fired[rule] for rule in sorted(fired, key=rank)}
