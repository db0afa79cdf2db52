"""A stored run, judged again under today's gate."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.run import Run
from gate.core.transcript import Transcript
from gate.engine.verify import Options, Replaying, unverifiable, verify
from gate.repo.policy.files import read_from_disk
from gate.repo.snapshot import scratch_space
from gate.results.archive.manifest import damage_in
from gate.results.archive.rebuilding import rebuild
from gate.results.archive.store import Archive, transcript_in
from gate.system.files import remove_tree
from gate.system.git import Repository

_KEEP_SECONDS = 86400
_OTHER_CAUSES = ("change", "evidence", "interrupt")


def replay(repo: Repository, archive: Archive, run: Run, options: Options) -> Run:
    """Its evidence is kept apart for a day, so that it counts in no statistic."""
    folder, state_dir = archive.runs_dir / run.id, repo.state_dir / "replays"
    with suppress(OSError):
        for old in (state_dir / "runs").iterdir():
            if time.time() - old.stat().st_mtime > _KEEP_SECONDS:
                remove_tree(old)
    with scratch_space(repo) as temp:
        try:
            if damage := damage_in(folder):
                raise CannotVerify(f"Run {run.id} is damaged: {damage[0]}.", "Import it again, or pick another.")
            rebuilt = rebuild(repo, run, folder, temp)
        except CannotVerify as error:
            return replace(unverifiable(error), replay_of=run.id)

        secrets = (finding for finding in run.findings if finding.rule == "secret")
        lost = tuple(f for f in secrets if rebuilt.altered and f.path not in rebuilt.lifelike)
        options = _as_before(options, run, folder)
        options = replace(options, config=_set_apart(options.config, temp), use_cache=False)
        return verify(
            repo,
            lambda _: rebuilt.change,
            replace(options, replaying=Replaying(run.id, rebuilt.altered, lost), evidence_in=state_dir),
        )


def _as_before(options: Options, run: Run, folder: Path) -> Options:
    left_out = [check.name for check in run.checks if check.summary == "not selected" and not check.ran]
    if not (options.only or options.skip) and left_out:
        ran = (check.name for check in run.checks if check.name not in (*left_out, *_OTHER_CAUSES))
        options = replace(options, only=tuple(ran))
    was_found = bool(run.origin.series) or any(", found at " in check.summary for check in run.checks)
    file = transcript_in(folder)
    trajectory = file and Transcript(file, was_found=was_found)
    return replace(options, profile=options.profile or run.profile, origin=run.origin, trajectory=trajectory)


def _set_apart(config: Path | None, temp: Path) -> Path | None:
    """Of a tracked file the gate would read the base's version, and here the one on disk is meant."""
    if config is None:
        return None
    (temp / "policy").mkdir()
    copy = temp / "policy" / config.name
    copy.write_bytes(read_from_disk(config, str(config)).content or b"")
    return copy
