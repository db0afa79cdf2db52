"""A run's transcript as steps, in pages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.trajectory import Step
from gate.critic.transcripts import read_trajectory
from gate.critic.transcripts.builder import OUTPUT_CHARACTERS, TEXT_CHARACTERS
from gate.results.archive.store import transcript_in
from gate.results.viewer.paging import in_pages
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values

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
        return [asdict(step) | {"is_shortened": _is_shortened(step)} for step in steps]

    def outline(self) -> dict[str, Any]:
        """With the number of each page's last step, by which a step's page is found."""
        last_steps = [page[-1].number for page in self.pages if page]
        missing = last_steps[-1] - len(self.steps) if last_steps else 0
        return {"last_steps": last_steps, "missing": missing, "problem": self.problem}


def _read_steps(folder: Path) -> Sequence[Step]:
    file = transcript_in(folder)
    if file is None:
        return ()
    steps = read_trajectory(file, cuts_nothing=True).steps
    if steps[-1].number == len(steps) and not any(map(_is_shortened, steps)):
        return steps

    # The critic leaves out the middle of a long text or session, but the copy of the transcript may have it.
    for copy in folder.glob("trajectory.*"):
        with suppress(CannotVerify):
            whole = read_trajectory(copy, redact=Redactor(secret_values({})).text, cuts_nothing=True).steps
            if len(whole) == steps[-1].number:
                return whole
    return steps


def _is_shortened(step: Step) -> bool:
    """A text that was shortened has exactly the length of its limit."""
    return len(step.output or "") == OUTPUT_CHARACTERS or TEXT_CHARACTERS in map(len, _texts(step))


def _size(step: Step) -> int:
    return sum(map(len, _texts(step)))


def _texts(step: Step) -> tuple[str, ...]:
    return step.text, step.output or "", step.removed, step.added, step.thought
