"""The Markdown of a review and its inline comments."""

from collections.abc import Iterator, Sequence

from gate.core.words import count, some_of
from gate.forges.markers import marker
from gate.forges.protocol import MAX_BODY
from gate.pull_requests.review.ledger import record
from gate.pull_requests.review.remarks import GATE, MODEL, Outcome, Remark
from gate.results.reports.markup import code, fenced, folded, prose

HEADINGS = {"approve": "Approved", "request_changes": "Changes requested", "comment": "Comments"}
_MARKER_ROOM = 20_000
_LISTED = 30


def inline_body(remark: Remark, commit: str, *, suggests: bool) -> str:
    return (
        f"{marker('finding', id=remark.id, commit=commit, severity=remark.severity)}\n\n{_explained(remark, suggests)}"
    )


def review_body(outcome: Outcome, inline: Sequence[Remark], start: str, target: str, number: int) -> str:
    records, room = [], _MARKER_ROOM
    for each in (record(remark) for remark in outcome.remarks if remark.is_checked):
        room -= len(marker("", raised=each))
        records += [each] if room > 0 else []
    facts = marker(
        "review",
        commit=outcome.head,
        verdict=outcome.verdict,
        number=number,
        start=start,
        target=target,
        read=outcome.is_read,
        clean=outcome.is_clean,
        partial=bool(outcome.gaps or (outcome.earlier and outcome.earlier.get("partial"))),
        cost=round(outcome.cost, 4),
        fixed=outcome.fixed[:200],
        raised=records,
        doubted=[record(remark) for remark in outcome.doubted],
        excluded=outcome.exclusions,
        is_cut=room <= 0,
    )
    return f"{facts}\n\n{summary(outcome, inline, MAX_BODY - len(facts) - 2)}"


def summary(outcome: Outcome, inline: Sequence[Remark] = (), room: int = MAX_BODY) -> str:
    heading = "No findings" if outcome.verdict == "comment" and not outcome.remarks else HEADINGS[outcome.verdict]
    top = [
        f"## verify-gate review: {heading}{' (partial)' if outcome.gaps else ''}",
        prose(outcome.summary),
        tally(outcome),
    ]
    top += (f"**Partial:** {prose(gap[:500])}" for gap in outcome.gaps[:5])
    top += (f"**No approval:** {prose(doubt[:500])}" for doubt in reasons_against_approval(outcome)[:5])
    bottom = _closing(outcome, inline)
    rest = [remark for remark in outcome.remarks if remark not in inline]
    label = ["### Outside the inline comments" if inline else "### Findings"] if rest else []
    room -= sum(len(part) + 2 for part in top + bottom) + 200
    return "\n\n".join(filter(None, [*top, *label, *_listed(rest, room), *bottom])) + "\n"


def _listed(remarks: Sequence[Remark], room: int) -> Iterator[str]:
    for index, remark in enumerate(remarks):
        section = f"{_where(remark)}{_explained(remark, False) if remark.is_defect else _title(remark)}"
        room -= len(section) + 2
        if room < 0 or index == 2 * _LISTED:
            yield f"{count(len(remarks) - index, 'more finding')}: `verify-gate review` lists them all."
            return
        yield section


def _closing(outcome: Outcome, inline: Sequence[Remark]) -> list[str]:
    parts = []
    if rows := [f"{_where(remark)}{_title(remark)}" for remark in outcome.still_open if remark.severity == "error"]:
        parts.append(f"### Still to fix\n\n{_bullets(rows)}")
    if rows := [f"{code(path[-200:])}: {reason}" for path, reason in outcome.unread.items()]:
        parts.append(folded(f"{count(len(rows), 'file')} not read by the model", _bullets(rows)))
    parts.append(folded("What was checked", _bullets([prose(fact[:400]) for fact in provenance(outcome)])))
    if any(remark.source != GATE for remark in inline):
        parts.append("To decline a comment for good, resolve it, give it a thumbs down, or answer `won't fix`.")
    return parts


def tally(outcome: Outcome) -> str:
    severities = [remark.severity for remark in outcome.remarks]
    facts = [count(severities.count(kind), kind) for kind in ("error", "warning", "note") if kind in severities]
    earlier = (("fixed", outcome.fixed), ("still open", outcome.still_open))
    since = ", ".join(f"{len(items)} {word}" for word, items in earlier if items)
    return f"{', '.join(facts) or 'Nothing new'}.{f' Of earlier findings: {since}.' if since else ''}"


def reasons_against_approval(outcome: Outcome) -> list[str]:
    return outcome.failing_checks + outcome.doubts if outcome.verdict == "comment" else []


def provenance(outcome: Outcome) -> list[str]:
    facts = [f"Ran: {some_of(outcome.ran, 20) or 'nothing'}."]
    if outcome.reviewer:
        facts.append(
            f"Reviewer: {outcome.reviewer}, for ${outcome.cost:.2f}. Guidelines: {some_of(outcome.guidelines)}."
        )
    elif not outcome.is_read:
        facts.append("No model read this change, and such a review never approves.")
    if outcome.dropped:
        facts.append(f"Claims dropped: {'; '.join(f'{number} {why}' for why, number in outcome.dropped.items())}.")
    return facts + outcome.notices


def _explained(remark: Remark, suggests: bool) -> str:
    parts = [_title(remark)]
    if remark.detail:
        parts.append(prose(remark.detail) if remark.source == MODEL else fenced(remark.detail[:3000]))
    if result := remark.reproduction:
        parts.append(f"**{result.status.capitalize()}:** {prose(result.reason)}.")
        if result.status == "reproduced":
            parts.append(fenced(result.output or "(no output)"))
        if result.test:
            what = "The code" if remark.source == GATE else "The test, written by the model and run in a sandbox"
            parts.append(folded(what, fenced(result.test)))
    if remark.suggestion is not None:
        block = fenced(remark.suggestion, "suggestion")
        if suggests and remark.suggestion in block:  # Escaped text would be applied with its escapes.
            parts.append(block)
        else:
            sides = (("-", remark.quote), ("+", remark.suggestion))
            parts.append(
                fenced("\n".join(sign + line for sign, text in sides for line in text.split("\n"))[:6000], "diff")
            )
    return "\n\n".join(parts)


def _title(remark: Remark) -> str:
    weight = remark.severity if remark.is_checked else "not checked"
    return f"**{weight}** {code(remark.rule)}: {prose(' '.join(remark.title[:300].split()))}"


def _where(remark: Remark) -> str:
    return f"{code(remark.place[-200:])} " if remark.path else ""


def _bullets(rows: list[str]) -> str:
    shown, room = [], 8000
    for row in rows[:_LISTED]:
        room -= len(row)
        shown += [row] if room > 0 else []
    rest = [f"and {len(rows) - len(shown):,} more"] if len(rows) > len(shown) else []
    return "\n".join(f"- {' '.join(row.split())}" for row in shown + rest)
