"""One repository on GitHub or GitHub Enterprise."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from gate.core.nested import dig
from gate.forges import answers
from gate.forges.answers import reads_answer
from gate.forges.attempts import standing_statuses
from gate.forges.github.check_runs import check_runs
from gate.forges.github.graphql import MARK_READY, RESOLVE, VIEWER, GraphQl, bot_login
from gate.forges.merge_queue import QUEUE_FOLDER, groups_among
from gate.forges.protocol import Check, InlineComment, MergeGroup, PullRequest, Review, ReviewVerdict, Thread
from gate.forges.refusals import NOT_ABLE, unless_refused
from gate.forges.rest import RestForge, segment
from gate.forges.servers import Server
from gate.forges.transport import Transport

_NOT_YET = datetime.max.replace(tzinfo=UTC)


class GitHub(RestForge):
    applies_suggestions = True
    review_request_voids_verdict = False
    workflow_accounts: tuple[str, ...] = ("github-actions[bot]",)

    def __init__(self, server: Server, name: str, token: str, transport: Transport) -> None:
        super().__init__(server, name, token, transport)
        self._graphql = GraphQl(server.api, token)

    def may_write(self, login: str) -> bool:
        with unless_refused(404):
            answer = self._http.get(f"{self._root}/collaborators/{segment(login)}/permission")
            return dig(answer, "permission") in ("admin", "write")
        return False

    def is_insider(self, login: str) -> bool:
        with unless_refused(403):  # Only those who may write are told who else may.
            return self.may_write(login)
        with unless_refused(404):  # Assignees also include an organisation's members who only read.
            self._http.get(f"{self._root}/assignees/{segment(login)}")
            return True
        return False

    @reads_answer
    def pull_commits(self, number: int) -> list[str]:
        commits = [answers.commit_id(item["sha"]) for item in self._http.pages(f"{self._root}/pulls/{number}/commits")]
        if len(commits) < 250:  # That list stops there.
            return commits
        pull = self.pull(number)
        items = self._http.pages(f"{self._root}/compare/{pull.base}...{pull.head}", "commits")
        return [answers.commit_id(item["sha"]) for item in items]

    def open_draft(self, branch: str, base_branch: str, title: str, body: str) -> PullRequest:
        return self._open_pull(branch, base_branch, {"title": title[:256], "body": body, "draft": True})

    @reads_answer
    def mark_ready(self, pull: PullRequest) -> None:
        if (item := self._http.get(f"{self._root}/pulls/{pull.number}"))["draft"]:
            self._graphql.ask(MARK_READY, id=item["node_id"])

    def add_label(self, number: int, label: str) -> None:
        self._http.call("POST", f"{self._root}/issues/{number}/labels", {"labels": [label]})

    def remove_label(self, number: int, label: str) -> None:
        with unless_refused(404):
            self._http.call("DELETE", f"{self._root}/issues/{number}/labels/{segment(label)}")

    def labelled_by(self, number: int, label: str) -> str | None:
        events = self._http.pages(f"{self._root}/issues/{number}/events")
        added = [each for each in events if (each.get("event"), dig(each, "label", "name")) == ("labeled", label)]
        return answers.login(added[-1].get("actor")) if added else None

    def labels_just_added(self, number: int, login: str) -> tuple[str, ...]:
        return ()

    def requested_by(self, number: int, reviewer: str) -> str | None:
        events = self._http.pages(f"{self._root}/issues/{number}/events")
        requests = (each for each in events if each.get("event") == "review_requested")
        asked = [each for each in requests if dig(each, "requested_reviewer", "login") == reviewer]
        return answers.login(asked[-1].get("review_requester")) if asked else None

    def attach(self, number: int, name: str, content: bytes) -> str | None:
        return None

    def threads(self, number: int) -> list[Thread]:
        return self._graphql.threads(self.location.repository, number)

    def dismiss_review(self, number: int, review: Review, reason: str) -> bool:
        with unless_refused(*NOT_ABLE):
            self._http.call("PUT", f"{self._root}/pulls/{number}/reviews/{review.id}/dismissals", {"message": reason})
            return True
        # Dismissing it twice is refused too.
        return any(each.id == review.id and each.is_dismissed for each in self.reviews(number))

    def reply(self, number: int, thread: Thread, body: str) -> None:
        path = f"{self._root}/pulls/{number}/comments"
        earlier = {item.get("id") for item in self._http.pages(path)}

        def find() -> bool | None:
            new = (answers.read_comment(item) for item in self._http.pages(path) if item.get("id") not in earlier)
            return any(self._is_ours(comment, body) for comment in new) or None

        self._http.create(f"{path}/{thread.comments[0].id}/replies", {"body": body}, bool, find)

    def resolve(self, number: int, thread: Thread) -> bool:
        with unless_refused(*NOT_ABLE):
            answer = self._graphql.ask(RESOLVE, id=thread.handle)
            return bool(dig(answer, "resolveReviewThread", "thread", "isResolved"))
        return False

    @reads_answer
    def checks(self, commit: str, *, every_attempt: bool = False) -> list[Check]:
        runs = check_runs(self._http, self._root, commit, every_attempt=every_attempt)
        statuses = answers.read_statuses(self._http.pages(f"{self._root}/commits/{segment(commit)}/statuses"))
        if not every_attempt:
            statuses = standing_statuses(statuses)
        # A run and a status of one name are two checks, and both must pass.
        return sorted(runs + statuses, key=lambda check: check.started or _NOT_YET)

    def check_log(self, check: Check) -> str | None:
        kind, _, number = check.handle.partition(":")
        if kind == "run":
            with unless_refused(*NOT_ABLE):
                output = dig(self._http.get(f"{self._root}/check-runs/{int(number)}"), "output")
                return "\n\n".join(str(text) for key in ("summary", "text") if (text := dig(output, key))) or None
        return self._http.tail(f"{self._root}/actions/jobs/{int(number)}/logs") if kind == "job" else None

    @reads_answer
    def rerun(self, check: Check) -> bool:
        kind, _, number = check.handle.partition(":")
        # A workflow run that could not start, or awaits approval, would only end the same way again.
        is_cancelled_workflow = kind == "workflow" and check.summary == "cancelled"
        if kind not in ("job", "run") and not is_cancelled_workflow:
            return False
        with unless_refused(*NOT_ABLE):
            path = f"{self._root}/check-runs/{int(number)}/rerequest"
            if is_cancelled_workflow:
                path = f"{self._root}/actions/runs/{int(number)}/rerun"
            if kind == "job":  # Not the job alone: its run would then be running, and refuse the next job.
                run = self._http.get(f"{self._root}/actions/jobs/{int(number)}")["run_id"]
                path = f"{self._root}/actions/runs/{int(run)}/rerun-failed-jobs"
            self._http.waiting_out_limits(lambda: self._http.once("POST", path))
            return True
        return False

    @reads_answer
    def merge_groups(self) -> list[MergeGroup]:
        with unless_refused(409):  # A repository with no commit.
            refs = self._http.get(f"{self._root}/git/matching-refs/heads/{QUEUE_FOLDER}/")
            tips = {ref["ref"].removeprefix("refs/heads/"): answers.commit_id(ref["object"]["sha"]) for ref in refs}
            return groups_among(tips)
        return []

    @reads_answer
    def _own_login(self) -> str:
        with unless_refused(403):  # An App's token, which a workflow's is too, has no user.
            return str(self._http.get("/user")["login"])
        return bot_login(self._graphql.ask(VIEWER)["viewer"]["login"])

    def _read_pull(self, item: Any) -> PullRequest:
        return answers.read_pull(item)

    def _review_fields(self, verdict: ReviewVerdict, comments: Sequence[InlineComment]) -> dict[str, Any]:
        return {"event": verdict.upper(), "comments": [_inline(comment) for comment in comments]}


def _inline(comment: InlineComment) -> dict[str, object]:
    fields = {"path": comment.path, "body": comment.body, "line": comment.line, "side": "RIGHT"}
    if comment.start_line and comment.start_line < comment.line:
        fields |= {"start_line": comment.start_line, "start_side": "RIGHT"}
    return fields
