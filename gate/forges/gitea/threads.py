"""Gitea has no threads in its API, only each review's comments. Those on one line are one conversation."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gate.forges.answers import is_submitted, login, read_comment, reads_answer
from gate.forges.protocol import Thread
from gate.forges.transport import Transport

_REQUESTS_AT_ONCE = 4


@reads_answer
def read_threads(http: Transport, root: str, number: int, reviews: list[Any]) -> list[Thread]:
    def comments_of(review: Any) -> list[Any]:
        items = http.get(f"{root}/pulls/{number}/reviews/{int(review['id'])}/comments")
        return [item | {"reviewed": review["commit_id"]} for item in items or ()]

    def thread(items: list[Any]) -> Thread:
        first = items[0]
        reactions = http.get(f"{root}/issues/comments/{int(first['id'])}/reactions") or ()
        resolver = next((login(item["resolver"]) for item in items if item.get("resolver")), None)
        return Thread(
            path=first["path"],
            line=first["position"] or None,
            commit=first["reviewed"] or first["commit_id"],
            comments=tuple(map(read_comment, items)),
            is_resolved=resolver is not None,
            resolved_by=resolver,
            thumbs_down=tuple(login(each["user"]) for each in reactions if each["content"] == "-1"),
            handle="" if first["position"] else f"old_position:{first['original_position']}",
        )

    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        batches = pool.map(comments_of, [each for each in reviews if is_submitted(each) and each["comments_count"]])
        return list(pool.map(thread, conversations([item for batch in batches for item in batch])))


def conversations(comments: list[Any]) -> list[list[Any]]:
    found: list[list[Any]] = []
    at_place: dict[tuple[str, int, int], list[list[Any]]] = {}
    for comment in sorted(comments, key=lambda comment: comment["id"]):
        here = at_place.setdefault((comment["path"], comment["position"], comment["original_position"]), [])
        # After a push the same number can be another line. A comment's `commit_id` is the line's last change.
        same = (each for key in ("reviewed", "commit_id") for each in here if each[0][key] == comment[key] != "")
        if (conversation := next(same, None)) is None:
            here.append(conversation := [])
            found.append(conversation)
        conversation.append(comment)
    return found
