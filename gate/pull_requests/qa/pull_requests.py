"""What a pull request says of itself, and QA's one comment on it."""

import math
import re
from contextlib import suppress
from typing import Any

from gate.forges.markers import marker, read_marker
from gate.forges.protocol import Comment, Forge, ForgeError, PullRequest
from gate.pull_requests.qa.briefing import Statement
from gate.pull_requests.qa.record import Record
from gate.pull_requests.qa.reports import markdown

_MAX_ISSUES = 3
_MAX_UPLOADS = 12
_CLOSES = r"(?i)\b(?:clos|fix|resolv)\w*:?\s+#(\d{1,9})\b"


def statements(forge: Forge, pull: PullRequest) -> list[Statement]:
    """The description, and the issues of this repository that it names: first those that it closes."""
    text = f"{pull.title}\n\n{pull.body}"
    mention = rf"(?:(?<![\w/&])#|{re.escape(forge.location.repository)}(?:/issues/|#))(\d{{1,9}})\b"
    numbers = dict.fromkeys(map(int, re.findall(_CLOSES, text) + re.findall(mention, text)))
    found = [Statement("the pull request's description", text)]
    for number in [number for number in numbers if number != pull.number][:_MAX_ISSUES]:
        with suppress(ForgeError):  # A token may be allowed pull requests and not issues.
            if issue := forge.issue(number):
                found.append(Statement(f"linked issue {number}", f"{issue.title}\n\n{issue.body}"))
    return found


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
