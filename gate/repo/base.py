"""Which commit a change is measured against, and whose policy governs it."""

from gate.core.errors import CannotVerify
from gate.forges import ci
from gate.system.git import Repository

USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_FETCH = "Fetch it (in CI: `fetch-depth: 0`), or name another with --base."


def find_base(repo: Repository, named: str | None) -> str | None:
    """The contract's order. None only before the first commit of a repository with no remote."""
    if named is not None:
        base = repo.resolve(named)
        if base is None and not (named == "HEAD" and repo.resolve("HEAD") is None):
            raise CannotVerify(f"The base `{named}` is not a commit in this clone.", _FETCH, "no-base")
        return base
    if candidates := ci.event_bases():
        for candidate in candidates:
            if base := repo.resolve(candidate):
                return base
        raise CannotVerify(f"The CI event's base, {candidates[0]}, is not in this clone.", _FETCH, "no-base")
    if not (names := repo.remotes()):
        return repo.resolve("HEAD")
    if default := default_branch(repo, names):
        return default[1]
    raise CannotVerify(
        f"Cannot tell the default branch of the remote `{names[0]}`.",
        f"Run `git fetch {names[0]}` and `git remote set-head {names[0]} --auto`, or pass --base. "
        "If the remote is still empty, use `--base HEAD`.",
        "no-base",
    )


def default_branch(repo: Repository, remote_names: list[str]) -> tuple[str, str] | None:
    """The name and tip of the first of these remotes' default branches that is known, by remote-tracking refs."""
    for remote in remote_names:
        prefix = f"refs/remotes/{remote}/"
        refs = [prefix + name for name in ("HEAD", *USUAL_DEFAULTS)]
        listing = repo.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *refs)
        found = {ref: (target or ref, tip) for ref, tip, target in (row.split(" ") for row in listing.splitlines())}
        for ref in refs:
            if ref in found:
                return found[ref][0].removeprefix(prefix), found[ref][1]
    return None
