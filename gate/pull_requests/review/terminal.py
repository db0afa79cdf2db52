"""A review for a terminal."""

from gate.pull_requests.review.posts import provenance, reasons_against_approval, tally
from gate.pull_requests.review.remarks import Outcome, Remark
from gate.results.reports.wording import printable

_VERDICTS = {"approve": "APPROVED", "request_changes": "CHANGES REQUESTED", "comment": "COMMENTED"}


def render(outcome: Outcome) -> str:
    against = f"against base {outcome.base[:7]}" if outcome.base else "with no base"
    partial = " (partial)" if outcome.gaps else ""
    lines = [f"{_VERDICTS[outcome.verdict]}{partial}  tree {outcome.tree[:7]} {against}: {tally(outcome)}", ""]
    lines += [*outcome.summary.splitlines(), ""] if outcome.summary else []
    for remark in outcome.remarks:
        lines += [*_remark(remark), ""]
    lines += (f"still open: {remark.place} {remark.title}" for remark in outcome.still_open)
    lines += (f"partial: {gap}" for gap in outcome.gaps)
    lines += (f"no approval: {doubt}" for doubt in reasons_against_approval(outcome))
    lines += (f"not read: {path} ({reason})" for path, reason in outcome.unread.items())
    lines += provenance(outcome)
    lines += [f"posted: {outcome.posted}"] if outcome.posted else []
    return "".join(f"{printable(line)}\n" for line in lines)


def _remark(remark: Remark) -> list[str]:
    where = f"{remark.place}: " if remark.path else ""
    weight = remark.severity if remark.is_checked else "not checked"
    lines = [f"{where}{weight} [{remark.rule}] {remark.title}"]
    lines += (f"  | {line}" for line in remark.quote.splitlines())
    lines += (f"  {line}" for line in remark.detail.splitlines())
    if result := remark.reproduction:
        lines.append(f"  {result.status}: {result.reason}")
        if result.status == "reproduced":
            lines += (f"    {line}" for line in f"{result.test.rstrip()}\n\n{result.output}".splitlines())
    if remark.suggestion is not None:
        lines += ["  suggestion:", *(f"  + {line}" for line in remark.suggestion.splitlines())]
    return lines
