"""Where an agent's transcript is. What it holds is a `Trajectory`."""

from pathlib import Path
from typing import NamedTuple

AUTO = Path("auto")
"""Stands for `--trajectory auto`. A path that the user names is made absolute, and so never equals this."""


class Transcript(NamedTuple):
    path: Path
    session: str | None = None
    """Which one, where the path holds many."""
    was_found: bool = False
    """The gate chose it, and may have chosen wrongly."""

    def __str__(self) -> str:
        return f"{self.path}, session {self.session}" if self.session else str(self.path)
