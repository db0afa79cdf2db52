"""A shallow clone can lack some of the commits that are leaving, and a check of the history cannot pass on those."""

from gate.core.change import Change
from gate.core.findings import Finding
from gate.system.git import Repository


def unseen_history(repo: Repository, change: Change) -> list[Finding]:
    """An obstacle if the change's history is cut off before it reaches the base."""
    boundary_file = repo.common_dir / "shallow"
    if not change.commits or not boundary_file.exists():
        return []
    for commit in set(boundary_file.read_text().split()).intersection(change.commits):
        if not all(_is_published(repo, change, parent) for parent in _real_parents(repo, commit)):
            message = f"This shallow clone lacks the commits before {commit[:7]}, which are part of the change."
            return [Finding.of("not-scanned", message, "Run `git fetch --unshallow` (in CI: `fetch-depth: 0`).")]
    return []


def _real_parents(repo: Repository, commit: str) -> list[str]:
    """Git hides the parents of a commit at the boundary, but the object itself still names them."""
    header = repo.text("cat-file", "commit", commit).partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def _is_published(repo: Repository, change: Change, commit: str) -> bool:
    if commit in change.commits:
        return True  # It is reached by another way, and so is checked itself.
    if repo.resolve(commit) is None:
        return False
    tips = filter(None, (change.base, change.extends))
    return any(repo.ask("merge-base", "--is-ancestor", commit, tip) is not None for tip in tips)
