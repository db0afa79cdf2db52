"""A worker's disk: a bare clone of each repository, which the jobs fetch into, and a folder for each attempt."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.pull_requests.service.jobs import DAY, Job
from gate.system.files import remove_tree
from gate.system.git import Repository, create_bare


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    (parent := folder / "scratch").mkdir(exist_ok=True)
    for other in parent.iterdir():  # Those of killed workers.
        with suppress(OSError):
            if other.stat().st_mtime < time.time() - DAY:
                remove_tree(other)
    temp = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield temp
    finally:
        remove_tree(temp)


def clone_folder(folder: Path, job: Job, temp: Path) -> Path:
    clone = folder / "repositories" / f"{job.repository}.git"
    if not clone.exists():
        draft = temp / "new.git"
        create_bare(draft, job.head)
        clone.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Another job was first.
            draft.rename(clone)
    return clone


def keep_history(clone: Path, head: str, base: str) -> None:
    """The jobs move no ref, and with none, git would fetch the whole history every time."""
    with suppress(CannotVerify):  # They were never fetched, or another job is at it.
        repo = Repository.bare_at(clone)
        repo.run(
            "update-ref", "--stdin", stdin=f"update refs/seen/head {head}\nupdate refs/seen/base {base}\n".encode()
        )
        repo.run("-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
