"""The report as Markdown for a pull request, and as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from gate.forges.protocol import MAX_BODY
from gate.pull_requests.qa.record import Claim, Issue, Record
from gate.pull_requests.qa.verdict import is_overstated
from gate.pull_requests.qa.wording import (
    OUTCOMES,
    comparison,
    lead_up,
    means,
    network_use,
    origin,
    subject,
    transcript,
    verdict_name,
)
from gate.results.reports.markup import cell, code, fenced, folded, prose
from gate.results.reports.wording import printable

_ICONS = {"pass": "✅", "pass_with_issues": "⚠️", "fail": "❌", "partial": "🟡", "skipped": "⏭️"}
_RESULTS = {"verified": "✅ verified", "failed": "❌ failed", "not_verified": "❔ not verified"}
# Characters of output a step, tried in turn until the report fits a comment.
_ROOMS = (2000, 600, 150)
_MARGIN = 1000
_MAX_SENTENCE = 600


def markdown(record: Record, images: Mapping[str, str] = MappingProxyType({}), evidence_url: str | None = None) -> str:
    """`images` has the addresses of the screenshots that were uploaded."""
    footer = _footer(record, evidence_url)
    for room in _ROOMS:
        blocks = [*_findings(record, room), *_evidence(record, room, images)]
        if len("\n\n".join([*blocks, footer]).encode()) < MAX_BODY - _MARGIN:
            return "\n\n".join([*blocks, footer]) + "\n"
    # Whole blocks go, from the end, so that no fence is left open.
    kept, left = [], MAX_BODY - 2 * _MARGIN - len(footer.encode())
    for block in blocks:
        if (left := left - len(block.encode()) - 2) < 0:
            break
        kept.append(block)
    return "\n\n".join([*kept, "The rest does not fit here. The record has it all.", footer]) + "\n"


def text(record: Record, folder: str | None) -> str:
    lines = [f"QA {verdict_name(record)}  {subject(record)}: {record.reason}", ""]
    for issue in _ranked(record):
        lines.append(f"{issue.severity}: {_said(issue)}")
        for step in record.observations(issue.steps[:1]):
            lines += [f"  {line}" for line in lead_up(record, step).splitlines()]
        for step in record.observations(issue.steps[:3]):
            lines += [f"  {line}" for line in transcript(step, 1000).split("\n")]
            lines += [f"    screenshot: {folder}/{step.screenshot}"] if step.screenshot and folder else []
        lines.append("")
    for example in record.examples:
        lines += [comparison(example, 1000), ""]
    for claim in record.claims:
        lines.append(f"{claim.status.replace('_', ' '):<13}{claim.text} [{origin(claim)}]: {_reason(claim)}")
    lines += [f"not verified {gap}" for gap in _other_gaps(record)]
    for step in record.observations(_failed_setups(record)):
        lines += [f"  {line}" for line in transcript(step, 1000).split("\n")]
    lines += [f"note: {notice}" for notice in (*record.notices, *network_use(record))]
    lines += ["", means(record), *([f"evidence: {folder}/"] if folder else [])]
    return "".join(f"{printable(part)}\n" for line in lines for part in line.split("\n")).replace("\n\n\n", "\n\n")


def _findings(record: Record, room: int) -> Iterator[str]:
    yield f"## {_ICONS[record.verdict]} QA Report: {verdict_name(record)}"
    yield f"Status: {verdict_name(record)}"
    yield _sentence(record.reason)
    yield from network_use(record)  # Near the top, since a long report loses its end.
    if record.issues:
        yield "### Issues found"
    for issue in _ranked(record):
        yield f"**{issue.severity.title()}:** {_sentence(_said(issue))}"
        if issue.steps:
            steps = record.observations(issue.steps[:3])
            yield fenced(lead_up(record, steps[0]) + "\n\n".join(transcript(step, room) for step in steps))
    if record.claims:
        rows = ["| | Claim | Result | What was seen | Steps |", "|---|---|---|---|---|"]
        for claim in record.claims:
            about = f"{_sentence(claim.text, 200)} ({origin(claim)})"
            cells = (str(claim.number), about, _RESULTS[claim.status], _sentence(claim.reason), _span(claim.steps))
            rows.append(f"| {' | '.join(map(cell, cells))} |")
        yield "\n".join(["### Claims", "", *rows])
    yield from _examples(record, room)
    # A summary that the record contradicts is not repeated.
    if record.summary and not any(map(is_overstated, record.claims)):
        yield f"The model's summary, which is not evidence: {_sentence(record.summary)}"
    gaps = [f"{claim.text}: {_reason(claim)}" for claim in record.claims if claim.status == "not_verified"]
    if gaps := [*gaps, *_other_gaps(record)]:
        yield "### Could not be verified"
        yield "\n".join(f"- {_sentence(gap)}" for gap in gaps)
    if failures := _failed_setups(record):
        yield _transcripts(record, failures, room)
    if record.notices:
        yield "\n".join(f"- Note: {_sentence(notice)}" for notice in record.notices)


def _examples(record: Record, room: int) -> list[str]:
    blocks = [fenced(comparison(example, room)) for example in record.examples]
    return ["### The task's example", *blocks] if blocks else []


def _evidence(record: Record, room: int, images: Mapping[str, str]) -> Iterator[str]:
    def shown(ids: Sequence[int]) -> str:
        parts = [_transcripts(record, ids, room)]
        names = [step.screenshot for step in record.observations(ids) if step.screenshot]
        parts += [f"{code(name)}\n![{name}](<{images[name]}>)" for name in names if name in images]
        if rest := [code(name) for name in names if name not in images]:
            parts.append(f"Screenshots in the record: {', '.join(rest)}")
        return "\n\n".join(parts)

    if record.steps:
        yield "### Evidence"
    for trial in record.trials:
        if ids := (*trial.base, *trial.head):
            state = OUTCOMES[trial.outcome] + (", withdrawn" if trial.withdrawn else "")
            again = f"\n\nThe head, run again:\n\n{_transcripts(record, trial.retry[-1:], room)}" if trial.retry else ""
            yield folded(f"Claim {trial.claim}, {trial.plan.scenario.name[:100]}: {state}", shown(ids) + again)
    for number, approach in enumerate(record.approaches, 1):
        if ids := (*approach.base, *approach.head):
            state = "worked" if approach.works_on_head else "failed"
            yield folded(f"Setup {number}: {state} on the head", _transcripts(record, ids, min(room, 600)))


def _footer(record: Record, evidence_url: str | None) -> str:
    facts = prose(f"{subject(record)}; {means(record)}.")
    if not record.steps:
        return f"<sub>{facts}</sub>"
    if evidence_url:
        again = f"Download it, and {code('verify-gate qa replay FOLDER')} runs them again."
        return f"<sub>{facts} [The record](<{evidence_url}>) holds every step. {again}</sub>"
    again = f"There, {code(f'verify-gate qa replay {record.id}')} runs them again."
    return f"<sub>{facts} The clone where this ran has a record of every step. {again}</sub>"


def _ranked(record: Record) -> list[Issue]:
    return sorted(record.issues, key=lambda each: (each.is_models, ("blocker", "issue", "minor").index(each.severity)))


def _said(issue: Issue) -> str:
    return f"The model says: {issue.text}" if issue.is_models else issue.text


def _reason(claim: Claim) -> str:
    return f"{claim.reason}. The model says: {claim.note}" if claim.said == "unknown" and claim.note else claim.reason


def _other_gaps(record: Record) -> list[str]:
    return [*record.unverified, *([record.stopped] if record.stopped and record.stopped != record.reason else [])]


def _failed_setups(record: Record) -> list[int]:
    """Those that left something unverified, and that no issue shows already."""
    if record.model and any(approach.works_on_head for approach in record.approaches):
        return []
    failures = (record.first_failure(approach.head) for approach in record.approaches)
    return [step.id for step in failures if step and not any(step.id in issue.steps for issue in record.issues)]


def _transcripts(record: Record, ids: Sequence[int], room: int) -> str:
    return fenced("\n\n".join(transcript(step, room) for step in record.observations(ids)))


def _sentence(words: str, limit: int = _MAX_SENTENCE) -> str:
    line = " ".join(words.split())
    return prose(line if len(line) <= limit else f"{line[:limit]}…")


def _span(ids: Sequence[int]) -> str:
    is_run = len(ids) > 2 and list(ids) == list(range(ids[0], ids[-1] + 1))
    return f"{ids[0]} to {ids[-1]}" if is_run else ", ".join(map(str, sorted(ids)))
