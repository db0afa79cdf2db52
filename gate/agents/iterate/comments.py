"""The inline comments and requests for changes that still wait for an answer."""

from collections.abc import Callable, Iterator, Sequence

from gate.agents.iterate.layers import Feedback, Layer, without_marker
from gate.forges.markers import read_marker
from gate.forges.protocol import Comment, Review, Thread
from gate.forges.trust import Trust
from gate.pull_requests.review.ledger import declines


def open_threads(
    threads: Sequence[Thread], reviews: Sequence[Review], is_trusted: Trust, *, is_review_red: bool
) -> Iterator[Feedback]:
    """Each once, unless someone has written since, or the bot still blocks on it."""
    fixed = _fixed_findings(reviews, is_trusted)
    for thread in threads:
        if thread.is_resolved or not is_trusted(thread.comments[0].author):
            continue
        comments = [comment for comment in thread.comments if is_trusted(comment.author)]
        is_declined = _is_declined(thread, comments, is_trusted)
        if _needs_answer(comments, fixed, is_declined=is_declined, is_review_red=is_review_red):
            text = "\n\n".join(f"{comment.author}: {without_marker(comment)}" for comment in comments)
            place = f"{thread.path}:{thread.line}" if thread.line else thread.path
            yield Feedback(f"A comment on {place}, as of {thread.commit[:7]}", text, thread.comments[0].id)


def _fixed_findings(reviews: Sequence[Review], is_trusted: Trust) -> list[object]:
    """The ids that the review bot has since reported as fixed."""
    fixed: list[object] = []
    for review in reviews:
        facts = read_marker("review", review.body) if is_trusted(review.author) else None
        if facts and isinstance(facts.get("fixed"), list):
            fixed += facts["fixed"]
    return fixed


def _is_declined(thread: Thread, comments: Sequence[Comment], is_trusted: Trust) -> bool:
    has_thumbs_down = any(is_trusted(login) for login in thread.thumbs_down)
    return has_thumbs_down or any(declines(reply.body) for reply in comments[1:])


def _needs_answer(comments: Sequence[Comment], fixed: list[object], *, is_declined: bool, is_review_red: bool) -> bool:
    """`comments` are the trusted ones of one thread."""
    markers = [read_marker("finding", comment.body) for comment in comments]
    findings = [facts for facts in markers if facts]
    open_severities = {str(facts.get("severity")) for facts in findings if facts.get("id") not in fixed}
    last = comments[-1].body

    if findings:  # The review bot's thread. Its notes need no answer, unless a person has joined in.
        has_person_replied = not last.startswith("<!-- verify-gate:")
        is_serious = bool(open_severities & {"error", "warning"})
        if is_declined or not (is_serious or has_person_replied):
            return False
    is_answered = read_marker("answer", last) is not None
    still_blocks = is_review_red and "error" in open_severities
    return not is_answered or still_blocks


def objections(reviews: Sequence[Review], is_trusted: Trust) -> list[Review]:
    """People's requests for changes that still stand."""
    verdicts = [each for each in reviews if each.verdict != "comment" and not read_marker("review", each.body)]
    last = {review.author: review for review in verdicts}
    standing = (review for review in last.values() if review.verdict == "request_changes" and not review.is_dismissed)
    return [review for review in standing if is_trusted(review.author)]


def people_layer(standing: Sequence[Review], has_work_since: Callable[[str], bool]) -> list[Layer]:
    """People are asked again after a fix, but not waited for."""
    current = [review for review in standing if not has_work_since(review.commit)]
    feedback = [Feedback(f"{review.author}'s review", review.body) for review in current]
    return [Layer("people", "red", "changes requested", feedback)] if current else []
