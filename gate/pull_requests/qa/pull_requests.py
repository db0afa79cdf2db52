"""What a pull request says of itself, and QA's one comment on it."""

import math
import re
from contextlib import suppress
from typing import Any

from gate.forges.linked_issues import closed_numbers, description_of, joined, linked_issues
from gate.forges.markers import marker, read_marker
from gate.forges.protocol import Comment, Forge, ForgeError, PullRequest
from gate.pull_requests.qa.briefing import Account, Statement
from gate.pull_requests.qa.record import Record
from gate.pull_requests.qa.reports import markdown

_MAX_UPLOADS = 12


def account_of(forge: Forge, pull: PullRequest) -> Account:
    description, issues = description_of(pull), linked_issues(forge, pull)
    statements = [Statement("the pull request's description", description)]
    statements += [Statement(f"linked issue {issue.number}", f"{issue.title}\n\n{issue.body}") for issue in issues]
    closed = closed_numbers(description, forge.location.repository)
    return Account(tuple(statements), joined(description, [issue for issue in issues if issue.number in closed]))


class Reporter:
    """Made before the run, so that it can tell whether another run has reported since."""

    def __init__(self, forge: Forge, pull: PullRequest) -> None:
        self._forge, self._pull = forge, pull
        self._commit_at_start = self._find()[1].get("commit")

    def post(self, record: Record, evidence_url: str | None) -> Comment | None:
        """None when the report that stands there is the better one to keep."""
        forge, pull = self._forge, self._pull
        images = self._upload(record)
        current = forge.pull(pull.number).head
        comment, facts = self._find()
        earlier = facts.get("spent")
        spent = round(record.cost + (earlier if isinstance(earlier, int | float) and 0 < earlier < math.inf else 0), 6)
        commit = facts.get("commit")
        is_overtaken = (
            current != pull.head and commit != pull.head and (commit == current or commit != self._commit_at_start)
        )
        # What a model found, a run without one cannot clear.
        is_lesser = bool(facts.get("model")) and not record.model and record.verdict != "fail"
        is_lesser = is_lesser or (record.verdict == "skipped" and facts.get("verdict") != "skipped")
        would_erase = is_lesser and (commit, facts.get("target")) == (pull.head, pull.base_branch)
        if comment and (is_overtaken or would_erase):
            if record.cost:
                rest = comment.body.partition("-->")[2]
                forge.edit_comment(comment, marker("qa", **facts | {"spent": spent}) + rest)
            return None
        if current != pull.head:
            record.notices.append(f"The pull request has moved on to {current[:7]}, which this report does not cover.")
        if commit == pull.head and facts.get("verdict") == "fail" and record.verdict != "fail":
            record.notices.append("An earlier run failed on this same commit. This comment's history has its report.")
        opening = marker(
            "qa",
            commit=pull.head,
            verdict=record.verdict,
            cost=record.cost,
            spent=spent,
            model=bool(record.model),
            target=pull.base_branch,
        )
        body = f"{opening}\n{markdown(record, images, evidence_url)}"
        return forge.edit_comment(comment, body) if comment else self._post_first(body)

    def _post_first(self, body: str) -> Comment:
        """Two runs can both find no comment. The older one is kept, with the later report."""
        ours = self._forge.post_comment(self._pull.number, body)
        oldest = self._find()[0]
        if oldest is None or oldest.id == ours.id:
            return ours
        self._forge.delete_comment(ours)
        return self._forge.edit_comment(oldest, body)

    def _find(self) -> tuple[Comment | None, dict[str, Any]]:
        me = self._forge.me()
        for comment in self._forge.comments(self._pull.number):
            if comment.author == me and (facts := read_marker("qa", comment.body)):
                return comment, facts
        return None, {}

    def _upload(self, record: Record) -> dict[str, str]:
        """The screenshots of what went wrong, then each side's last."""
        ids = [each for issue in record.issues for each in issue.steps]
        ids += [side[-1] for trial in record.trials for side in (trial.head, trial.base) if side]
        names = dict.fromkeys(step.screenshot for step in record.observations(ids) if step.screenshot)
        images = {}
        with suppress(ForgeError):  # The report is worth more than its pictures.
            for name in list(names)[:_MAX_UPLOADS]:
                address = self._forge.attach(self._pull.number, name, record.screenshots[name])
                if address and re.fullmatch(r"https?://[^\s<>]+", address):
                    images[name] = address
        return images
