"""The transcript's steps, and the critic that the policy chooses for them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.trajectory import Trajectory
from gate.core.transcript import Transcript
from gate.critic.scoring.assessment import Assessor
from gate.critic.scoring.backends import Scorer
from gate.critic.scoring.model_files import clone_model, parse_model
from gate.critic.transcripts import read_trajectory
from gate.system.environment import in_ci


class Reading(NamedTuple):
    trajectory: Trajectory
    """As the scorer takes it."""
    redacted: Trajectory
    """The same steps without their secrets. Only these may be quoted."""
    scorer: Scorer
    model: Callable[[], object]
    """The embedded model, which is loaded only if it is asked for."""
    written: float
    """When the agent last wrote to the transcript."""


def read(context: RunContext, transcript: Transcript) -> Reading:
    model = cache(lambda: _model(context))
    scorer = Scorer(context.policy.critic, model, lambda text: context.redactor.text(text))
    trajectory = scorer.read(transcript.path, transcript.session)
    redacted = read_trajectory(transcript.path, transcript.session, context.redactor.text)
    return Reading(trajectory, redacted, scorer, model, _last_write(transcript.path))


def _last_write(path: Path) -> float:
    """A folder's events and a database's log count too."""
    files = (path, path / "events", Path(f"{path}-wal"))
    return max(file.stat().st_mtime for file in files if file.exists())


def _model(context: RunContext) -> Assessor:
    path = context.policy.critic.weights
    if path is None:
        return clone_model(None if in_ci() else context.repo.state_dir)
    # From the base, like the policy: a change must not bring the model that judges it.
    content = context.repo.read_file(context.change.base, path)
    if content is None:
        raise CannotVerify(f"The base has no {path}, which `critic.weights` names.", "Merge the model first.")
    return parse_model(content, path)
