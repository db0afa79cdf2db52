"""The rank of a transcript's score among the runs in this repository's archive."""

from functools import cache
from pathlib import Path

from gate.cli.critic.options import CriticSettings
from gate.core.errors import GateError
from gate.core.findings import Standing
from gate.core.run import Origin
from gate.core.trajectory import Score, Trajectory
from gate.core.transcript import Transcript
from gate.system.git import Repository


def rank_in_archive(
    settings: CriticSettings, transcript: Transcript, trajectory: Trajectory, score: Score
) -> Standing | None:
    state_dir = _state_dir(Path.cwd())
    if state_dir is None or not (state_dir / "runs").is_dir():
        return None
    from gate.results.archive.standing import identify, standing

    scored = identify(transcript, trajectory, score, settings.policy, settings.model)
    return standing(state_dir, score.value, scored, Origin())


@cache
def _state_dir(folder: Path) -> Path | None:
    try:
        return Repository.find(folder).state_dir
    except GateError:  # Scoring needs no repository, nor even git.
        return None
