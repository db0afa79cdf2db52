"""A pull request as a `Change`. Its diff comes from git, so the API's limits on size do not apply."""

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.forges.protocol import Forge, PullRequest
from gate.repo.changes import commit_change
from gate.system.git import Repository

NEWCOMERS = ("FIRST_TIME_CONTRIBUTOR", "FIRST_TIMER", "NONE")


def fetch(repo: Repository, forge: Forge, *names: str) -> None:
    """Brings the objects of refs or commits, with their history. No ref of the user's moves."""
    whole = ["--unshallow"] if repo.is_shallow() else []
    quiet = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
    # A pack appears whole. Of loose objects, a job beside this one could see a commit that lacks its files yet.
    as_one_pack = ("-c", "fetch.unpackLimit=1")
    repo.run(*as_one_pack, "fetch", *quiet, *whole, "--", forge.clone_url(), *names, env=forge.git_variables())


def remote_tips(repo: Repository, forge: Forge, *branches: str) -> dict[str, str]:
    """Those of the branches that the forge has, each with its commit."""
    refs = {f"refs/heads/{name}": name for name in branches}
    listing = repo.text("ls-remote", "--", forge.clone_url(), *refs, env=forge.git_variables())
    return {refs[ref]: tip for tip, ref in (row.split("\t") for row in listing.splitlines()) if ref in refs}


def fetch_tips(repo: Repository, forge: Forge, *branches: str) -> dict[str, str]:
    """The same, with their objects fetched."""
    tips = remote_tips(repo, forge, *branches)
    if missing := [f"refs/heads/{name}" for name, tip in tips.items() if not repo.resolve(tip)]:
        fetch(repo, forge, *missing)
    return tips


def pull_change(repo: Repository, forge: Forge, pull: PullRequest) -> Change:
    """The pull request's head against its target. Call this outside `scratch_space`, so that the objects stay."""
    base = pull.base
    if pull.is_open:  # GitHub's `base` lags, and with it would the policy, the guidelines and the scenarios.
        base = fetch_tips(repo, forge, pull.base_branch).get(pull.base_branch, base)
    is_shallow = repo.is_shallow()
    if is_shallow or not (repo.resolve(pull.head) and repo.resolve(base)):
        try:
            fetch(repo, forge, forge.pull_ref(pull.number), f"refs/heads/{pull.base_branch}")
        except CannotVerify:
            if is_shallow:
                raise
        # The pull request's ref can lag behind its branch, and a target can be gone.
        if missing := [commit for commit in (pull.head, base) if not repo.resolve(commit)]:
            fetch(repo, forge, *missing)
    return commit_change(repo, pull.head, base)


def why_untrusted(forge: Forge, pull: PullRequest, *, is_vouched_for: bool = False) -> str | None:
    """Why this pull request's code must not be run, or None. A maintainer can vouch for an author, but not a fork."""
    if pull.is_fork:
        return "it comes from a fork"
    if is_vouched_for or forge.may_write(pull.author):
        return None
    if pull.association is None or pull.association in NEWCOMERS:
        return "its author has no write access, and is not a known contributor"
    return None
