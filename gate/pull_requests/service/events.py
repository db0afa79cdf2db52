"""A webhook's delivery as an `Event`. It keeps no title or description, and is only a reason to ask the forge."""

import hashlib
import hmac
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import parse_qs

from gate.core.nested import dig
from gate.core.text import load_json
from gate.forges.answers import commit_id, moment
from gate.forges.merge_queue import read_group
from gate.forges.servers import is_repository_name
from gate.pull_requests.service.config import TARGET_MOVED

QUEUED = "merge_group"
"""The trigger of an event that is about the pull request's place in a merge queue."""
_Answer = TypeVar("_Answer")
_LAG_PAUSES = (0.5, 1.5)
_SIGNATURES = {"X-Hub-Signature-256": "sha256=", "X-Forgejo-Signature": "", "X-Gitea-Signature": ""}
_EVENT_NAMES = ("X-Forgejo-Event", "X-Gitea-Event", "X-GitHub-Event")
# Any other action, such as Gitea's edit of a draft's title, shows when the pull request is compared with what it was.
_TRIGGERS = {
    "opened": "opened",
    "reopened": "opened",
    "synchronize": "pushed",
    "synchronized": "pushed",
    "ready_for_review": "ready",
    "labeled": "labeled",
    "label_updated": "labeled",
    "review_requested": "review_requested",
}


@dataclass(frozen=True)
class Event:
    id: str
    repository: str
    number: int
    """0 for a push, which is about a branch."""
    trigger: str = ""
    head: str = ""
    """The commit that the sender saw."""
    updated: float = 0
    sender: str = ""
    names: tuple[str, ...] = ()
    """The labels that were added, which Gitea does not name; the reviewer who was asked; or the pushed branch."""


def caught_up(ask: Callable[[], _Answer], is_behind: Callable[[_Answer], bool]) -> _Answer:
    """The forge's answer. An API can lag behind its own webhook, so it gets a moment to catch up."""
    answer = ask()
    for pause in _LAG_PAUSES:
        if is_behind(answer):
            time.sleep(pause)
            answer = ask()
    return answer


def is_signed(body: bytes, headers: Mapping[str, str], secret: str) -> bool:
    digest = hmac.new(secret.encode(errors="surrogateescape"), body, "sha256").hexdigest()
    return any(
        hmac.compare_digest(headers.get(name, "").encode(errors="replace"), (prefix + digest).encode())
        for name, prefix in _SIGNATURES.items()
    )


def read_event(body: bytes, headers: Mapping[str, str]) -> Event | None:
    """None for one that is about no pull request or branch. Raises ValueError, in words that quote nothing of it."""
    try:
        # A form is what GitHub sends unless told otherwise.
        payload = load_json(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
    except (ValueError, KeyError):
        raise ValueError("The body is not JSON.") from None
    if not isinstance(payload, dict):
        raise ValueError("The body is not a JSON object.")
    kind = next((headers[name] for name in _EVENT_NAMES if name in headers), "")
    if kind not in ("pull_request", "merge_group", "push"):
        return None
    # Not the delivery's own id: that is not signed, and Gitea gives a repeat a new one.
    event_id = hashlib.sha256(body).hexdigest()
    repository, pull = dig(payload, "repository", "full_name"), payload.get("pull_request")
    number = dig(pull, "number")
    if not (isinstance(repository, str) and len(repository) <= 200 and is_repository_name(repository)):
        raise ValueError("The event names no repository.")
    if kind == "push":
        ref = _word(payload.get("ref"))
        branch = ref.removeprefix("refs/heads/")
        return Event(event_id, repository.lower(), 0, TARGET_MOVED, names=(branch,)) if branch != ref else None
    if kind == "merge_group":
        return _queue_event(event_id, repository.lower(), payload)
    if type(number) is not int or not 0 < number < 2**31:
        raise ValueError("The event names no pull request.")
    try:
        head, updated = dig(pull, "head", "sha"), moment(dig(pull, "updated_at")).timestamp()
        head = commit_id(head) if head else ""
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise ValueError("The event's pull request has no usable head or date.") from None
    names = (dig(payload, "label", "name"), dig(payload, "requested_reviewer", "login"))
    return Event(
        id=event_id,
        repository=repository.lower(),
        number=number,
        trigger=_TRIGGERS.get(_word(payload.get("action")), ""),
        head=head,
        updated=updated,
        sender=_word(dig(payload, "sender", "login")),
        names=tuple(filter(None, map(_word, names))),
    )


def _queue_event(event_id: str, repository: str, payload: object) -> Event:
    branch = str(dig(payload, "merge_group", "head_ref")).removeprefix("refs/heads/")
    group = read_group(branch, _word(dig(payload, "merge_group", "head_sha")))
    if group is None:
        raise ValueError("The event names no merge group.")
    is_new = dig(payload, "action") == "checks_requested"
    return Event(event_id, repository, group.number, QUEUED, head=group.commit if is_new else "")


def _word(value: object) -> str:
    """Fit to be stored."""
    return value[:200].encode(errors="replace").decode().replace("\0", "") if isinstance(value, str) else ""
