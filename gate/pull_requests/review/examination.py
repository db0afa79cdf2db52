"""One round of review: the tools, then the reviewer, less all that earlier rounds have said."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.run import Run
from gate.pull_requests.review.claims import merge
from gate.pull_requests.review.ledger import Ledger, LedgerEntry, is_commit
from gate.pull_requests.review.opinion import ModelReview
from gate.pull_requests.review.parts import was_unread_under_its_old_name
from gate.pull_requests.review.remarks import GATE, MODEL, Outcome, Remark
from gate.pull_requests.review.reviewers import Reviewer
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.review.tools import add_gate_findings, add_lints
from gate.repo.diff import read_diff

_OF_A_KIND = 3
_MOST_DOUBTED = 5
FindReviewer = Callable[[Subject, Outcome], Reviewer | None]


def examine(
    subject: Subject,
    gate_runs: Sequence[Run],
    sarif_logs: Sequence[object],
    find_reviewer: FindReviewer,
    ledger: Ledger,
) -> Outcome:
    change = subject.change
    outcome = Outcome(change.base, change.head, change.tree)
    outcome.exclusions = digest(subject.policy.exclude)[:12]
    ledger = ledger.under(outcome.exclusions)
    earlier = ledger.of(change)
    reviewer = None if not subject.diff or (earlier and earlier.get("read")) else find_reviewer(subject, outcome)
    outcome.earlier = None if reviewer else earlier
    if not subject.diff:
        outcome.notices.append("The change is empty.")
    add_gate_findings(subject, gate_runs, outcome)
    add_lints(subject, sarif_logs, outcome)
    _leave_out_repeats(subject, ledger, outcome)
    open_claims = [e for e in ledger.entries if e.remark.source == MODEL and not (e.is_fixed or e.is_overruled)]
    if reviewer:
        _add_opinion(subject, reviewer, ledger, open_claims, outcome)
        outcome.cost = reviewer.cost
        outcome.notices += filter(None, [reviewer.notice])
    else:
        _settle(subject, open_claims, outcome, None, has_news=False)
        outcome.doubted += ledger.doubted
    for claim in outcome.doubted:
        outcome.doubts.append(f"In lines that an earlier review had passed, at {claim.place}: {claim.title}")
    if not subject.policy.approve:
        outcome.doubts.append("The policy leaves approval to people.")
    outcome.remarks = _without_floods(merge(outcome.remarks))
    return outcome


def _without_floods(remarks: list[Remark]) -> list[Remark]:
    """One habit can trip a linter on every line of a file. All errors stay."""
    totals = Counter((remark.rule, remark.path) for remark in remarks)
    seen, kept = Counter[tuple[str, str | None]](), []
    for remark in remarks:
        seen[key := (remark.rule, remark.path)] += 1
        if remark.source in (GATE, MODEL) or remark.severity == "error" or seen[key] < _OF_A_KIND:
            kept.append(remark)
        elif seen[key] == _OF_A_KIND:
            more = f"This file has {totals[key] - _OF_A_KIND} more of this kind." * (totals[key] > _OF_A_KIND)
            kept.append(replace(remark, detail=f"{remark.detail}\n{more}".strip()))
    return kept


def _leave_out_repeats(subject: Subject, ledger: Ledger, outcome: Outcome) -> None:
    """The tools report on the whole change every time, so what they no longer report is fixed."""
    latest = _since(subject, ledger.last(read_by_model=False))
    found, outcome.remarks, present = outcome.remarks, [], set()
    for remark in map(ledger.less_declined, found):
        if entry := ledger.covering(remark):
            present.add(entry.remark.id)
            # Only a waiver overrules the gate.
            if (
                remark.severity == "error" and (remark.source == GATE or not entry.is_overruled)
            ) or not entry.is_declined:
                outcome.still_open.append(remark)
        elif not ledger.reviews or (remark.is_defect and _is_in(remark, latest)):
            outcome.remarks.append(remark)
        elif remark.severity == "error":
            (outcome.still_open if ledger.is_incomplete else outcome.remarks).append(remark)
    for entry in ledger.entries:
        if entry.remark.source != MODEL and not entry.is_fixed and entry.remark.id not in present:
            _settle_unreported(subject, entry, outcome)


def _settle_unreported(subject: Subject, entry: LedgerEntry, outcome: Outcome) -> None:
    remark = entry.remark
    finder = f"gate: {remark.check}" if remark.source == GATE else remark.check or remark.source
    if finder in outcome.ran or (remark.source != GATE and not _is_still_there(subject, entry)):
        outcome.fixed.append(remark.id)
    elif entry.is_overruled:
        return
    elif remark.source != GATE or entry.commit == subject.change.head:
        outcome.still_open.append(remark)
    elif remark.severity == "error":
        outcome.doubts.append(f"`{finder}` did not run again, so this may be unfixed: {remark.title}")


def _add_opinion(
    subject: Subject, reviewer: Reviewer, ledger: Ledger, open_claims: list[LedgerEntry], outcome: Outcome
) -> None:
    last_read = ledger.last(read_by_model=True)
    latest = _since(subject, last_read)
    opinion = ModelReview(subject, latest, reviewer, outcome)

    def is_wanted(claim: Remark) -> bool:
        is_due = last_read is None or claim.severity == "error" or (claim.is_defect and _is_in(claim, latest))
        return is_due and not ledger.covering(claim)

    known = [*outcome.remarks, *(entry.remark for entry in ledger.entries if entry.is_declined or not entry.is_fixed)]
    for claim in opinion.review(known, is_wanted, is_later=last_read is not None):
        # New lines can break old ones. Without proof of that it starts no new round, but is not approved either.
        if last_read is None or _is_in(claim, latest) or (claim.reproduction and claim.reproduction.passed_before):
            outcome.remarks.append(claim)
        elif claim.severity == "error":
            outcome.doubted.append(claim)
    raised_again = {claim.id for claim in (*outcome.remarks, *outcome.doubted)}
    for claim in ledger.doubted:
        if claim.id not in raised_again and not opinion.is_fixed(claim):
            outcome.doubted.append(claim)
    # A marker has room for only so many doubts, and none may be forgotten.
    outcome.remarks += outcome.doubted[_MOST_DOUBTED:]
    del outcome.doubted[_MOST_DOUBTED:]
    _settle(subject, open_claims, outcome, opinion, has_news=bool(latest.diff))


def _settle(
    subject: Subject, claims: list[LedgerEntry], outcome: Outcome, opinion: ModelReview | None, *, has_news: bool
) -> None:
    """A blocking claim is fixed when the reviewer says so. Any other, when its code is gone."""
    for entry in claims:
        if entry.commit == subject.change.head:
            is_fixed = False
        elif entry.remark.severity != "error":
            is_fixed = not _is_still_there(subject, entry)
        elif opinion:
            is_fixed = (has_news or not _is_still_there(subject, entry)) and opinion.is_fixed(entry.remark)
        else:  # Reformatting also makes a quote vanish.
            is_fixed = entry.path_now not in subject.repo.entries(subject.change.tree)
        if is_fixed:
            outcome.fixed.append(entry.remark.id)
        elif entry.remark.severity == "error" or not entry.is_declined:
            line = entry.lines_now[-1] if entry.lines_now else None
            outcome.still_open.append(replace(entry.remark, path=entry.path_now, line=line, start_line=None))


def _is_still_there(subject: Subject, entry: LedgerEntry) -> bool:
    lines = subject.reader.lines(entry.path_now or "") or []
    return entry.remark.quote in " ".join(" ".join(lines).split())


def _is_in(remark: Remark, subject: Subject) -> bool:
    file = subject.diff.get(remark.path or "")
    return file is not None and not file.touched.isdisjoint(remark.lines)


def _since(subject: Subject, review: dict[str, Any] | None) -> Subject:
    """What was pushed after that review, less what a rebase or a merge brought in. In doubt, the whole change."""
    repo, change = subject.repo, subject.change
    if review is None or not is_commit(start := review.get("start")) or not repo.resolve(review["commit"]):
        return subject
    seen: str | None = review["commit"]
    if start != change.start:
        try:
            # The target may only have moved on. Another target uncovers code that was never read.
            has_moved_on = repo.ask("merge-base", "--is-ancestor", str(start), change.start) is not None
            seen = repo.ask("merge-tree", "--write-tree", change.start, review["commit"]) if has_moved_on else None
        except CannotVerify:  # Before git 2.38, or the old start is gone.
            seen = None
    if seen is None:
        return subject
    diff = read_diff(repo, seen, change.tree)
    # A rename shows no lines, so it would bring such a file in unread.
    if any(was_unread_under_its_old_name(subject, file) for file in diff.values()):
        return subject
    return replace(subject, change=replace(change, start=seen), diff=diff)
