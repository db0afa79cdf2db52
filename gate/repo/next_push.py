"""The `Change` that the pre-push hook will see when a branch is pushed, as far as the tracking refs can tell."""

from gate.core.change import Change
from gate.repo.base import default_branch
from gate.repo.changes import commit_change, tree_of
from gate.repo.inherited import without_upstream
from gate.repo.provenance import before_own_work, find_provenance, refs_holding, upstream_refs
from gate.repo.pushes import Destination, RefUpdate, pushed_change
from gate.system.environment import in_ci
from gate.system.git import Repository


def next_push(repo: Repository, ref: str, head: str) -> Change:
    """It asks no remote. A wrong guess costs only time, since the hook then finds no pass of its own change."""
    remotes = repo.remotes()
    if not remotes:
        return commit_change(repo, head, head)
    remote = _push_remote(repo, ref, remotes)
    branches = _tracked_branches(repo, remote)
    default = default_branch(repo, sorted(remotes, key=lambda name: name != remote))
    default_ref, default_tip = (f"refs/heads/{default[0]}", default[1]) if default else (None, None)
    destination = Destination(default_ref, default_tip, tuple(branches.values()))
    change = pushed_change(repo, RefUpdate(ref, branches.get(ref), head), destination)

    others = [each for each in refs_holding(repo, change.commits) if each.remote != remote]
    upstream = [each.tip for each in upstream_refs(repo, others, to_default=ref == default_ref)]
    return without_upstream(repo, change, before_own_work(repo, upstream))


def without_pushed(repo: Repository, change: Change, name: str) -> Change:
    """As `without_inherited`, and also without the commits that the branch `name` itself has already pushed.

    Tests are then compared with the same commit as in the hook, which can reuse that comparison.
    """
    provenance = find_provenance(repo, change, name)
    remotes = repo.remotes()
    ref = repo.ask("rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", name)
    if remotes and ref and ref.startswith("refs/heads/") and not in_ci():
        tip = _tracked_branches(repo, _push_remote(repo, ref, remotes)).get(ref)
        if tip and tree_of(repo, tip) != change.tree:  # With nothing left to push, the whole branch is judged.
            provenance = provenance._replace(parent_branches=[*provenance.parent_branches, tip])
    return provenance.excuse(repo, change)


def _push_remote(repo: Repository, ref: str, remotes: list[str]) -> str:
    configured = repo.text("for-each-ref", "--format=%(push:remotename)", ref)
    return configured if configured in remotes else remotes[0]


def _tracked_branches(repo: Repository, remote: str) -> dict[str, str]:
    """Each one's tip, by its name on the remote."""
    prefix = f"refs/remotes/{remote}/"
    rows = repo.text("for-each-ref", "--format=%(refname) %(objectname)", prefix)
    return {
        f"refs/heads/{name.removeprefix(prefix)}": tip for name, tip in (row.split(" ") for row in rows.splitlines())
    }
