"""Where a score stands among an agent's earlier ones. A score means little on an agent that the critic has not seen."""

from collections.abc import Callable
from pathlib import Path

from gate.core.digest import digest
from gate.core.findings import Scored, Standing
from gate.core.policy import CriticPolicy
from gate.core.run import Origin
from gate.core.trajectory import Score, Trajectory
from gate.core.transcript import Transcript
from gate.results.archive import index
from gate.results.archive.store import Archive

_FEWEST_SESSIONS = 5
_MOST_SESSIONS = 1000
# To index more than this from nothing takes seconds. Pruning does that within the hour.
_MOST_INDEXED_NOW = 5000
_ID_LENGTH = 16


def identify(
    transcript: Transcript, trajectory: Trajectory, score: Score, policy: CriticPolicy, model: Callable[[], object]
) -> Scored:
    critic = model() if score.backend == "embedded" else (score.backend, policy.model, policy.url)
    # A session keeps its file and its opening as it grows. Some agents write every session to the same file.
    path = str(transcript.path.resolve()).removesuffix(".zst")
    opening = [(step.kind, step.text, step.fingerprint) for step in trajectory.steps[:2]]
    session = digest(path, transcript.session, opening)
    return Scored(digest(critic)[:_ID_LENGTH], trajectory.format, session[:_ID_LENGTH])


def standing(state_dir: Path, score: float, scored: Scored, origin: Origin) -> Standing | None:
    """None with too few earlier sessions. Each of those counts once, with its last score."""
    try:
        archive = Archive(state_dir)
        if not (state_dir / index.FILE_NAME).exists() and len(archive.ids()) > _MOST_INDEXED_NOW:
            return None
        earlier = archive.ask(lambda opened: opened.scores(scored, origin, _MOST_SESSIONS))
    except OSError:  # No verdict rests on a rank.
        return None
    if len(earlier) < _FEWEST_SESSIONS:
        return None
    return Standing(sum(other < score for other in earlier), earlier.count(score), len(earlier))
