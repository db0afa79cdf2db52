"""The checked-out branch, and how it stands to its copy on the forge."""

from typing import Literal

from gate.agents.iterate.destination import destination_of
from gate.core.errors import CannotVerify, UsageError
from gate.forges.protocol import Forge, PullRequest
from gate.repo.pulls import fetch_tips
from gate.system.git import Repository

Position = Literal["same", "ahead", "behind", "diverged"]


class Branch:
    def __init__(self, repo: Repository, forge: Forge) -> None:
        self.repo, self._forge = repo, forge
        name = None if repo.is_bare else self._checked_out()
        if name is None or repo.resolve("HEAD") is None:
            raise UsageError("No branch with a commit is checked out.", "Run `git switch -c NAME` first.")
        self.name = name
        self.destination = destination_of(repo, forge, name)

    @property
    def pull_name(self) -> str:
        """As a new pull request names it."""
        owner = self.destination.forge.location.repository.partition("/")[0]
        return f"{owner}:{self.name}" if self.destination.is_fork else self.name

    def is_head_of(self, pull: PullRequest) -> bool:
        if pull.head_branch != self.name or pull.is_fork != self.destination.is_fork:
            return False
        return not pull.is_fork or pull.head_repository.lower() == self.destination.forge.location.repository.lower()

    def head(self) -> str:
        if self._checked_out() != self.name:
            raise CannotVerify(f"The branch {self.name} is no longer checked out.", "Switch back, and iterate again.")
        return self.repo.text("rev-parse", "HEAD")

    def is_dirty(self) -> bool:
        return bool(self.repo.text("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"))

    def tips(self, target: str) -> tuple[str | None, str]:
        """This branch's and the target's, on the forge, with their objects fetched."""
        tips = fetch_tips(self.repo, self._forge, self.name, target)
        if target not in tips:
            raise UsageError(f"The forge has no branch `{target}`.", "Name the target branch with --base.")
        pushed = fetch_tips(self.repo, self.destination.forge, self.name) if self.destination.is_fork else tips
        return pushed.get(self.name), tips[target]

    def position(self, head: str, pushed: str | None) -> Position:
        if pushed == head:
            return "same"
        if pushed is None or self.contains(head, pushed):
            return "ahead"
        return "behind" if self.contains(pushed, head) else "diverged"

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.repo.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def has_work_since(self, commit: str, head: str, target: str) -> bool:
        """Merging the target in, or rebasing on it, is no work on the branch."""
        if not self.repo.resolve(commit):
            return True
        options = ("--max-count=1", "--no-merges", "--cherry-pick", "--right-only")
        return bool(self.repo.text("rev-list", *options, f"{commit}...{head}", f"^{target}", "--"))

    def conflicts_with(self, target: str, head: str) -> bool | None:
        """None before git 2.38, which cannot merge without a working tree."""
        try:
            return self.repo.ask("merge-tree", "--write-tree", target, head) is None
        except CannotVerify:
            return None

    def commit_all(self, message: str) -> None:
        self.repo.run("add", "--all")
        try:
            self.repo.run("commit", "--quiet", "--file=-", stdin=message.encode(errors="replace"))
        except CannotVerify as error:
            next_step = "Commit the fix yourself, and iterate again. If a hook wants a prefix, give --commit-prefix."
            raise CannotVerify(error.cause, next_step) from None

    def push(self, commit: str) -> None:
        """That commit and no other, whatever the user's settings for pushing say."""
        remote, forge, _ = self.destination
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
        self.repo.run("push", *options, "--", remote, f"{commit}:refs/heads/{self.name}", env=forge.git_variables())

    def fast_forward(self, commit: str) -> None:
        self.repo.run("merge", "--quiet", "--ff-only", commit)

    def _checked_out(self) -> str | None:
        ref = self.repo.ask("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")
