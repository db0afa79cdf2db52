"""Noticing that a pull request's target branch has moved. The gate's verdict holds only for the tip that it saw."""

import os
from collections.abc import Iterable

from gate.core.errors import CannotVerify
from gate.forges.protocol import Forge, PullRequest
from gate.pull_requests.service.config import TARGET_MOVED
from gate.pull_requests.service.context import Service, log
from gate.pull_requests.service.events import Event
from gate.pull_requests.service.sightings import last_seen
from gate.repo.pulls import remote_tips
from gate.system.git import Repository

# A repository's events are routed in turn, so a stalled connection must not hold them up for long.
_PATIENCE = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "30"}


def target_tips(service: Service, forge: Forge, repository: str, pulls: Iterable[PullRequest]) -> dict[int, str]:
    """By number, for those whose gate follows its target. If git cannot tell, the next poll asks again."""
    followed = [pull for pull in pulls if follows_its_target(service, repository, pull)]
    if not followed:
        return {}
    nowhere = Repository(service.folder, service.folder, True, {**os.environ, **_PATIENCE, "GIT_DIR": os.devnull})
    try:
        tips = remote_tips(nowhere, forge, *{pull.base_branch for pull in followed})
    except CannotVerify as error:
        log.warning("The targets in %s were not looked up. %s", repository, service.redacted(error.cause))
        return {}
    return {pull.number: tips[pull.base_branch] for pull in followed if pull.base_branch in tips}


def announce_move(service: Service, event: Event, branch: str) -> None:
    """One event for each pull request into the branch. Their ids come from this one's, so a repeat adds none."""
    if not service.config.follows_targets(event.repository):
        return
    for number, seen in last_seen(service.database, event.repository).items():
        if seen.base_branch == branch and number != event.number:
            service.store_event(Event(f"{event.id}:{number}", event.repository, number, TARGET_MOVED))


def follows_its_target(service: Service, repository: str, pull: PullRequest) -> bool:
    gate = service.config.automations_for(repository, pull).get("gate")
    return gate is not None and TARGET_MOVED in gate.events and pull.is_open and not pull.is_fork
