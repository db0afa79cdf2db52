"""Which part of a session a score is about.

A session may hold many unrelated jobs, and its length says nothing about the last. So segments are grouped into pieces
of work: a new one starts where a fresh request leads to an edit. A retry, a nudge or a question continues the old one.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gate.core.regex import regex
from gate.core.trajectory import Loss, Segment, Step, Trajectory
from gate.critic.scoring.shell import effects

_NUDGE = regex(
    r"\W*(?:please |ok,? |yes,? )?(?:continue|go on|go ahead|keep going|carry on|proceed|try again|retry)\b"
    r"|The task appears incomplete|Parameter '",
    re.IGNORECASE,
)


class Piece(NamedTuple):
    trajectory: Trajectory
    """From the start of the piece of work to the end of `segment`."""
    segment: Segment
    reply: Step | None
    """What the user said next."""


def pieces(trajectory: Trajectory, most: int | None = None) -> Iterator[Piece]:
    """One for each segment in which the agent did anything, or for the last `most` of those."""
    for start, end, segment in deque(_spans(trajectory), most):
        reply = next(iter(trajectory.steps[end : end + 1]), None)
        yield Piece(replace(trajectory, steps=trajectory.steps[start:end]), segment, reply)


def last_piece(trajectory: Trajectory) -> Piece:
    return next(pieces(trajectory, 1))


def losses_in_last_piece(trajectory: Trajectory) -> list[Loss]:
    """Damage to an earlier job of the session cannot have changed the score."""
    steps = last_piece(trajectory).trajectory.steps
    is_only_piece = steps[0] is trajectory.steps[0]
    return [loss for loss in trajectory.losses if is_only_piece or loss.after_step >= steps[0].number]


def is_nudge(request: str) -> bool:
    return bool(_NUDGE.match(request))


def _spans(trajectory: Trajectory) -> Iterator[tuple[int, int, Segment]]:
    start = end = 0
    asked: set[str] = set()
    segments = trajectory.segments
    for segment in segments:
        opening = segment.steps[0].text
        if asked and opening not in asked and not is_nudge(opening) and any(map(_edits, segment.steps)):
            start, asked = end, set()
        asked.add(opening)
        end += len(segment.steps)
        if segment.steps[-1].kind != "request" or len(segments) == 1:
            yield start, end, segment


def _edits(step: Step) -> bool:
    return step.kind == "edit" or (step.kind == "command" and any(part.act == "edit" for part in effects(step.text)))
