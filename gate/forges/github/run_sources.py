"""Which of a commit's workflow runs can replace one another.

One branch can have two pull requests, into different targets. Their runs test different merges, and GitHub does not
say which pull request started a run: its `pull_requests` are those that are open now.
"""

from collections import defaultdict
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from gate.core.nested import dig
from gate.forges.answers import moment
from gate.forges.rest import segment
from gate.forges.transport import Transport

_PULL_EVENTS = ("pull_request", "pull_request_target")
_MAYBE_ANOTHERS = "a later run exists: its branch had another pull request, and GitHub does not say whose a run is"


class Source(NamedTuple):
    name: str
    """What a run has in common with those that replace it."""
    doubt: str = ""
    """Why a later run that looks the same does not replace it."""


def sources_of(http: Transport, root: str, runs: list[Any]) -> dict[int, Source]:
    """By the id of each run. `runs` is oldest first."""

    @cache
    def pulls_from(head: str) -> list[Any]:
        return list(http.pages(f"{root}/pulls?state=all&head={segment(head)}"))

    def may_be_anothers(run: Any) -> bool:
        if run["event"] not in _PULL_EVENTS:
            return False
        started = moment(run["created_at"])
        return sum(_was_open(pull, started) for pull in pulls_from(_head_of(run))) > 1

    lookalikes = defaultdict(list)
    for run in runs:
        lookalikes[f"{run['workflow_id']}:{run['event']}:{_head_of(run)}"].append(run)
    sources = {}
    for name, alike in lookalikes.items():
        # A run with none like it replaces nothing, so the forge need not be asked.
        apart = {run["id"] for run in alike if len(alike) > 1 and may_be_anothers(run)}
        for run in alike:
            own_name = f"{name}:{run['id']}" if run["id"] in apart else name
            doubt = _MAYBE_ANOTHERS if apart and run is not alike[-1] else ""
            sources[run["id"]] = Source(own_name, doubt)
    return sources


def _head_of(run: Any) -> str:
    """With its owner, since a fork can have a branch of the same name."""
    return f"{dig(run, 'head_repository', 'owner', 'login')}:{run['head_branch']}"


def _was_open(pull: Any, time: datetime) -> bool:
    if time < moment(pull["created_at"]):
        return False
    return not pull["closed_at"] or time <= moment(pull["closed_at"])
