"""What a bot is asked to look at: a branch of this clone, or a pull request on a forge."""

from pathlib import Path
from typing import NamedTuple

from gate.core.change import Change
from gate.core.errors import UsageError
from gate.forges.connection import connect
from gate.forges.protocol import Forge, PullRequest
from gate.repo.base import find_base
from gate.repo.changes import commit_change, uncommitted_change
from gate.system.git import Repository


class ForgeAddress(NamedTuple):
    """What is not given comes from the environment, the CI event or the remote."""

    repository: str | None = None
    kind: str | None = None
    url: str | None = None

    def connect(self, repo: Repository) -> Forge:
        return connect(repo, self.repository, self.kind, self.url)


class BranchTarget(NamedTuple):
    base: str | None = None
    head: str | None = None
    """None for the working tree."""

    def change(self, repo: Repository, temp: Path) -> Change:
        base = find_base(repo, self.base)
        if self.head is not None:
            return commit_change(repo, self.head, base)
        return uncommitted_change(repo, base, temp, staged=False)


class PullTarget(NamedTuple):
    forge: ForgeAddress
    number: int
    expected_head: str | None = None
    """The start of a commit's hash. Whoever vouched for the pull request read that commit, and no later one."""

    def open(self, repo: Repository) -> tuple[Forge, PullRequest]:
        forge = self.forge.connect(repo)
        pull = forge.pull(self.number)
        if not pull.is_open:
            raise UsageError(
                f"Pull request {self.number} is closed.", "Reopen it, or use --base and --head on a clone."
            )
        if self.expected_head and not pull.head.startswith(self.expected_head.lower()):
            cause = f"The head of pull request {self.number} has moved to {pull.head[:7]}."
            raise UsageError(cause, "Read it, and ask again.")
        return forge, pull
