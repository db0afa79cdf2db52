"""Where a branch is pushed: to the repository that gets its pull request, or to a fork of that."""

from typing import NamedTuple

from gate.forges.protocol import Forge
from gate.forges.servers import read_remote
from gate.system.git import Repository


class Destination(NamedTuple):
    remote: str
    """A remote's name, or an address."""
    forge: Forge
    is_fork: bool


def destination_of(repo: Repository, forge: Forge, branch: str) -> Destination:
    remotes = repo.remotes()
    usual = remotes[0] if remotes else forge.clone_url()
    remote = _chosen_remote(repo, branch) or usual
    theirs = read_remote(repo.text("remote", "get-url", "--push", "--", remote)) if remote in remotes else None
    ours = read_remote(forge.clone_url())
    # The token goes to a fork too, so it must be on the same server.
    if not (theirs and ours and theirs.host == ours.host):
        return Destination(usual, forge, is_fork=False)
    if theirs.name.lower() == forge.location.repository.lower():
        return Destination(remote, forge, is_fork=False)
    return Destination(remote, forge.other(theirs.name), is_fork=True)


def _chosen_remote(repo: Repository, branch: str) -> str | None:
    """In git's order. A branch that tracks the target says nothing about where it is pushed."""
    chosen = repo.ask("config", f"branch.{branch}.pushRemote") or repo.ask("config", "remote.pushDefault")
    if not chosen and repo.ask("config", f"branch.{branch}.merge") == f"refs/heads/{branch}":
        return repo.ask("config", f"branch.{branch}.remote")
    return chosen
