"""GitHub Actions. Gitea Actions and Forgejo Actions set the same variables."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.text import load_json
from gate.forges.ci.service import CiEvent, Home


def read_event() -> CiEvent:
    target_branch = event("pull_request", "base", "ref") or os.environ.get("GITHUB_BASE_REF")
    target_commit = event("pull_request", "base", "sha")
    if event("merge_group"):  # Not its `base_sha`, which is the group ahead of it.
        target_branch = _branch(event("merge_group", "base_ref"))
    return CiEvent(
        default_branch=str(event("repository", "default_branch") or ""),
        pull_number=_pull_number(),
        description=f"{event('pull_request', 'title') or ''}\n\n{event('pull_request', 'body') or ''}".strip(),
        target_branch=str(target_branch or ""),
        target_commit=str(target_commit or ""),
        is_merge_checkout=os.environ.get("GITHUB_REF", "").endswith("/merge"),
        labels=_labels(),
        queue_branch=_branch(event("merge_group", "head_ref")),
        queue_commit=str(event("merge_group", "head_sha") or ""),
        pushed_branch=_branch(event("ref")),
        before_push=str(event("before") or ""),
        started_by=_started_by(),
    )


def home() -> Home | None:
    env = os.environ.get
    repository = env("GITHUB_REPOSITORY")
    web = env("GITHUB_SERVER_URL", "")
    api = env("GITHUB_API_URL", "").rstrip("/")
    if not (repository and (web or api)):
        return None
    is_gitea = env("GITEA_ACTIONS") or env("FORGEJO_ACTIONS") or api.endswith("/api/v1")
    return Home("gitea" if is_gitea else "github", web, api, repository)


def some_commit() -> str:
    """The id of one of the repository's commits, or empty. Its length tells which hash the repository uses."""
    return str(event("pull_request", "base", "sha") or os.environ.get("GITHUB_SHA", ""))


def event(*keys: str) -> Any:
    """A value in the event's own JSON, or None."""
    return dig(_payload(os.environ.get("GITHUB_EVENT_PATH")), *keys)


@cache
def _payload(path: str | None) -> object:
    """Read once, so that no command that the gate starts can change it."""
    if not path:
        return {}
    try:
        return load_json(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise CannotVerify(f"Cannot read the CI event: {error}.", "Correct or unset GITHUB_EVENT_PATH.") from error


def _branch(ref: object) -> str:
    return str(ref or "").removeprefix("refs/heads/")


def _pull_number() -> int | None:
    number = event("pull_request", "number")
    if not number and event("issue", "pull_request"):  # A comment on a pull request is an event of its issue.
        number = event("issue", "number")
    if type(number) is int:
        return number
    ref = re.fullmatch(r"refs/pull/([0-9]{1,9})/(?:merge|head)", os.environ.get("GITHUB_REF", ""))
    return int(ref[1]) if ref else None


def _labels() -> tuple[str, ...] | None:
    if not event("pull_request"):
        return None
    names = [dig(label, "name") for label in event("pull_request", "labels") or []]
    return tuple(name for name in names if isinstance(name, str))


def _started_by() -> str:
    if os.environ.get("GITHUB_EVENT_NAME") == "workflow_dispatch" and event("sender", "type") == "User":
        return str(event("sender", "login") or "")
    return ""
