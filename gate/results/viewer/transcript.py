"""A run's transcript as steps, in pages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.trajectory import Step
from gate.critic.transcripts import read_trajectory
from gate.critic.transcripts.builder import OUTPUT_CHARACTERS
from gate.results.archive.store import transcript_in
from gate.results.viewer.paging import in_pages

_STEPS_PER_PAGE = 200


class Transcript:
    def __init__(self, folder: Path) -> None:
        self.steps: Sequence[Step] = ()
        self.problem = ""
        try:
            self.steps = _read_steps(folder)
        except CannotVerify as error:
            self.problem = error.cause.replace(f"{folder}/", "")
        self.pages = in_pages(self.steps, _STEPS_PER_PAGE, _size)

    def page(self, number: int) -> list[dict[str, Any]]:
        steps = self.pages[number - 1]
        return [asdict(step) | {"is_shortened": len(step.output or "") == OUTPUT_CHARACTERS} for step in steps]

    def outline(self) -> dict[str, Any]:
        """With the number of each page's last step, by which a step's page is found."""
        last_steps = [page[-1].number for page in self.pages if page]
        missing = last_steps[-1] - len(self.steps) if last_steps else 0
        return {"last_steps": last_steps, "missing": missing, "problem": self.problem}


def _read_steps(folder: Path) -> Sequence[Step]:
    file = transcript_in(folder)
    if file is None:
        return ()
    steps = read_trajectory(file, keeps_every_step=True).steps
    if steps[-1].number == len(steps):
        return steps

    # The critic leaves out the middle of a very long session, but the copy of the transcript may have it.
    for copy in folder.glob("trajectory.*"):
        with suppress(CannotVerify):
            every_step = read_trajectory(copy, keeps_every_step=True).steps
            if len(every_step) == steps[-1].number:
                return every_step
    return steps


def _size(step: Step) -> int:
    return sum(map(len, (step.text, step.output or "", step.removed, step.added, step.thought)))
