"""What happened on each pull request, gathered from the forge and from git."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.forges.attempts import first_results
from gate.forges.layers import layer_of
from gate.forges.markers import read_marker
from gate.forges.protocol import Check, Forge, PullRequest, Review, Thread
from gate.forges.trust import Trust
from gate.repo.diff import FileDiff, read_diff
from gate.repo.policy.profile import agent_in_commits
from gate.repo.pulls import fetch, pull_change
from gate.system.git import Repository

_AGENT_BRANCH = re.compile(r"(agent|claude|codex|copilot|cursor|devin|jules|opencode|openhands)[/-]", re.I)
_AGENT_LOGIN = re.compile(
    r"copilot|openhands-agent|(copilot-swe-agent|claude|cursor|devin-ai-integration|google-labs-jules)\[bot\]", re.I
)
_UPDATER = re.compile(r"(dependabot|renovate|pre-commit-ci)(\[bot\]|-bot)?", re.I)
_COMMITS_SEARCHED = 10
_AT_ONCE = 4


@dataclass
class History:
    pull: PullRequest
    commits: list[str]
    first_checks: list[Check]
    """CI's first attempts, on the first commit that it ran on."""
    bot_reviews: list[tuple[Review, dict[str, Any]]]
    people_reviews: list[Review]
    threads: list[Thread]
    qa_cost: float | None
    is_by_agent: bool = False
    change: Change | None = None
    """None where the forge no longer has its commits."""
    diff: dict[str, FileDiff] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(len(edit.old) + len(edit.new) for file in self.diff.values() for edit in file.edits)

    @property
    def bots(self) -> set[str]:
        return {review.author for review, _ in self.bot_reviews}

    def is_reviewer(self, login: str) -> bool:
        """A person other than the author."""
        return login != self.pull.author and login not in self.bots and not login.endswith("[bot]")


def is_dependency_update(pull: PullRequest) -> bool:
    return bool(_UPDATER.fullmatch(pull.author))


def gather(
    repo: Repository,
    forge: Forge,
    pulls: Sequence[PullRequest],
    is_trusted: Trust,
    agents: Iterable[str],
    agent_branches: set[str],
) -> list[History]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        histories = list(pool.map(lambda pull: _from_forge(forge, pull, is_trusted), pulls))
    if missing := [forge.pull_ref(pull.number) for pull in pulls if not repo.resolve(pull.head)]:
        with suppress(CannotVerify):  # One ref that is gone fails them all. Each is then tried by itself.
            fetch(repo, forge, *missing)
    named = {login.lower() for login in agents}
    for history in histories:
        pull = history.pull
        with suppress(CannotVerify):
            history.change = pull_change(repo, forge, pull)
            history.diff = read_diff(repo, history.change.start, history.change.tree)
        history.is_by_agent = bool(
            pull.author.lower() in named
            or _AGENT_LOGIN.fullmatch(pull.author)
            or _AGENT_BRANCH.match(pull.head_branch)
            or pull.head_branch in agent_branches
            or read_marker("iterate", pull.body)
            or (history.change and agent_in_commits(repo, history.change.commits) not in (None, "[bot]"))
        )
    return histories


def _from_forge(forge: Forge, pull: PullRequest, is_trusted: Trust) -> History:
    reviews, commits = forge.reviews(pull.number), forge.pull_commits(pull.number)
    marked = [(review, read_marker("review", review.body)) for review in reviews]
    reports = [(comment, read_marker("qa", comment.body)) for comment in forge.comments(pull.number)]
    costs = [as_cost(facts.get("spent")) for comment, facts in reports if facts and is_trusted(comment.author)]
    history = History(
        pull,
        commits,
        first_checks(forge, commits),
        [(review, facts) for review, facts in marked if facts and is_trusted(review.author)],
        [],
        forge.threads(pull.number) if reviews else [],
        sum(costs) if costs else None,
    )
    history.people_reviews = [review for review, facts in marked if not facts and history.is_reviewer(review.author)]
    return history


def first_checks(forge: Forge, commits: list[str]) -> list[Check]:
    for commit in dict.fromkeys([*commits[:_COMMITS_SEARCHED], *commits[-1:]]):
        if checks := [check for check in forge.checks(commit, every_attempt=True) if layer_of(check) == "ci"]:
            return first_results(checks)
    return []


def as_cost(value: object) -> float:
    return float(value) if isinstance(value, int | float) and 0 <= value < 10**9 else 0.0
