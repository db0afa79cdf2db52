"""Putting a review on its pull request: once a commit, and never for a head that has moved."""

from contextlib import suppress
from itertools import takewhile

from gate.core.words import some_of
from gate.forges.attempts import doubts_about
from gate.forges.layers import layer_of
from gate.forges.protocol import Forge, ForgeError, InlineComment, PullRequest, Rejected
from gate.pull_requests.review.ledger import Ledger, own_reviews
from gate.pull_requests.review.posts import inline_body, review_body
from gate.pull_requests.review.remarks import Outcome, Remark
from gate.pull_requests.review.subject import Subject
from gate.system.files import lock

_PATIENCE_SECONDS = 120
_LIFTED = "Nothing blocks any more, so the request for changes is withdrawn."
_NOT_RESOLVED = (
    "Threads that are fixed stay open: this token cannot resolve them. On GitHub it needs `contents: write`."
)
_OUTDATED = "The pull request is not approved as it stands now."


def add_check_results(forge: Forge, pull: PullRequest, outcome: Outcome) -> None:
    """Asked last, so that CI has had as long as it can."""
    try:
        checks = [check for check in forge.checks(pull.head) if layer_of(check) != "review"]
    except ForgeError as error:
        outcome.failing_checks.append(f"The commit's checks could not be read: {error.cause} {error.next_step}")
        return
    if failed := [check.name[:80] for check in checks if check.state == "failure"]:
        outcome.failing_checks.append(f"A check fails: {some_of(failed)}.")
    elif broken := [check.name[:80] for check in checks if check.state == "broken" and layer_of(check) == "ci"]:
        outcome.failing_checks.append(f"A check ended without a verdict: {some_of(broken)}.")
    elif "gate: tests" not in outcome.ran and (not checks or any(check.state != "success" for check in checks)):
        outcome.notices.append("This review does not vouch for the tests: not every check had passed yet.")
    outcome.notices += doubts_about(checks)


def publish(forge: Forge, pull: PullRequest, subject: Subject, ledger: Ledger, outcome: Outcome) -> None:
    """No forge can post on a condition, so runs in one clone take turns to look and post."""
    try:
        turn = lock(subject.repo.state_dir / "reviews" / f"{pull.number}.lock", _PATIENCE_SECONDS)
    except TimeoutError:
        outcome.gaps.append("Another run is still posting its review, so nothing was posted. Review it again.")
        return
    with turn:
        _publish_once(forge, pull, subject, ledger, outcome)


def _publish_once(forge: Forge, pull: PullRequest, subject: Subject, ledger: Ledger, outcome: Outcome) -> None:
    now = forge.pull(pull.number)
    if now.head != pull.head or not now.is_open:
        what = f"The head moved to {now.head[:7]}" if now.is_open else "The pull request was closed"
        outcome.gaps.append(f"{what} during the review, so nothing was posted. Review it again.")
        return
    reviews = own_reviews(forge, pull.number)
    if len(reviews) > len(ledger.reviews):
        outcome.notices.append("Another run posted a review meanwhile, so this one was not posted.")
        return
    earlier = ledger.of(subject.change)
    # A commit's review is followed by another only when that changes what stands on the forge.
    has_news = (outcome.is_read and not outcome.earlier) or any(each.severity == "error" for each in outcome.remarks)
    if earlier is None or has_news or earlier.get("verdict") != outcome.verdict:
        _withdraw_outdated(forge, pull, ledger, outcome)
        _post(forge, pull, subject, outcome, len(reviews) + 1)
    else:
        outcome.notices.append("This commit has its review already, so no other was posted.")
    unfixed = {entry.thread for entry in ledger.entries if not (entry.is_fixed or entry.remark.id in outcome.fixed)}
    for thread in dict.fromkeys(entry.thread for entry in ledger.entries):
        if thread and not thread.is_resolved and thread not in unfixed and not forge.resolve(pull.number, thread):
            outcome.notices.append(_NOT_RESOLVED)
            break


def _post(forge: Forge, pull: PullRequest, subject: Subject, outcome: Outcome, number: int) -> None:
    def is_in_diff(remark: Remark) -> bool:
        file = subject.diff.get(remark.path or "")
        return bool(file and remark.line and remark.is_checked and file.shows(remark.line, remark.line))

    def comment(remark: Remark) -> InlineComment:
        path, lines = str(remark.path), remark.lines
        is_whole = subject.diff[path].shows(lines[0], lines[-1])
        body = inline_body(remark, pull.head, suggests=forge.applies_suggestions and is_whole)
        return InlineComment(path, lines[-1], body, remark.start_line if is_whole else None)

    against = subject.change.start, pull.base_branch, number
    inline = list(filter(is_in_diff, outcome.remarks))[: subject.policy.max_comments]
    try:
        posted = forge.post_review(
            pull.number, pull.head, outcome.verdict, review_body(outcome, inline, *against), list(map(comment, inline))
        )
    except Rejected:
        if not inline:
            raise
        outcome.notices.append("The forge refused the inline comments, so they stand in the summary.")
        posted = forge.post_review(pull.number, pull.head, outcome.verdict, review_body(outcome, [], *against), [])
    outcome.posted = posted.url or pull.url
    if posted.verdict != outcome.verdict:
        outcome.notices.append("This token may not give that verdict here, so it was posted as a comment.")


def _withdraw_outdated(forge: Forge, pull: PullRequest, ledger: Ledger, outcome: Outcome) -> None:
    """A forge lets our last verdict stand until we give another, and a comment is none."""
    recent = takewhile(lambda each: each[1].get("verdict") != "comment", reversed(ledger.reviews))
    outdated = [review for review, _ in recent if review.verdict not in ("comment", outcome.verdict)]
    refused = [
        review
        for review in outdated
        if not review.is_dismissed
        and not forge.dismiss_review(pull.number, review, _LIFTED if review.verdict != "approve" else _OUTDATED)
    ]
    if not refused or outcome.verdict != "comment":
        return
    if forge.review_request_voids_verdict:
        # This token may not dismiss, but it may ask itself for a review. The comment that follows answers that.
        with suppress(ForgeError):
            forge.request_review(pull.number, forge.me())
            return
    outcome.notices.append("This token may not withdraw our earlier verdict: someone with the right must dismiss it.")
