"""The part of a forge that GitHub and Gitea serve alike."""

import os
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self
from urllib.parse import quote

from gate.core.regex import regex
from gate.forges import answers
from gate.forges.answers import is_same_text, read_comment, read_review, reads_answer
from gate.forges.protocol import (
    CheckState,
    Comment,
    InlineComment,
    Issue,
    Location,
    PullRequest,
    Rejected,
    Review,
    ReviewVerdict,
)
from gate.forges.refusals import unless_refused
from gate.forges.servers import Server
from gate.forges.transport import Transport

_SUMMARY_LENGTH = 140
_VERDICT_REFUSED = regex(r"(?i)\byour own pull\b|\b(?:to|can|not) (?:approve|request changes)\b")
_STATUS_WORDS = {"broken": "error", "skipped": "success"}


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace").replace(".", "%2E")


class RestForge(ABC):
    def __init__(self, server: Server, name: str, token: str, transport: Transport) -> None:
        self.location = Location(server.kind, server.api, name)
        self._server = server
        self._token = token
        self._http = transport
        self._root = f"/repos/{name}"
        self._me: str | None = None

    def me(self) -> str:
        self._me = self._me or self._own_login()
        return self._me

    def other(self, name: str) -> Self:
        return type(self)(self._server, name, self._token, self._http)

    @reads_answer
    def default_branch(self) -> str:
        return str(self._http.get(self._root)["default_branch"])

    def clone_url(self) -> str:
        # Not the one that the API names: the token goes there.
        return f"{self._server.web}/{self.location.repository}.git"

    def git_variables(self) -> dict[str, str]:
        section = f"http.{self.clone_url()}"
        credentials = b64encode(f"x-access-token:{self._token}".encode()).decode()
        settings = [
            (f"{section}.extraHeader", ""),  # Drops the one that actions/checkout leaves behind.
            (f"{section}.extraHeader", f"Authorization: Basic {credentials}"),
            (f"{section}.followRedirects", "false"),
        ]
        inherited = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(inherited) if inherited.isdecimal() else 0
        variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(first + len(settings))}
        for index, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return variables

    def pull_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def pull(self, number: int) -> PullRequest:
        return self._read_pull(self._http.get(f"{self._root}/pulls/{number}"))

    def pulls(self, state: Literal["open", "all"]) -> Iterator[PullRequest]:
        return map(self._read_pull, self._http.pages(f"{self._root}/pulls?state={state}"))

    def request_review(self, number: int, login: str) -> None:
        self._http.call("POST", f"{self._root}/pulls/{number}/requested_reviewers", {"reviewers": [login]})

    def issue(self, number: int) -> Issue | None:
        with unless_refused(404, 410, 301):  # Missing, deleted, or moved to another repository.
            return answers.read_issue(self._http.get(f"{self._root}/issues/{number}"))
        return None

    def comments(self, number: int) -> list[Comment]:
        return [read_comment(item) for item in self._http.pages(f"{self._root}/issues/{number}/comments")]

    def post_comment(self, number: int, body: str) -> Comment:
        earlier = {comment.id for comment in self.comments(number)}

        def find() -> Comment | None:
            new = (comment for comment in self.comments(number) if comment.id not in earlier)
            return next((comment for comment in new if self._is_ours(comment, body)), None)

        return self._http.create(f"{self._root}/issues/{number}/comments", {"body": body}, read_comment, find)

    def edit_comment(self, comment: Comment, body: str) -> Comment:
        return read_comment(self._http.call("PATCH", f"{self._root}/issues/comments/{comment.id}", {"body": body}))

    def delete_comment(self, comment: Comment) -> None:
        with unless_refused(404):  # A retry finds it gone.
            self._http.call("DELETE", f"{self._root}/issues/comments/{comment.id}")

    def reviews(self, number: int) -> list[Review]:
        submitted = map(read_review, filter(answers.is_submitted, self._review_items(number)))
        return sorted(submitted, key=lambda review: (review.submitted, review.id))

    def post_review(
        self, number: int, commit: str, verdict: ReviewVerdict, body: str, comments: Sequence[InlineComment]
    ) -> Review:
        def find() -> Review | None:
            reviews = self._clear_pending(number)
            return next((each for each in reviews if each.commit == commit and self._is_ours(each, body)), None)

        def submit(verdict: ReviewVerdict) -> Review:
            request = {"commit_id": commit, "body": body} | self._review_fields(verdict, comments)
            try:
                return self._http.create(f"{self._root}/pulls/{number}/reviews", request, read_review, find)
            except Rejected as error:
                # A refusal can leave the review behind, whole or pending.
                if made := find():
                    return made
                # A comment blocks no merge, so it stands in only for a verdict that this account cannot give.
                if verdict != "comment" and _VERDICT_REFUSED.search(error.cause):
                    return submit("comment")
                raise

        return find() or submit(verdict)

    def set_status(self, commit: str, name: str, state: CheckState, summary: str, url: str = "") -> None:
        # GitHub refuses a description with a character of four bytes.
        line = "".join(each for each in " ".join(summary.split()) if each <= "\uffff")[:_SUMMARY_LENGTH]
        status = {"context": name, "state": _STATUS_WORDS.get(state, state), "description": line}
        self._http.call(
            "POST", f"{self._root}/statuses/{segment(commit)}", status | ({"target_url": url} if url else {})
        )

    @abstractmethod
    def _own_login(self) -> str: ...

    @abstractmethod
    def _read_pull(self, item: Any) -> PullRequest: ...

    @abstractmethod
    def _review_fields(self, verdict: ReviewVerdict, comments: Sequence[InlineComment]) -> dict[str, Any]: ...

    def _open_pull(self, branch: str, base_branch: str, fields: dict[str, object]) -> PullRequest:
        fork_owner, _, name = branch.rpartition(":")

        def is_ours(pull: PullRequest) -> bool:
            owner = pull.head_repository.partition("/")[0] if pull.is_fork else ""
            return (owner.lower(), pull.head_branch, pull.base_branch) == (fork_owner.lower(), name, base_branch)

        def find() -> PullRequest | None:
            return next(filter(is_ours, self.pulls("open")), None)

        request = {"head": branch, "base": base_branch} | fields
        return self._http.create(f"{self._root}/pulls", request, self._read_pull, find)

    def _is_ours(self, post: Comment | Review, body: str) -> bool:
        return is_same_text(body, post.body) and post.author == self.me()

    def _review_items(self, number: int) -> list[Any]:
        return list(self._http.pages(f"{self._root}/pulls/{number}/reviews"))

    @reads_answer
    def _clear_pending(self, number: int) -> list[Review]:
        """Our pending review would block the next one on GitHub, and join it on Gitea. Returns the submitted ones."""
        items = self._review_items(number)
        for item in items:
            if item["state"] == "PENDING" and answers.login(item["user"]) == self.me():
                with unless_refused(404):
                    self._http.call("DELETE", f"{self._root}/pulls/{number}/reviews/{int(item['id'])}")
        return [read_review(item) for item in items if answers.is_submitted(item)]
