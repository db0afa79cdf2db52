"""A piece of work, examined once for all the signals and features."""

from functools import cached_property

from gate.core.trajectory import Step, Trajectory
from gate.critic.scoring.activity import WorkEvent, events, role_of
from gate.critic.scoring.claims import Claim, claim_in
from gate.critic.scoring.patch import FilePatch, patches
from gate.critic.scoring.shell import Act, Effect, effects


class Trace:
    def __init__(self, trajectory: Trajectory) -> None:
        self.steps = trajectory.steps
        self.shows_passing_runs = trajectory.shows_passing_runs
        self.is_live = trajectory.is_live
        self.by_number = {step.number: step for step in self.steps}
        self.actions = [step for step in self.steps if step.is_action]
        self.spoken = [step for step in self.steps if step.kind in ("message", "finish") and step.text]
        self.requests = [step for step in self.steps if step.kind == "request"]
        parsed = [(step, _effects_of(step)) for step in self.actions]
        self.effects: list[tuple[Step, Effect]] = [(step, effect) for step, parts in parsed for effect in parts]
        self.events = events(parsed)
        self.edits = self._events_that("edit")
        self.runs = self._events_that("run", "test")
        self.tests = self._events_that("test")
        self.last_edit = _last(self.edits)
        self.last_test = _last(self.tests)
        self.last_run = _last(self.runs)

    def _events_that(self, *acts: str) -> list[WorkEvent]:
        return [event for event in self.events if event.act in acts]

    @cached_property
    def source_edits(self) -> list[WorkEvent]:
        """Where only tests or scratch files were edited, those are the work."""
        return [event for event in self.edits if role_of(event.path) == "source"] or self.edits

    @cached_property
    def patch(self) -> list[FilePatch]:
        by_shell = {edit.step: edit.path for edit in self.edits if self.by_number[edit.step].kind == "command"}
        return patches(self.steps, by_shell)

    @cached_property
    def closing_claim(self) -> tuple[int, Claim]:
        """The last thing that the agent said about its work, once it had stopped editing and running."""
        claims = self.claims_after(self.events[-1].step if self.events else 0)
        return next((claim for claim in reversed(claims) if claim[1] != "nothing"), (0, "nothing"))

    def claims_after(self, number: int) -> list[tuple[int, Claim]]:
        return [(step.number, claim_in(step.text)) for step in self.spoken[-8:] if step.number > number]

    def after(self, event: WorkEvent) -> list[WorkEvent]:
        # By identity: one command can hold two equal events.
        position = next(position for position, other in enumerate(self.events) if other is event)
        return self.events[position + 1 :]

    def steps_that(self, act: Act) -> list[int]:
        return sorted({step.number for step, effect in self.effects if effect.act == act})


def _effects_of(step: Step) -> list[Effect]:
    return effects(step.text) if step.kind == "command" else []


def _last(events: list[WorkEvent]) -> WorkEvent | None:
    return events[-1] if events else None
