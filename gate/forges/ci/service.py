"""What the gate needs to know of a CI service, in words that are no one service's."""

from typing import NamedTuple, Protocol


class CiEvent(NamedTuple):
    """What started the run. Whatever does not apply is left empty."""

    default_branch: str = ""
    pull_number: int | None = None
    description: str = ""
    """The pull request's title and text."""
    target_branch: str = ""
    target_commit: str = ""
    """The target's tip when the event was made."""
    is_merge_checkout: bool = False
    """CI has checked out the pull request merged into its target, not the pull request's own head."""
    labels: tuple[str, ...] | None = None
    """The pull request's labels. None where a label cannot waive a finding."""
    queue_branch: str = ""
    """The branch of the merge queue that is being tested. Its pull requests' labels count."""
    queue_commit: str = ""
    pushed_branch: str = ""
    before_push: str = ""
    """The branch's tip before the push. All zeros for a new branch."""
    started_by: str = ""
    """The person who started the run by hand, which takes write access."""


class Home(NamedTuple):
    """The repository whose CI this is. One of the two addresses may be empty."""

    kind: str
    web: str
    api: str
    repository: str


class CiService(Protocol):
    """A module satisfies it. It reads the environment, and sends no request."""

    def read_event(self) -> CiEvent:
        """An empty `Event()` outside this service."""

    def home(self) -> Home | None:
        """None outside this service, and where the gate has no client for its forge."""
