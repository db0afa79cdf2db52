"""Passed runs go by age and size, unless labelled. Every other run stays."""

import time
from contextlib import suppress
from pathlib import Path

from gate.core.policy import ArchivePolicy
from gate.results.archive.cache import is_void
from gate.system.files import remove_tree

_HOUR = 3600
_DAY = 24 * _HOUR


def prune_when_due(state_dir: Path, policy: ArchivePolicy, current_run: str) -> None:
    marker = state_dir / "pruned"
    with suppress(OSError):
        if not marker.exists():
            marker.touch()
        elif _age(marker) > _HOUR:
            marker.touch()
            prune(state_dir, policy, current_run)


def prune(state_dir: Path, policy: ArchivePolicy, current_run: str = "", *, dry_run: bool = False) -> list[str]:
    from gate.results.archive.index import Filter
    from gate.results.archive.store import Archive

    archive, room, due = Archive(state_dir), policy.keep_mb * 1e6, []
    for summary in archive.unlabelled(Filter("passed")):
        folder = archive.runs_dir / summary["id"]
        room -= sum(file.stat().st_size for file in folder.iterdir())
        if folder.name != current_run and (room < 0 or _age(folder) > policy.keep_days * _DAY):
            due.append(folder.name)
    if not dry_run:
        remove_runs(state_dir, due)
        _tidy(state_dir, policy)
    return due


def remove_runs(state_dir: Path, ids: list[str]) -> None:
    for run_id in ids:
        (state_dir / "drafts").mkdir(exist_ok=True)
        # Moved first, so that a kill leaves no half of a run.
        remove_tree((state_dir / "runs" / run_id).rename(state_dir / "drafts" / run_id))


def _tidy(state_dir: Path, policy: ArchivePolicy) -> None:
    for loop in state_dir.glob("loops/*"):
        if _age(loop) > policy.keep_days * _DAY:
            remove_tree(loop)
    for draft in state_dir.glob("drafts/*"):
        if _age(draft) > _DAY:
            remove_tree(draft)
    for entry in state_dir.glob("cache/*"):
        if _age(entry) > policy.keep_days * _DAY or is_void(entry):
            entry.unlink()


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
