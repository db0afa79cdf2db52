"""The tree that a merge would give, made without touching the user's files."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.repo.changes import tree_of
from gate.repo.checkout import checkout_variables
from gate.repo.snapshot import PLAIN_INDEX
from gate.system.git import Repository, split_nul

_WHOLE_TREE = ("-c", "core.bare=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")


class Merge(NamedTuple):
    tree: str | None
    """None where there are conflicts."""
    conflicts: list[str]


def merge(repo: Repository, ancestor: str, ours: str, theirs: str, temp: Path) -> Merge:
    """`merge-tree --write-tree` came only with git 2.38. This follows renames too, and needs no commit."""
    folder = Path(tempfile.mkdtemp(dir=temp))
    (folder / ".git").mkdir()
    env = checkout_variables(repo, folder)
    git = ("-C", str(folder), *PLAIN_INDEX, *_WHOLE_TREE, "-c", "submodule.recurse=false")
    repo.run(*git, "read-tree", ours, env=env)
    # The attributes can name a way to merge a file, and git reads them from the folder.
    attributes = [path for path in repo.entries(ours) if path.rpartition("/")[2] == ".gitattributes"]
    if attributes:
        repo.run(*git, "checkout-index", "--index", "--", *attributes, env=env)
    try:
        repo.run(*git, "merge-recursive", tree_of(repo, ancestor), "--", ours, tree_of(repo, theirs), env=env)
    except CannotVerify:
        unmerged = split_nul(repo.run(*git, "ls-files", "-z", "--unmerged", env=env))
        if not unmerged:
            raise
        return Merge(None, sorted({entry.partition("\t")[2] for entry in unmerged}))
    return Merge(repo.text(*git, "write-tree", env=env), [])
