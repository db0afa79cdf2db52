"""The inline comments and requests for changes that still wait for an answer."""

from collections.abc import Callable, Iterator, Sequence

from gate.agents.iterate.layers import Feedback, Layer, without_marker
from gate.forges.markers import read_marker
from gate.forges.protocol import Review, Thread
from gate.forges.trust import Trust
from gate.pull_requests.review.ledger import declines


def open_threads(
    threads: Sequence[Thread], reviews: Sequence[Review], is_trusted: Trust, *, is_review_red: bool
) -> Iterator[Feedback]:
    """Each once, unless someone has written since, or the bot still blocks on it."""
    markers = (read_marker("review", review.body) for review in reviews if is_trusted(review.author))
    fixed = [each for facts in markers if facts and isinstance(facts.get("fixed"), list) for each in facts["fixed"]]
    for thread in threads:
        if thread.is_resolved or not is_trusted(thread.comments[0].author):
            continue
        heard = [comment for comment in thread.comments if is_trusted(comment.author)]
        findings = [facts for comment in heard if (facts := read_marker("finding", comment.body))]
        severities = [facts.get("severity") for facts in findings if facts.get("id") not in fixed]
        is_declined = any(map(is_trusted, thread.thumbs_down)) or any(declines(each.body) for each in heard[1:])
        is_last_word_ours = bool(read_marker("answer", heard[-1].body))
        is_people_talking = not heard[-1].body.startswith("<!-- verify-gate:")
        if findings and (is_declined or not (is_people_talking or {"error", "warning"} & set(map(str, severities)))):
            continue
        if not is_last_word_ours or (is_review_red and "error" in severities):
            text = "\n\n".join(f"{comment.author}: {without_marker(comment)}" for comment in heard)
            place = f"{thread.path}:{thread.line}" if thread.line else thread.path
            yield Feedback(f"A comment on {place}, as of {thread.commit[:7]}", text, thread.comments[0].id)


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
