"""One repository on Gitea or Forgejo. What only some versions can do is tried, and reported when it is missing."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, Literal

from gate.core.nested import dig
from gate.core.regex import regex
from gate.forges import answers
from gate.forges.answers import reads_answer
from gate.forges.gitea.access import may_write
from gate.forges.gitea.actions import find_job, job_page
from gate.forges.gitea.statuses import standing, with_jobs_named
from gate.forges.gitea.threads import read_threads
from gate.forges.protocol import (
    Check,
    InlineComment,
    MergeGroup,
    NotFound,
    PullRequest,
    Rejected,
    Review,
    ReviewVerdict,
    Thread,
)
from gate.forges.refusals import NOT_ABLE, unless_refused
from gate.forges.rest import RestForge, segment
from gate.forges.transport import Transport, Upload

DRAFT_PREFIX = regex(r"(?:(?:WIP:|\[WIP\])\s*)+", re.I)
_EVENTS = {"approve": "APPROVED", "request_changes": "REQUEST_CHANGES", "comment": "COMMENT"}


class Gitea(RestForge):
    applies_suggestions = False
    review_request_voids_verdict = True
    workflow_accounts: tuple[str, ...] = ("gitea-actions", "forgejo-actions")

    def may_write(self, login: str) -> bool:
        return may_write(self._http, self._root, login)

    def is_insider(self, login: str) -> bool:
        return self.may_write(login)

    def pull(self, number: int) -> PullRequest:
        pull = super().pull(number)
        if not pull.requested_reviewers:
            return pull
        # Gitea goes on listing a reviewer who has answered.
        items = sorted(self._review_items(number), key=lambda item: item.get("id", 0))
        last = {answers.login(item.get("user")): item.get("state") for item in items if item.get("state") != "PENDING"}
        waiting = (login for login in pull.requested_reviewers if last.get(login) == "REQUEST_REVIEW")
        return replace(pull, requested_reviewers=tuple(waiting))

    def pulls(self, state: Literal["open", "all"]) -> Iterator[PullRequest]:
        try:
            yield from super().pulls(state)
        except NotFound:
            # Gitea also says 404 for a repository with no commit, or with pull requests turned off.
            facts = self._http.get(self._root)
            if not (dig(facts, "empty") or dig(facts, "has_pull_requests") is False):
                raise

    @reads_answer
    def pull_commits(self, number: int) -> list[str]:
        items = self._http.pages(f"{self._root}/pulls/{number}/commits?verification=false&files=false")
        return [answers.commit_id(item["sha"]) for item in items][::-1]

    def open_draft(self, branch: str, base_branch: str, title: str, body: str) -> PullRequest:
        return self._open_pull(branch, base_branch, {"title": f"WIP: {title}"[:255], "body": body})

    def mark_ready(self, pull: PullRequest) -> None:
        if not (now := super().pull(pull.number)).is_draft:
            return
        if self._read_pull(self._http.call("PATCH", f"{self._root}/pulls/{now.number}", {"title": now.title})).is_draft:
            cause = "This server marks drafts with a prefix other than `WIP:` or `[WIP]`."
            raise Rejected(cause, "Remove it from the title by hand.")

    def add_label(self, number: int, label: str) -> None:
        def is_added() -> bool:  # A name that neither the repository nor its organisation has is ignored.
            labels = self._http.call("POST", f"{self._root}/issues/{number}/labels", {"labels": [label]})
            return _label_id(labels, label) is not None

        def find() -> object:
            return _label_id(self._http.pages(f"{self._root}/labels"), label)

        if not is_added():
            self._http.create(f"{self._root}/labels", {"name": label, "color": "#ededed"}, bool, find)
            if not is_added():
                raise Rejected(f"The forge did not add the label {label}.", "Add it by hand.")

    def remove_label(self, number: int, label: str) -> None:
        if (found := _label_id(self._http.get(f"{self._root}/issues/{number}/labels"), label)) is not None:
            self._http.call("DELETE", f"{self._root}/issues/{number}/labels/{found}")

    def labelled_by(self, number: int, label: str) -> str | None:
        events = (each for each in self._timeline(number, "label") if each.get("body") == "1")  # Removals have none.
        added = [each for each in events if dig(each, "label", "name") == label]
        return answers.login(added[-1].get("user")) if added else None

    @reads_answer
    def labels_just_added(self, number: int, login: str) -> tuple[str, ...]:
        events = self._timeline(number, "label", "pull_push")[::-1]
        latest = takewhile(
            lambda each: (each["type"], each["created_at"]) == ("label", events[0]["created_at"]), events
        )
        added = (each for each in latest if each["body"] == "1" and answers.login(each["user"]) == login)
        return tuple(each["label"]["name"] for each in added if each["label"])

    def requested_by(self, number: int, reviewer: str) -> str | None:
        events = (each for each in self._timeline(number, "review_request") if not each.get("removed_assignee"))
        asked = [each for each in events if dig(each, "assignee", "login") == reviewer]
        return answers.login(asked[-1].get("user")) if asked else None

    @reads_answer
    def attach(self, number: int, name: str, content: bytes) -> str | None:
        path, boundary = f"{self._root}/issues/{number}/assets", os.urandom(16).hex()
        name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
        start = f'--{boundary}\r\nContent-Disposition: form-data; name="attachment"; filename="{name}"\r\n\r\n'
        form = start.encode() + content + f"\r\n--{boundary}--\r\n".encode()
        with unless_refused(*NOT_ABLE, 413):
            earlier = {item["id"] for item in self._http.get(path)}

            def find() -> Any:
                new = (item for item in self._http.get(path) if item["id"] not in earlier)
                return next((item for item in new if (item["name"], item["size"]) == (name, len(content))), None)

            made = self._http.create(path, Upload(f"multipart/form-data; boundary={boundary}", form), dict, find)
            return str(made["browser_download_url"])
        return None

    def threads(self, number: int) -> list[Thread]:
        return read_threads(self._http, self._root, number, self._review_items(number))

    def dismiss_review(self, number: int, review: Review, reason: str) -> bool:
        with unless_refused(*NOT_ABLE):
            self._http.call("POST", f"{self._root}/pulls/{number}/reviews/{review.id}/dismissals", {"message": reason})
            return True
        return False

    def reply(self, number: int, thread: Thread, body: str) -> None:
        earlier = {comment.id for each in self.threads(number) for comment in each.comments}

        def find() -> bool | None:
            self._clear_pending(number)
            new = (comment for each in self.threads(number) for comment in each.comments if comment.id not in earlier)
            return any(self._is_ours(comment, body) for comment in new) or None

        with unless_refused(404, 405):
            path = f"{self._root}/pulls/{number}/comments/{thread.comments[0].id}/replies"
            self._http.create(path, {"body": body}, bool, find)
            return
        # Before 1.27, an answer is a review with no text of its own, and one comment on the same line.
        self._clear_pending(number)
        side, _, line = thread.handle.partition(":")
        place = {"new_position": thread.line} if thread.line else {side: int(line or 0)}
        comment = {"path": thread.path, "body": body} | place
        review = {"commit_id": thread.commit, "event": "COMMENT", "body": "", "comments": [comment]}
        self._http.create(f"{self._root}/pulls/{number}/reviews", review, bool, find)

    def resolve(self, number: int, thread: Thread) -> bool:
        with unless_refused(*NOT_ABLE):
            self._http.call("POST", f"{self._root}/pulls/comments/{thread.comments[0].id}/resolve")
            return True
        return False

    def checks(self, commit: str, *, every_attempt: bool = False) -> list[Check]:
        items = self._http.pages(f"{self._root}/commits/{segment(commit)}/statuses?sort=highestindex")
        statuses = with_jobs_named(self.location.repository, answers.read_statuses(items))
        return statuses if every_attempt else standing(statuses)

    def merge_groups(self) -> list[MergeGroup]:
        return []

    def check_log(self, check: Check) -> str | None:
        if not (page := job_page(self.location.repository, check.url)):
            return None
        if job := find_job(self._http, self._root, page):
            return self._http.tail(f"{self._root}/actions/jobs/{job.id}/logs")
        # The page's own download takes no token, so this serves public repositories.
        pages = Transport(self._server.web, self._token)
        return pages.tail(f"/{self.location.repository}{page}/logs", follow=False)

    def rerun(self, check: Check) -> bool:
        page = job_page(self.location.repository, check.url)
        if page and (job := find_job(self._http, self._root, page)):
            for call in ("rerun-failed-jobs", "rerun"):  # Some versions can only run all of its jobs again.
                with unless_refused(*NOT_ABLE, 400, 409):
                    path = f"{self._root}/actions/runs/{job.run}/{call}"
                    self._http.waiting_out_limits(partial(self._http.once, "POST", path))
                    return True
        return False

    @reads_answer
    def _timeline(self, number: int, *kinds: str) -> list[Any]:
        # Whole, in one request: its pages are filtered after they are cut, so a short one is not the last.
        return [
            each for each in self._http.get(f"{self._root}/issues/{number}/timeline") or () if each["type"] in kinds
        ]

    @reads_answer
    def _own_login(self) -> str:
        return str(self._http.get("/user")["login"])

    def _read_pull(self, item: Any) -> PullRequest:
        return read_pull(item)

    def _review_fields(self, verdict: ReviewVerdict, comments: Sequence[InlineComment]) -> dict[str, Any]:
        inline = [{"path": each.path, "body": each.body, "new_position": each.line} for each in comments]
        return {"event": _EVENTS[verdict], "comments": inline}


@reads_answer
def read_pull(item: Any) -> PullRequest:
    pull = answers.read_pull(item)
    prefix = DRAFT_PREFIX.match(pull.title)
    is_draft = bool(item.get("draft", prefix))
    return replace(
        pull,
        title=pull.title[prefix.end() :] if prefix and is_draft else pull.title,
        is_draft=is_draft,
        # Once the branch is deleted, only the label has its name.
        head_branch=item["head"]["label"] if pull.head_branch.startswith("refs/pull/") else pull.head_branch,
        # The target's tip holds the merged commits themselves.
        base=answers.commit_id(item["merge_base"]) if pull.merged and item.get("merge_base") else pull.base,
        # Not mergeable also means a draft, or one that is still being checked.
        has_conflict=False if item.get("mergeable") else None,
    )


@reads_answer
def _label_id(labels: Any, name: str) -> int | None:
    return next((int(label["id"]) for label in labels or () if label["name"] == name), None)
