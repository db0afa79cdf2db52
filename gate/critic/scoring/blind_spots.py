"""How much of a transcript the readers could not make out.

These shares describe an agent's harness, and say nothing of its success. So a score can be shrunk by them without
putting one agent's runs out of order.
"""

from collections.abc import Callable
from typing import NamedTuple

from gate.critic.scoring.trace import Trace

# Added to each count, so that one odd call in a short run is not most of it.
_SPARE_CALLS = 3


class BlindSpot(NamedTuple):
    share: Callable[[Trace], float]
    description: str


def _unknown_calls(trace: Trace) -> float:
    """Neither a command, nor an edit, nor a look at a path. The agent's shell or editor may be among them."""
    unknown = sum(step.kind == "tool" and not step.target for step in trace.actions)
    return unknown / (len(trace.actions) + _SPARE_CALLS)


def _unknown_endings(trace: Trace) -> float:
    commands = [step for step in trace.actions if step.kind == "command"]
    return sum(step.failed is None for step in commands) / (len(commands) + _SPARE_CALLS)


BLIND_SPOTS = {
    "calls": BlindSpot(_unknown_calls, "how many of its calls are to unknown tools"),
    "endings": BlindSpot(_unknown_endings, "how many of its commands have no exit status"),
}
