"""Runs a scenario on the base and on the head, and writes down every step. Nothing else adds to the evidence."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from gate.core.change import Change
from gate.pull_requests.qa.expectations import Seen, misses, saved_values, with_values
from gate.pull_requests.qa.record import Approach, Claim, Observation, Outcome, Record, Side, Trial
from gate.pull_requests.qa.scenario import Plan, Scenario, Setup, Step
from gate.pull_requests.qa.session import Confinement, SandboxSession, SessionLost
from gate.pull_requests.qa.spoiling import Spoiled, unit_tests
from gate.pull_requests.qa.stage import Stage
from gate.pull_requests.qa.substance import must_stay, why_no_evidence
from gate.pull_requests.qa.wording import shortened
from gate.pull_requests.shared.limits import Limits
from gate.pull_requests.shared.safeguards import Safeguards
from gate.system.git import Repository

MAX_KEPT = 20_000
_PASSES_ANYWAY = "it also passes when the project's code is made unrunnable, so it must expect more of the output"
_NEEDS_TESTS = "it fails when only the unit tests are made unrunnable, so it runs or builds those, which is not QA"
_SECONDS = {"run": 120, "request": 30, "visit": 30, "start": 60, "click": 10, "fill": 10, "press": 10}


class Harness:
    def __init__(
        self,
        repo: Repository,
        change: Change,
        safeguards: Safeguards,
        confinement: Confinement,
        limits: Limits,
        record: Record,
        temp: Path,
        announce: Callable[[str], None],
    ) -> None:
        self.record = record
        self.outlines: dict[int, str] = {}
        """The structure of each page, by step, from which a model can tell what to click."""
        self._repo, self._change, self._confinement, self._limits = repo, change, confinement, limits
        self._policy, self._redact = safeguards.policy.qa, safeguards.redactor.text
        self._temp, self._announce = temp, announce
        self._paths = repo.entries(change.tree)
        self._touched = [file.path for file in change.files]
        self._stages: dict[str, tuple[Approach, Stage, Stage]] = {}

    def set_up(self, setup: Setup) -> Approach:
        """On fresh copies of both sides, once for each distinct setup."""
        if repr(setup) not in self._stages:
            base, head = self._stage("base", setup), self._stage("head", setup)
            if base.is_ready and not head.is_ready:  # A download can fail by chance.
                head = self._stage("head", setup)
            approach = Approach(base.setup_steps, head.setup_steps, base.is_ready, head.is_ready)
            self.record.approaches.append(approach)
            self._stages[repr(setup)] = (approach, base, head)
        return self._stages[repr(setup)][0]

    def compare(self, claim: Claim, plan: Plan) -> Trial:
        trial = Trial(len(self.record.trials) + 1, claim.number, plan)
        self.record.trials.append(trial)
        self.set_up(plan.setup)
        _, base, head = self._stages[repr(plan.setup)]
        self._announce(f"scenario: {plan.scenario.name}")
        trial.base = self._run("base", base, plan)
        trial.head = self._run("head", head, plan)
        outcome = self._outcome(trial, base, head)
        if head.is_ready:
            trial.altered = head.altered(must_stay(plan, self._paths, self._touched))
            if outcome == "regressed":
                trial.retry = self._run("head", head, plan)
                outcome = outcome if self._stops_sooner(trial.retry, trial.base) else "flaky"
        trial.outcome = outcome
        trial.discounted = why_no_evidence(trial, claim, self._paths, self._touched)
        if claim.is_models and outcome in ("holds", "fixed", "head_only") and not trial.discounted:
            trial.discounted = self._failed_control(head, plan)
        return trial

    def _failed_control(self, head: Stage, plan: Plan) -> str | None:
        if self._passes_with_spoiled("software", head, plan):
            return _PASSES_ANYWAY
        may_run_tests = any(step.run for step in plan.scenario.steps) and unit_tests(self._paths)
        return _NEEDS_TESTS if may_run_tests and not self._passes_with_spoiled("tests", head, plan) else None

    def _passes_with_spoiled(self, spoiled: Spoiled, head: Stage, plan: Plan) -> bool:
        """Nothing of these steps is kept."""
        record = self.record
        first, notices = len(record.steps), len(record.notices)
        try:
            return record.first_failure(self._play("head", head, plan, False, spoiled)) is None
        finally:
            for step in record.steps[first:]:
                record.screenshots.pop(step.screenshot or "", None)
                self.outlines.pop(step.id, None)
            del record.steps[first:], record.notices[notices:]

    def explore(self, side: Side, plan: Plan) -> tuple[int, ...]:
        """One side only, and for no claim."""
        self.set_up(plan.setup)
        _, base, head = self._stages[repr(plan.setup)]
        self._announce(f"exploring the {side}")
        return self._run(side, base if side == "base" else head, plan, keep_going=True)

    def _outcome(self, trial: Trial, base: Stage, head: Stage) -> Outcome:
        before, after = self.record.first_failure(trial.base), self.record.first_failure(trial.head)
        if (after and after.obstacle) or not (head.is_ready or before is None):
            return "not_run"
        if before and (before.obstacle or not base.is_ready):
            return "fails" if after else "head_only"
        if after:
            return "regressed" if self._stops_sooner(trial.head, trial.base) else "fails"
        return "fixed" if before else "holds"

    def _stops_sooner(self, head: tuple[int, ...], base: tuple[int, ...]) -> bool:
        """A step that works on the base has regressed, even if a later one never worked."""
        return bool(self.record.first_failure(head)) and (len(head) < len(base) or not self.record.first_failure(base))

    def _stage(self, side: Side, setup: Setup) -> Stage:
        change = self._change
        tree, commit = (change.tree, change.head) if side == "head" else (change.start, self.record.before)
        stage = Stage(self._repo, tree, commit, self._temp, is_watched=side == "head")
        if setup.commands:
            self._announce(f"setting up the {side}")
            steps = tuple(Step(run=command, timeout=self._policy.setup_timeout) for command in setup.commands)
            stage.setup_steps = self._play(side, stage, Plan(setup, Scenario("setup", steps)), keep_going=False)
        stage.is_ready = self.record.first_failure(stage.setup_steps) is None
        if not stage.is_ready:
            stage.remove()
        return stage

    def _run(self, side: Side, stage: Stage, plan: Plan, *, keep_going: bool = False) -> tuple[int, ...]:
        return self._play(side, stage, plan, keep_going) if stage.is_ready else stage.setup_steps

    def _play(
        self, side: Side, stage: Stage, plan: Plan, keep_going: bool, spoiled: Spoiled | None = None
    ) -> tuple[int, ...]:
        first, scenario = len(self.record.steps), plan.scenario
        network = self._has_network(stage)
        self._limits.seconds_left()
        try:
            opened = stage.open(self._confinement, plan.setup.env, network=network, scenario=scenario, spoiled=spoiled)
            with opened as (session, port):
                if stage.is_ready:
                    self.record.scenarios_had_network |= network
                else:
                    self.record.setup_had_network |= network
                for observed in self._steps(side, stage, session, port, scenario):
                    self._limits.seconds_left()  # A step that the run's own limit cut short has not failed.
                    if not observed.is_ok and (observed.obstacle or observed.kind == "start" or not keep_going):
                        break
        except SessionLost as error:
            lost = Seen(obstacle=str(error))
            self._note(side, stage, 0, "start", "open the sandbox", lambda: lost)
        return tuple(step.id for step in self.record.steps[first:])

    def _has_network(self, stage: Stage) -> bool:
        if not self._confinement.can_shut_network or self._policy.network == "always":
            return True
        return self._policy.network == "setup" and not stage.is_ready

    def _steps(
        self, side: Side, stage: Stage, session: SandboxSession, port: int, plan: Scenario
    ) -> Iterator[Observation]:
        left, values = self._limits.seconds_left, {"PORT": str(port)}
        if plan.start:
            order = {"command": plan.start, "ready": plan.ready}
            patience = min(plan.ready_timeout or _SECONDS["start"], left())
            yield self._note(
                side,
                stage,
                port,
                "start",
                plan.start,
                lambda: Seen(**session.order("start", **order, timeout=patience)),
            )
        for written in plan.steps:
            step = with_values(written, values)

            def perform(step: Step = step) -> Seen:
                timeout = min(step.timeout or _SECONDS[step.kind], left())
                seen = session.perform(step, values, timeout, left, outline=self.record.model is not None)
                values.update(saved_values(step, seen))
                log = session.order("server_log").get("output", "") if plan.start else ""
                return replace(seen, server_log=log)

            yield self._note(side, stage, port, step.kind if stage.is_ready else "setup", step, perform)

    def _note(
        self, side: Side, stage: Stage, port: int, kind: str, action: Step | str, perform: Callable[[], Seen]
    ) -> Observation:
        def kept(text: str, limit: int = MAX_KEPT) -> str:
            # Without what differs between the sides by chance.
            text = re.sub(rf"(localhost|127\.0\.0\.1):{port}\b", r"\1", text.replace(f"{stage.project}/", ""))
            return shortened(self._redact(text), limit) if text else ""

        number, started, clock = len(self.record.steps) + 1, time.time(), time.monotonic()
        try:
            seen = perform()
        except SessionLost as error:
            seen = Seen(obstacle=str(error))
        step = action if isinstance(action, Step) else None
        unmet = [] if seen.obstacle else misses(step, seen) if step else [seen.problem] if seen.problem else []
        is_blind = step and step.lacks and seen.was_cut and not unmet
        observed = Observation(
            number,
            side,
            kind,
            kept(step.describe() if step else str(action)),
            started,
            round(time.monotonic() - clock, 4),
            seen.status,
            kept(seen.text),
            kept(seen.headers, 2000),
            tuple(kept(miss, 1000) for miss in unmet),
            "the output is too long to be sure of what it lacks" if is_blind else seen.obstacle and kept(seen.obstacle),
            tuple(kept(error, 500) for error in seen.console_errors),
            kept(seen.server_log, 4000),
        )
        if seen.screenshot and self._redact(seen.whole_text) != seen.whole_text:
            self.record.notices.append(f"The screenshot of step {number} was not kept: the page shows a secret.")
        elif seen.screenshot:
            observed.screenshot = f"step-{number}-{side}.png"
            self.record.screenshots[observed.screenshot] = seen.screenshot
        if seen.outline:
            self.outlines[number] = kept(seen.outline, 4000)
        self.record.steps.append(observed)
        return observed
