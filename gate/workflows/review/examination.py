"""One round of review: the tools, then the reviewer, less all that earlier rounds have said."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from gate.bots.diff import FileDiff, read_diff
from gate.core.run import Run
from gate.workflows.review.claims import merge
from gate.workflows.review.ledger import Entry, Ledger
from gate.workflows.review.opinion import Opinion
from gate.workflows.review.remarks import GATE, MODEL, Outcome, Remark
from gate.workflows.review.reviewers import Reviewer
from gate.workflows.review.subject import Subject
from gate.workflows.review.tools import add_gate_findings, add_lints

_OF_A_KIND = 3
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
    earlier = ledger.of_commit(change.head)
    reviewer = None if not subject.diff or (earlier and earlier.get("read")) else find_reviewer(subject, outcome)
    if earlier and reviewer is None:
        outcome.earlier_verdict = "approve" if earlier.get("verdict") == "approve" else "comment"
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
        _settle(subject, open_claims, outcome, None)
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
    latest = _since(subject, ledger.last_commit(read_by_model=False))
    found, outcome.remarks, present = outcome.remarks, [], set()
    for remark in found:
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
    sources = {name.partition(":")[0] for name in outcome.ran}
    for entry in ledger.entries:
        if entry.remark.source != MODEL and not entry.is_fixed and entry.remark.id not in present:
            if entry.remark.source in sources or not _is_still_there(subject, entry):
                outcome.fixed.append(entry.remark.id)
            elif not entry.is_overruled:
                outcome.still_open.append(entry.remark)


def _add_opinion(
    subject: Subject, reviewer: Reviewer, ledger: Ledger, open_claims: list[Entry], outcome: Outcome
) -> None:
    last_read = ledger.last_commit(read_by_model=True)
    latest = _since(subject, last_read)
    opinion = Opinion(subject, latest, reviewer, outcome)

    def is_wanted(claim: Remark) -> bool:
        return not ledger.covering(claim) and (last_read is None or (claim.is_defect and _is_in(claim, latest)))

    known = [*outcome.remarks, *(entry.remark for entry in ledger.entries if entry.is_declined or not entry.is_fixed)]
    outcome.remarks += opinion.review(known, is_wanted, is_later=last_read is not None)
    _settle(subject, open_claims, outcome, opinion if latest.diff else None)


def _settle(subject: Subject, claims: list[Entry], outcome: Outcome, opinion: Opinion | None) -> None:
    """A blocking claim is fixed when the reviewer says so. Any other, when its code is gone."""
    for entry in claims:
        if entry.commit == subject.change.head:
            is_fixed = False
        elif entry.remark.severity == "error" and opinion:
            is_fixed = opinion.is_fixed(entry.remark)
        else:
            is_fixed = not _is_still_there(subject, entry)
        if is_fixed:
            outcome.fixed.append(entry.remark.id)
        elif entry.remark.severity == "error" or not entry.is_declined:
            line = entry.lines_now[-1] if entry.lines_now else None
            outcome.still_open.append(replace(entry.remark, path=entry.path_now, line=line, start_line=None))


def _is_still_there(subject: Subject, entry: Entry) -> bool:
    lines = subject.reader.lines(entry.path_now or "") or []
    return entry.remark.quote in " ".join(" ".join(lines).split())


def _is_in(remark: Remark, subject: Subject) -> bool:
    file = subject.diff.get(remark.path or "")
    return file is not None and not file.touched.isdisjoint(remark.lines)


def _since(subject: Subject, commit: str | None) -> Subject:
    """What was pushed after `commit`, less what a rebase or a merge brought in from the target."""
    repo, change = subject.repo, subject.change
    if commit is None or change.base is None or not repo.resolve(commit):
        return subject
    diff = read_diff(repo, commit, change.tree)
    old_start = repo.ask("merge-base", change.base, commit)
    if old_start != change.start:
        before = read_diff(repo, old_start or repo.empty_tree(), commit)
        diff = {path: own for path, whole in subject.diff.items() if (own := _own_edits(diff.get(path), whole))}
        # A file that the old base hid, as after a change of target, was never reviewed.
        if not set(subject.diff) <= set(before) | set(diff):
            return subject
    return replace(subject, change=replace(change, start=commit), diff=diff)


def _own_edits(pushed: FileDiff | None, whole: FileDiff) -> FileDiff | None:
    if pushed is None:
        return None
    edits = tuple(edit for edit in pushed.edits if not whole.touched.isdisjoint(edit.new or [edit.new.start]))
    return replace(pushed, edits=edits) if edits or pushed.is_deleted else None
