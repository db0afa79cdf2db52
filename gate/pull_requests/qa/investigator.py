"""The model's tools. It chooses what to try; the harness does it, and decides what came of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any

from gate.core.errors import UsageError
from gate.pull_requests.qa import tool_schemas
from gate.pull_requests.qa.harness import Harness
from gate.pull_requests.qa.record import Claim, Issue, Side, Trial
from gate.pull_requests.qa.scenario import Plan, Setup
from gate.pull_requests.qa.scenario_files import read_scenario, read_setup
from gate.pull_requests.qa.tool_schemas import Fault, Finish, ListClaims
from gate.pull_requests.qa.verdict import is_overstated, weigh
from gate.pull_requests.qa.wording import OUTCOMES, transcript
from gate.pull_requests.shared.agent import Refused, Tool, as_data, number_parameter, text_parameter

_APPROACHES = 3
_MAX_CLAIMS = 40
_ROOM = 20_000


class Investigator:
    def __init__(self, harness: Harness) -> None:
        self._harness, self._record = harness, harness.record
        self._setup: Setup | None = None
        self._failed_setups: list[Setup] = []
        self._was_challenged = False

    def tools(self) -> list[Tool]:
        scenario, server = tool_schemas.SCENARIO, ("start", "port", "ready")
        side = {"side": text_parameter("Default: head.", "head", "base")}
        named = {"claim": number_parameter("The claim that it tests."), "name": text_parameter("What it shows.")}
        withdrawal = {"scenario": number_parameter("Its number."), "reason": text_parameter("The report shows this.")}
        tools: list[tuple[Callable[..., str], str, dict[str, Any], tuple[str, ...]]] = [
            (self.list_claims, "Say what is to be checked.", tool_schemas.CLAIMS, ()),
            (self.set_up, "Install and build, on fresh copies of both sides.", tool_schemas.SETUP, ("env",)),
            (self.explore, "Try steps on one side. They verify no claim.", scenario | side, (*server, "side")),
            (self.run_scenario, "Test a claim, on the base and the head.", named | scenario, server),
            (self.withdraw_scenario, "Take back a scenario of yours that was mistaken.", withdrawal, ()),
            (self.finish, "End the work.", tool_schemas.FINISH, ("issues",)),
        ]
        return [
            Tool(run.__name__, purpose, parameters, _refusing(run), optional, is_final=run == self.finish)
            for run, purpose, parameters, optional in tools
        ]

    def list_claims(self, **arguments: object) -> str:
        new = ListClaims.read(arguments).claims
        if not new or not all(claim.text.strip() for claim in new) or len(self._own()) + len(new) > _MAX_CLAIMS:
            raise Refused(f"List from 1 to {_MAX_CLAIMS} claims in all, each with a text.")
        added = [self._record.add_claim(" ".join(claim.text.split()), claim.kind) for claim in new]
        return "\n".join(f"Claim {claim.number}: {claim.text}" for claim in added)

    def set_up(self, **arguments: object) -> str:
        setup = read_setup(arguments)
        if setup in self._failed_setups:
            raise Refused("Exactly this has failed already. Try a different approach.")
        approach = self._harness.set_up(setup)
        if not approach.works_on_head:
            self._failed_setups.append(setup)
            elsewhere = "works on the base" if approach.works_on_base else "fails on the base too"
            return f"It failed on the head, and {elsewhere}. Try a different approach.\n{self._shown(approach.head)}"
        self._setup = setup
        if approach.works_on_base:
            return f"Both sides are set up.\n{self._shown(approach.head)}"
        return f"The head is set up, but the base is not. Prefer a way that suits both.\n{self._shown(approach.base)}"

    def explore(self, side: Side = "head", **arguments: object) -> str:
        return self._shown(self._harness.explore(side, self._plan({"name": "exploring", **arguments})))

    def run_scenario(self, claim: int, **arguments: object) -> str:
        trial = self._harness.compare(self._claim(claim), self._plan(arguments))
        weigh(tested := self._claim(claim), self._record)
        state = f"Claim {claim} is {tested.status.replace('_', ' ')}: {tested.reason}."
        return f"Scenario {trial.number} {OUTCOMES[trial.outcome]}. {state}\n{self._shown(trial.base + trial.head)}"

    def withdraw_scenario(self, scenario: int, reason: str) -> str:
        own: list[Trial] = [trial for claim in self._own() for trial in self._record.trials_of(claim)]
        trial = next((trial for trial in own if trial.number == scenario), None)
        if trial is None or not reason.strip():
            raise Refused("Name a scenario of your own, and give a reason.")
        trial.withdrawn = reason.strip()
        return "Withdrawn. The report still shows it, with your reason."

    def finish(self, **arguments: object) -> str:
        report = Finish.read(arguments)
        results, faults = report.claims, report.issues
        stated = {self._claim(result.claim).number: result for result in results if not self._is_declared(result.claim)}
        for claim in self._own():
            result = stated.get(claim.number)
            claim.said, claim.cited, claim.note = (
                (result.result, result.steps, result.note) if result else (None, (), "")
            )
            weigh(claim, self._record)
        # Once, so that an honest slip can be corrected. After that the report says what did not add up.
        if not self._was_challenged and (doubts := list(self._doubts(faults))):
            self._was_challenged = True
            for claim in self._own():
                claim.said = None
            raise Refused("\n".join([*doubts, "Put that right, or call `finish` again with what is true."]))
        self._record.summary = report.summary
        for fault in faults:
            if steps := self._recorded(fault.steps):
                self._record.issues.append(Issue(fault.severity, fault.text, steps, is_models=True))
            else:
                self._record.unverified.append(f"The model says, citing no recorded step: {fault.text}")
        return "Done."

    def _doubts(self, faults: Sequence[Fault]) -> Iterator[str]:
        if not self._own():
            yield "You listed no claim."
        if self._setup is None and len(self._failed_setups) < _APPROACHES:
            yield f"Nothing is set up. Try {_APPROACHES} different approaches before you give up."
        for claim in self._own():
            if is_overstated(claim) or (claim.said in ("fails", None) and claim.status == "not_verified"):
                yield f"The record does not bear out what you say of claim {claim.number}: {claim.reason}."
        has_failure = any(claim.status == "failed" for claim in self._own())
        for fault in faults:
            if not self._recorded(fault.steps) or (fault.severity == "blocker" and not has_failure):
                yield f"Cite recorded steps for each issue, and show a blocker with a scenario: {fault.text[:100]}"

    def _own(self) -> list[Claim]:
        return [claim for claim in self._record.claims if claim.is_models]

    def _is_declared(self, number: int) -> bool:
        return any(claim.number == number and not claim.is_models for claim in self._record.claims)

    def _claim(self, number: int) -> Claim:
        claim = next((claim for claim in self._own() if claim.number == number), None)
        if claim is None:
            raise Refused(f"You have listed no claim {number}. `list_claims` gives the numbers.")
        return claim

    def _recorded(self, ids: Sequence[int]) -> tuple[int, ...]:
        return tuple(each for each in dict.fromkeys(ids) if each <= len(self._record.steps))

    def _plan(self, arguments: dict[str, object]) -> Plan:
        if self._setup is None:
            raise Refused("Call `set_up` first, with no commands if there is nothing to install.")
        return Plan(self._setup, read_scenario(arguments))

    def _shown(self, ids: Sequence[int]) -> str:
        room, parts = _ROOM // max(len(ids), 1), []
        for step in self._record.observations(ids):
            parts.append(transcript(step, room, with_headers=True))
            if outline := self._harness.outlines.get(step.id):
                parts.append(f"The page's outline:\n{outline[:room]}")
        return as_data("recorded steps", "\n\n".join(parts)) if parts else ""


def _refusing(run: Callable[..., str]) -> Callable[..., str]:
    """What is an error in a person's scenario file is, from a model, a call to correct."""

    @wraps(run)
    def guarded(**arguments: object) -> str:
        try:
            return run(**arguments)
        except UsageError as error:
            raise Refused(f"{error.cause} {error.next_step}") from None

    return guarded
