"""What the bots need of a forge, in words that are neither GitHub's nor Gitea's. All text in here is untrusted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from gate.core.errors import CannotVerify

ReviewVerdict = Literal["approve", "request_changes", "comment"]
CheckState = Literal["pending", "success", "failure", "broken", "skipped"]
"""`broken` is no verdict on the code: cancelled, timed out, failed to start, or a status of `error`."""

MAX_BODY = 65_000


class ForgeError(CannotVerify):
    """A request failed. Callers tell the reasons apart by the subclasses below."""

    def __init__(self, cause: str, next_step: str, status: int | None = None) -> None:
        super().__init__(cause, next_step)
        self.status = status
        """The HTTP status, if an answer came. Forges use them differently, so only a forge's own client reads it."""


class Unavailable(ForgeError):
    """No answer came, or the server failed. The same request may work later."""


class RateLimited(ForgeError):
    def __init__(self, request: str, seconds: float | None) -> None:
        when = "later" if seconds is None else f"in {math.ceil(seconds / 60)} min"
        super().__init__(f"The forge's rate limit is used up, at {request}.", f"Run again {when}.", 429)
        self.seconds = seconds


class AccessDenied(ForgeError):
    """The token may not do or see this."""


class BadToken(AccessDenied):
    """The token is wrong or has expired, so every other request will fail too."""


class NotFound(AccessDenied):
    """Forges give one answer for what is not there and for what this token may not see."""


class Rejected(ForgeError):
    """The forge will not take what was sent, such as a comment on a line outside the diff."""


class UnusableAnswer(ForgeError):
    """What came back is not what this kind of forge sends."""


@dataclass(frozen=True)
class Location:
    kind: str
    """A key of `kinds.FORGES`."""
    api: str
    """Such as https://api.github.com, or https://host/api/v1."""
    repository: str
    """OWNER/NAME, or GROUP/SUBGROUP/NAME on a forge with nested groups."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    title: str
    body: str
    author: str
    url: str
    head: str
    head_branch: str
    base: str
    """On GitHub, the target as it was at the last push. `pull_change` finds its tip."""
    base_branch: str
    is_draft: bool
    is_open: bool
    is_fork: bool
    created: datetime
    updated: datetime
    merged: datetime | None = None
    merge_commit: str | None = None
    association: str | None = None
    """GitHub's `author_association`. Gitea has none."""
    labels: tuple[str, ...] = ()
    requested_reviewers: tuple[str, ...] = ()
    head_repository: str = ""
    """OWNER/NAME. Empty once a fork is deleted."""
    has_conflict: bool | None = None
    """None while the forge does not know, and in listings that do not say. Never True on Gitea: ask git there."""


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    author: str


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str
    created: datetime
    url: str = ""


@dataclass(frozen=True)
class Review:
    """A submitted review."""

    id: int
    author: str
    verdict: ReviewVerdict
    commit: str
    body: str
    submitted: datetime
    is_dismissed: bool = False
    url: str = ""


@dataclass(frozen=True)
class Thread:
    """An inline comment and its answers."""

    path: str
    line: int | None
    """In `commit`'s version of the file. None for a comment on a deleted line or a whole file."""
    commit: str
    comments: tuple[Comment, ...]
    """The opening comment first."""
    is_resolved: bool = False
    resolved_by: str | None = None
    thumbs_down: tuple[str, ...] = ()
    """Who gave the opening comment one."""
    handle: str = ""
    """What this forge needs to resolve it."""


@dataclass(frozen=True)
class InlineComment:
    """On added or context lines of one hunk, numbered as in the head."""

    path: str
    line: int
    body: str
    start_line: int | None = None


@dataclass(frozen=True)
class Check:
    """A check run or a commit status."""

    name: str
    state: CheckState
    summary: str = ""
    url: str = ""
    started: datetime | None = None
    handle: str = ""
    """What this forge needs to fetch its log or run it again. It differs between attempts."""
    source: str = ""
    """What tells it from other checks of its name, such as its workflow and event. Its attempts share this."""
    workflow_run: str = ""
    """Jobs that share this are run again together."""
    doubt: str = ""
    """Why it still counts, though a later check of its name may have replaced it."""
    is_whole_run: bool = False
    """It stands for a workflow run whose jobs do not show its state, and goes once they do."""

    @property
    def key(self) -> str:
        """The same for every attempt of one check."""
        return f"{self.name} {self.source}".rstrip()


@dataclass(frozen=True)
class MergeGroup:
    """A pull request in a merge queue, merged into its target and into all that is ahead of it."""

    branch: str
    commit: str
    number: int
    target: str


class Forge(Protocol):
    """One repository. Lists are whole, and oldest first unless said otherwise. Failures raise `ForgeError`.

    Reads are retried, and rate limits waited out. A write whose answer was lost is looked for before it is sent again.
    """

    location: Location
    applies_suggestions: bool
    """A reader can apply a `suggestion` block in an inline comment with one click."""
    review_request_voids_verdict: bool
    """Asking a reviewer again withdraws their approval, or their request for changes."""
    workflow_accounts: tuple[str, ...]
    """The logins under which only this repository's own CI can post. A fork's run cannot."""

    def me(self) -> str:
        """The login that our posts carry, also for an App or a workflow's token."""

    def may_write(self, login: str) -> bool: ...

    def is_insider(self, login: str) -> bool:
        """`may_write`, or a looser guess where this token may not ask that. It is fit only to choose whom to hear."""

    def other(self, name: str) -> "Forge":
        """Another repository on this server, such as a fork, with the same token."""

    def default_branch(self) -> str: ...

    def clone_url(self) -> str: ...

    def git_variables(self) -> dict[str, str]:
        """The environment with which git reaches `clone_url` as us. It puts the token in no argument and no file."""

    def pull_ref(self, number: int) -> str:
        """The ref at `clone_url` that holds a pull request's head."""

    def pull(self, number: int) -> PullRequest: ...

    def pulls(self, state: Literal["open", "all"]) -> Iterator[PullRequest]:
        """Newest first. Pages are fetched as they are needed."""

    def pull_commits(self, number: int) -> list[str]: ...

    def open_draft(self, branch: str, base_branch: str, title: str, body: str) -> PullRequest:
        """A fork's branch is given as OWNER:BRANCH."""

    def mark_ready(self, pull: PullRequest) -> None: ...

    def add_label(self, number: int, label: str) -> None:
        """Creates the label where the repository lacks it."""

    def remove_label(self, number: int, label: str) -> None: ...

    def request_review(self, number: int, login: str) -> None: ...

    def labelled_by(self, number: int, label: str) -> str | None:
        """Who last added it."""

    def labels_just_added(self, number: int, login: str) -> tuple[str, ...]:
        """By the latest change of labels, if it was theirs and no push followed. Empty where deliveries name them."""

    def requested_by(self, number: int, reviewer: str) -> str | None:
        """Who last asked for this reviewer."""

    def issue(self, number: int) -> Issue | None: ...

    def comments(self, number: int) -> list[Comment]: ...

    def post_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, comment: Comment, body: str) -> Comment: ...

    def delete_comment(self, comment: Comment) -> None: ...

    def attach(self, number: int, name: str, content: bytes) -> str | None:
        """Uploads a file, and gives its address. None where the forge takes no attachments."""

    def reviews(self, number: int) -> list[Review]: ...

    def threads(self, number: int) -> list[Thread]: ...

    def post_review(
        self, number: int, commit: str, verdict: ReviewVerdict, body: str, comments: Sequence[InlineComment]
    ) -> Review:
        """At most once for one body and commit. Where this token may not give the verdict, it posts a comment review.

        If the forge refuses the inline comments, this raises `Rejected`, and nothing is left behind.
        """

    def dismiss_review(self, number: int, review: Review, reason: str) -> bool:
        """False where this token may not."""

    def reply(self, number: int, thread: Thread, body: str) -> None: ...

    def resolve(self, number: int, thread: Thread) -> bool:
        """False where this forge or token cannot."""

    def checks(self, commit: str, *, every_attempt: bool = False) -> list[Check]:
        """Check runs and statuses: those that count, or with `every_attempt` all of them.

        Several may have one name, and then each must pass. A skipped attempt never replaces another's result.
        """

    def check_log(self, check: Check) -> str | None:
        """Its last 2 MB. None where there is none to be had."""

    def rerun(self, check: Check) -> bool:
        """With the other failed jobs of its `workflow_run`. False where this forge or token cannot."""

    def merge_groups(self) -> list[MergeGroup]:
        """What the repository's merge queues hold now, in no order."""

    def set_status(self, commit: str, name: str, state: CheckState, summary: str, url: str = "") -> None: ...
