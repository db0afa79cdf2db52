"""The forges' JSON as our values. Gitea copies most of GitHub's fields, so one reader serves both."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from gate.core.nested import dig
from gate.forges.protocol import Check, CheckState, Comment, Issue, PullRequest, Review, ReviewVerdict
from gate.forges.transport import unusable

P = ParamSpec("P")
T = TypeVar("T")

_VERDICTS: dict[str, ReviewVerdict] = {
    "APPROVED": "approve",
    "CHANGES_REQUESTED": "request_changes",
    "REQUEST_CHANGES": "request_changes",
    "COMMENTED": "comment",
    "COMMENT": "comment",
    "DISMISSED": "comment",  # GitHub no longer says what it was.
}
_STATES: dict[str, CheckState] = {
    "pending": "pending",
    "success": "success",
    "failure": "failure",
    "warning": "failure",  # It stops a merge on Gitea.
    "skipped": "skipped",
}


def reads_answer(function: Callable[P, T]) -> Callable[P, T]:
    """An answer of another shape becomes a `ForgeError`."""

    @wraps(function)
    def checked(*args: P.args, **options: P.kwargs) -> T:
        try:
            return function(*args, **options)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise unusable(f"{function.__name__.strip('_')} met {type(error).__name__} {str(error)[:80]}") from None

    return checked


def login(user: object) -> str:
    """Both forges show a deleted account as this."""
    return str(dig(user, "login") or "ghost")


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def commit_id(text: str) -> str:
    """It will be handed to git."""
    if len(text) not in (40, 64) or text.strip("0123456789abcdef"):
        raise ValueError("a commit's id")
    return text


@reads_answer
def read_pull(item: Any) -> PullRequest:
    head, base, is_mergeable = item["head"], item["base"], item.get("mergeable")
    merged = moment(item["merged_at"]) if item.get("merged_at") else None
    return PullRequest(
        number=int(item["number"]),
        title=item["title"] or "",
        body=item["body"] or "",
        author=login(item["user"]),
        url=item["html_url"],
        head=head["sha"] and commit_id(head["sha"]),
        head_branch=head["ref"],
        base=base["sha"] and commit_id(base["sha"]),
        base_branch=base["ref"],
        is_draft=bool(item.get("draft")),
        is_open=item["state"] == "open",
        is_fork=dig(head, "repo", "id") != base["repo"]["id"],
        head_repository=str(dig(head, "repo", "full_name") or ""),
        created=moment(item["created_at"]),
        updated=moment(item["updated_at"]),
        merged=merged,
        merge_commit=item.get("merge_commit_sha") if merged else None,  # Before that, GitHub's is a trial merge.
        association=item.get("author_association"),
        labels=tuple(str(label["name"]) for label in item.get("labels") or ()),
        requested_reviewers=tuple(login(user) for user in item.get("requested_reviewers") or () if user),
        has_conflict=None if is_mergeable is None else not is_mergeable,
    )


@reads_answer
def read_issue(item: Any) -> Issue:
    return Issue(item["number"], item["title"], item.get("body") or "", login(item["user"]))


@reads_answer
def read_comment(item: Any) -> Comment:
    return Comment(item["id"], login(item["user"]), item["body"] or "", moment(item["created_at"]), item["html_url"])


def is_submitted(item: Any) -> bool:
    """Pending reviews are listed too, and on Gitea requests for one."""
    return str(item.get("state")) in _VERDICTS


@reads_answer
def read_review(item: Any) -> Review:
    return Review(
        id=item["id"],
        author=login(item["user"]),
        verdict=_VERDICTS[item["state"]],
        commit=item["commit_id"] or "",
        body=item["body"] or "",
        submitted=moment(item["submitted_at"]),
        is_dismissed=item["state"] == "DISMISSED" or bool(item.get("dismissed")),
        url=item["html_url"],
    )


@reads_answer
def read_statuses(items: Iterable[Any]) -> list[Check]:
    return [
        Check(
            name=item["context"],
            state=_STATES.get(item.get("state") or item["status"], "broken"),
            summary=item["description"] or "",
            url=item["target_url"] or "",
            started=moment(item["created_at"]),
            handle=f"status:{item['id']}",
        )
        for item in sorted(items, key=lambda item: int(item["id"]))
    ]


def is_same_text(ours: str, stored: str) -> bool:
    """Forges trim what they store, and change its line endings."""
    return ours.split() == stored.split()
