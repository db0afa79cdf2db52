"""The tree of the working copy or the index, made without touching the user's index, files or objects."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from gate.system import reaper
from gate.system.files import remove_tree
from gate.system.git import Repository, split_nul
from gate.system.watchdog import Watchdog

PLAIN_INDEX = tuple(
    word
    for setting in (
        "core.fsmonitor=false",
        "core.untrackedCache=false",
        "core.splitIndex=false",
        "core.ignoreStat=false",
        "core.trustctime=true",
        "core.safecrlf=false",
        "core.hooksPath=/dev/null",
    )
    for word in ("-c", setting)
)
"""Options that make git look at the files themselves, and write nothing beside the index that it is given."""
# The objects last only as long as the run. One uncompressed pack is far quicker to write and read than a file each.
_UNCOMPRESSED = ("-c", "core.compression=0", "-c", "core.fsync=none")
_IN_ONE_PACK = ("-c", "core.bigFileThreshold=1")
_MANY_BYTES = 256 << 10
_MANY_FILES = 500


@contextmanager
def scratch_space(repo: Repository) -> Iterator[Path]:
    """A temporary folder. New objects go there too, so no copy of an uncommitted secret stays in the repository."""
    temp, env = Path(tempfile.mkdtemp(prefix="verify-gate-")).resolve(), repo.env
    with Watchdog(reaper.command(os.urandom(8).hex(), temp)):
        try:
            borrow_objects(temp / "objects", env.get("GIT_OBJECT_DIRECTORY") or repo.common_dir / "objects")
            repo.env = env | {"GIT_OBJECT_DIRECTORY": str(temp / "objects")}
            yield temp
        finally:
            repo.env = env
            remove_tree(temp)


def borrow_objects(objects: Path, lender: Path | str) -> None:
    (objects / "info").mkdir(parents=True, exist_ok=True)
    with (objects / "info/alternates").open("ab") as file:
        file.write(os.fsencode(lender) + b"\n")


def index_tree(repo: Repository, temp: Path) -> str:
    return repo.text(*PLAIN_INDEX, "write-tree", env=_index_copy(repo, temp))


def working_tree(repo: Repository, temp: Path, *, reveal_hidden_edits: bool = False) -> str:
    """What `git add -A` would commit; or, with `reveal_hidden_edits`, what is really on disk.

    The repository's new objects must go to a scratch folder, as in `scratch_space`.
    """
    env = _index_copy(repo, temp)
    if reveal_hidden_edits:
        _clear_flags(repo, env)
    sparse = ["--sparse"] if reveal_hidden_edits else []
    _add_all(repo, env, sparse)
    return repo.text(*PLAIN_INDEX, "write-tree", env=env)


def _add_all(repo: Repository, env: dict[str, str], options: list[str]) -> None:
    add = (*PLAIN_INDEX, *_UNCOMPRESSED, "add", "--all", *options)
    objects = Path(repo.env["GIT_OBJECT_DIRECTORY"])

    @cache
    def untracked() -> list[bytes]:
        return repo.run(*PLAIN_INDEX, "ls-files", "-z", "--others", "--exclude-standard", env=env).split(b"\0")[:-1]

    def are_many_new() -> bool:
        # Most snapshots have little to store, and do not pay for a second look at the folders.
        return _bytes_being_packed(objects) >= _MANY_BYTES and len(untracked()) >= _MANY_FILES

    if repo.run_unless(*_IN_ONE_PACK, *add, env=env, has_better_way=are_many_new):
        return
    from gate.repo.packing import LARGEST_FILE, pack_files

    Path(env["GIT_INDEX_FILE"] + ".lock").unlink(missing_ok=True)
    algorithm = repo.text("rev-parse", "--show-object-format")
    pack_files(repo.root, untracked(), objects, algorithm)
    # Git writes a file above this size into a pack before it looks whether it already has it.
    repo.run("-c", f"core.bigFileThreshold={LARGEST_FILE}", *add, env=env)


def _bytes_being_packed(objects: Path) -> int:
    try:
        return sum(file.stat().st_size for file in objects.glob("pack/tmp_pack_*"))
    except FileNotFoundError:  # Git has just finished.
        return 0


def _index_copy(repo: Repository, temp: Path) -> dict[str, str]:
    original, copy = repo.git_path("index"), temp / "index"
    copy.unlink(missing_ok=True)
    if original.exists():
        shutil.copy2(original, copy)  # Git needs the index's own time to notice edits made in the same instant.
    return {"GIT_INDEX_FILE": str(copy)}


def _clear_flags(repo: Repository, env: dict[str, str]) -> None:
    flagged = [entry[2:] for entry in split_nul(repo.run("ls-files", "-z", "-v", env=env)) if entry[0] in "hsS"]
    if flagged:
        paths = os.fsencode("\0".join(flagged) + "\0")
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            repo.run(*PLAIN_INDEX, "update-index", option, "-z", "--stdin", stdin=paths, env=env)
