"""What a pull request was when last looked at. Comparing with that finds what no delivery announced."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from gate.forges.protocol import PullRequest
from gate.pull_requests.service.database import Database, sightings


@dataclass(frozen=True)
class Sighting:
    head: str
    base_branch: str
    is_draft: bool
    labels: list[str]
    reviewers: list[str]
    updated: float
    target_tip: str = ""
    """Empty where it was never looked up, as in what the first release stored."""

    @classmethod
    def of(cls, pull: PullRequest, target_tip: str) -> "Sighting":
        labels, reviewers = sorted(pull.labels), sorted(pull.requested_reviewers)
        return cls(pull.head, pull.base_branch, pull.is_draft, labels, reviewers, pull.updated.timestamp(), target_tip)


def last_seen(database: Database, repository: str, **more: object) -> dict[int, Sighting]:
    rows = database.rows(sa.select(sightings).filter_by(repository=repository, **more))
    return {row.number: Sighting(**row.seen) for row in rows}


def remember(database: Database, repository: str, pull: PullRequest, target_tip: str) -> None:
    key, seen = {"repository": repository, "number": pull.number}, {"seen": asdict(Sighting.of(pull, target_tip))}
    insert = database.insert(sightings).values(key | seen)
    upsert = insert.on_conflict_do_update(index_elements=list(key), set_=seen)
    database.change(upsert if pull.is_open else sightings.delete().filter_by(**key))
