"""Trees that no commit holds, such as the base's tests with the subject's source."""

import os
from collections.abc import Mapping
from pathlib import Path

from gate.repo.snapshot import PLAIN_INDEX
from gate.system.git import Repository, TreeEntry

Edits = Mapping[str, TreeEntry | bytes | None]
"""By path: an existing entry, new content, or None to remove it."""


def compose(repo: Repository, tree: str, edits: Edits, temp: Path) -> str:
    if not edits:
        return tree
    rows = []
    for path, edit in sorted(edits.items(), key=lambda item: item[1] is not None):
        if isinstance(edit, bytes):
            edit = TreeEntry("100644", repo.text("hash-object", "-w", "--no-filters", "--stdin", stdin=edit))
        mode, oid = edit or ("0", "0" * len(tree))
        rows.append(f"{mode} {oid}\t{path}\0")
    env = {"GIT_INDEX_FILE": str(temp / "composed-index")}
    whole = (*PLAIN_INDEX, "-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
    repo.run(*whole, "read-tree", tree, env=env)
    repo.run(*whole, "update-index", "--replace", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env)
    return repo.text(*whole, "write-tree", env=env)
