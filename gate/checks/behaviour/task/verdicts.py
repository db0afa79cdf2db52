"""The rule: from what a task says and what its example gave on each side, to what is wrong with the change."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from gate.checks.behaviour.task import stances
from gate.checks.behaviour.task.matching import holds, is_like, is_literal, is_part_of, is_quoted, shown
from gate.checks.behaviour.task.prose import Claim
from gate.checks.behaviour.task.reading import Said, TaskExample
from gate.projects.examples import Error, Outcome

Outcomes = Mapping[int, Outcome]

# Where the language raises one of these inside the project, nobody meant it.
_SLIPS = ("NameError", "UnboundLocalError", "AttributeError", "TypeError", "ImportError", "ReferenceError")


class Verdict(NamedTuple):
    rule: Literal["task-not-met", "new-crash"]
    step: int
    headline: str
    is_conclusive: bool = False
    wanted: str = ""
    is_assertion: bool = False

    @property
    def is_asked_for(self) -> bool:
        """The task says what the step must give."""
        return bool(self.wanted) or self.is_assertion


class Evidence:
    def __init__(self, example: TaskExample, before: Outcomes, after: Outcomes, text: str, prose: str) -> None:
        """The outcomes are only those that two runs of a side agree on."""
        self._example, self._text, self._prose = example, text, prose
        self.before, self.after = before, after
        both = sorted(before.keys() & after.keys())
        self.changed = [step for step in both if self._differs(step)]
        self.tried = [step for step in both if self._was_tried(step)]
        """The steps that ran the project's code, on the change at least."""
        self.untried = len(example.steps) - sum(not _is_untried(after[step]) for step in both)
        """How many steps lacked something, did not finish, or depend on chance."""

    @property
    def shows_anything(self) -> bool:
        """Not so if only the example's preparations could run."""
        kinds = {self._example.steps[step].statement.kind for step in self.tried}
        return bool(kinds) and bool(self.changed or not self.untried or kinds != {"assignment"})

    def verdicts(self, expects_change: bool) -> list[Verdict]:
        """One for each step at most, the conclusive ones first."""
        found = list(self._new_errors())
        if expects_change:
            found += [*self._lasting_errors(), *self._failed_assertions(), *self._unmet_claims()]
            found += self._lasting_outputs() if self.changed else self._nothing_changed(found)
        found.sort(key=lambda verdict: not verdict.is_conclusive)
        return [verdict for n, verdict in enumerate(found) if all(verdict.step != other.step for other in found[:n])]

    def words_of(self, step: int) -> set[str]:
        return set(re.findall(r"\w+", self._example.steps[step].statement.code))

    def met_steps(self) -> set[int]:
        """Those that showed the fault, and now give what the task asks for. None, if any wish is left open."""
        wishes = [said for said in map(self._as_meant, self._example.said) if said.claim.stance == "wanted"]
        if not all(self._is_met(said) or self._has_met_rival(said) for said in wishes):
            return set()
        met = set()
        for said in wishes:
            if holds(said.claim, _among(self.after, said.steps)) and self._showed_the_fault(said):
                met.update([step for step in self._tried_in(said) if step in self.changed][-1:])
        for step in set(self.changed) & set(self.tried):
            error = self.before[step].error
            is_test = self._example.steps[step].statement.kind == "assertion" or (error and _is_assertion(error))
            if is_test and error and not self.after[step].error:
                met.add(step)
        return met

    def _showed_the_fault(self, wish: Said) -> bool:
        """The base does not give what is wanted. Where the task says what it gives instead, it gives that."""
        before = _among(self.before, wish.steps)
        claims = [claim for step in wish.steps for claim in self._claims_about(step) if claim.text != wish.claim.text]
        symptoms = [claim for claim in claims if claim.stance in ("wrong", "shown")]
        is_reproduced = not symptoms or any(holds(claim, before) for claim in symptoms)
        return is_reproduced and not holds(wish.claim, before)

    def _differs(self, step: int) -> bool:
        before, after = self.before[step], self.after[step]
        return _face(before) != _face(after) and not _is_untried(after)

    def _was_tried(self, step: int) -> bool:
        kind, after = self._example.steps[step].statement.kind, self.after[step]
        is_setup = kind in ("import", "definition") and not after.error
        is_about_version = "version" in self._example.steps[step].statement.code.lower().rpartition(".")[2][:12]
        return after.uses_project and not (is_setup or is_about_version or _is_untried(after))

    # Errors

    def _new_errors(self) -> Iterator[Verdict]:
        for step in self.changed:
            before, error = self.before[step], self.after[step].error
            if error is None or before.error or self._may_be_asked_for(step, error):
                continue
            is_slip = error.cause == "accident" and error.name in _SLIPS and not stances.asks_for_error(self._prose)
            yield Verdict("new-crash", step, f"The task's example ran before, and now ends in {error.name}", is_slip)

    def _may_be_asked_for(self, step: int, error: Error) -> bool:
        if any(claim.error and holds(claim, [self.after[step]]) for claim in self._claims_about(step)):
            return True
        if _is_assertion(error):
            return self._example.steps[step].stance not in ("fine", "wanted")  # It may assert the fault.
        told = self._example.steps[step]
        if error.cause == "deliberate" and told.stance == "wrong" and told.is_singled_out:
            return not any(claim.stance == "wanted" for claim in self._claims_about(step))  # To refuse it is a fix.
        is_meant = error.cause in ("deliberate", "example")
        return is_meant and (error.name in self._prose or stances.asks_for_error(self._prose))

    def _lasting_errors(self) -> Iterator[Verdict]:
        for step in self.tried:
            before, error = self.before[step].error, self.after[step].error
            if before is None or error is None or self._is_accepted(step, error):
                continue
            if step not in self.changed:
                yield from self._same_error(step, error)
            elif error.cause == "accident" or (error.cause == "deliberate" and not stances.asks_for_error(self._prose)):
                is_reworded = error.name == before.name and (error.cause == "deliberate" or "message" in self._prose)
                if not is_reworded and (self._is_reported(step, before) or error.cause == "accident"):
                    yield Verdict("task-not-met", step, f"The task's example still fails, now with {error.name}")

    def _same_error(self, step: int, error: Error) -> Iterator[Verdict]:
        if self._is_reported(step, error):
            # Where another part of the example did change, this error may be there only for comparison.
            if self.changed and error.cause != "accident":
                return
            # What the project refuses on purpose, it may go on refusing once the task is done.
            is_conclusive = not self.changed and error.cause != "deliberate" and self._sees_every_symptom()
            headline = f"The task's example still ends in the {error.name} that the task reports"
            yield Verdict("task-not-met", step, headline, is_conclusive and stances.complains(self._text))
        elif not self.changed and self._may_be_the_failure(step, error):
            yield Verdict("task-not-met", step, f"The task's example still ends in {error.name}")

    def _may_be_the_failure(self, step: int, error: Error) -> bool:
        """The task tells of a failure, and shows none, or that of another version."""
        if error.cause == "time":
            return any(word in self._prose for word in ("hang", "forever", "infinite", "never ", "slow"))
        if error.cause == "example":
            return False
        places = [said.steps for said in self._example.said if said.claim.error and said.claim.stance != "wanted"]
        return any(step in steps for steps in places) if places else stances.tells_of_failure(self._prose)

    def _is_reported(self, step: int, error: Error) -> bool:
        if error.cause in ("surroundings", "time"):
            return False
        if is_quoted(error, self._text):
            return True
        # A mistake of the example's own can have the same name by chance.
        is_named = any(claim.error == error.name for claim in self._claims_about(step))
        return error.cause != "example" and (is_named or (error.name in self._prose and error.name != "Error"))

    def _is_accepted(self, step: int, error: Error) -> bool:
        """The task wants this error, or shows it as right."""
        claims = [claim for claim in self._claims_about(step) if claim.error and holds(claim, [self.after[step]])]
        if any(claim.stance == "fine" for claim in claims) or self._example.steps[step].stance == "fine":
            return True
        # "This should work:" also stands above a traceback.
        is_wanted = any(claim.stance == "wanted" for claim in claims)
        return is_wanted and (step in self.changed or stances.asks_for_error(self._prose))

    def _failed_assertions(self) -> Iterator[Verdict]:
        for step in self.tried:
            before, error = self.before[step].error, self.after[step].error
            if before and error and _is_assertion(error) and self._example.steps[step].stance != "fine":
                is_conclusive = _is_assertion(before) and not self.changed
                headline = "An assertion of the task still fails"
                yield Verdict("task-not-met", step, headline, is_conclusive, is_assertion=True)

    # Outputs

    def _unmet_claims(self) -> Iterator[Verdict]:
        for said in map(self._as_meant, self._example.said):
            claim, steps = said.claim, self._tried_in(said)
            if claim.stance not in ("wanted", "fine") or not steps or self._is_met(said):
                continue
            step = self._showing(steps)
            wanted = f"{claim.error}: {claim.text}".removesuffix(": ") if claim.error else claim.text
            if self._held_before(said):
                if claim.stance == "fine" and self._is_plainly_other(claim, step):
                    yield Verdict("task-not-met", step, "The change alters what the task shows as right", wanted=wanted)
            elif claim.stance == "wanted" and self._is_complete(said) and not self._has_met_rival(said):
                yield from self._unmet_wish(said, step, wanted)

    def _as_meant(self, said: Said) -> Said:
        """A plain result that the base does not give is one that the task asks for."""
        claim, steps = said.claim, self._tried_in(said)
        is_plain = claim.stance == "shown" and claim.is_firm and len(steps) == 1 and is_literal(claim.text)
        if not is_plain or claim.error or self._held_before(said):
            return said
        if stances.orders_a_feature(self._prose):
            return said._replace(claim=claim._replace(stance="wanted"))
        # In a bug report it may also be what another version gave.
        has_other_wish = any(other.stance == "wanted" for other in self._claims_about(steps[0]))
        if said.is_pasted or has_other_wish or is_like(claim, _among(self.before, said.steps)):
            return said
        return said._replace(claim=claim._replace(stance="wanted"), is_inferred=True)

    def _unmet_wish(self, said: Said, step: int, wanted: str) -> Iterator[Verdict]:
        claim, steps, error = said.claim, self._tried_in(said), self.after[step].error
        is_sound = claim.is_firm and not said.is_inferred and not (error and error.cause in ("example", "time"))
        is_plain = self._is_plainly_other(claim, step)
        headline = "The task's example does not give what the task asks for"
        if not set(steps) & set(self.changed):
            is_plain = is_plain or bool(error and is_literal(claim.text))
            if not self.changed or (is_sound and is_plain):
                # A change may set out to meet only one of several requests.
                is_conclusive = is_sound and not self.changed and (is_plain or self._is_symptom_shown(steps))
                yield Verdict("task-not-met", step, headline, is_conclusive, wanted)
        # It changed. An object has many ways to be written, and a single word may be only the name of a value.
        elif claim.is_firm and (is_plain or (self._is_text(step) and not claim.text.isidentifier())):
            yield Verdict("task-not-met", step, headline, is_sound and is_plain and len(steps) == 1, wanted)

    def _is_text(self, step: int) -> bool:
        after = self.after[step]
        return bool(after.is_plain or after.printed or after.error)

    def _is_plainly_other(self, claim: Claim, step: int) -> bool:
        """No other way to write the value could make the two agree."""
        after = self.after[step]
        if claim.error:
            return after.error is None
        is_one_line = bool(after.printed) and "\n" not in after.printed.strip() and is_literal(after.printed)
        return is_literal(claim.text) and (is_one_line or (after.is_plain and not after.printed))

    def _lasting_outputs(self) -> Iterator[Verdict]:
        """Part of the example changed, but not a call that the task singles out as wrong."""
        for said in self._outputs():
            index, step = said.steps[-1], self._example.steps[said.steps[-1]]
            is_called_wrong = step.is_singled_out and step.stance == "wrong" and len(said.steps) == 1
            is_called_wrong = is_called_wrong and not self._has_met_rival(said)
            if is_called_wrong and index in self.tried and index not in self.changed and self._held_before(said):
                yield Verdict("task-not-met", index, "The task's example still gives the output that the task reports")

    def _nothing_changed(self, found: list[Verdict]) -> Iterator[Verdict]:
        if not stances.complains(self._prose) or any(verdict.is_conclusive for verdict in found):
            return
        suspect = [step for step in self.tried if self._example.steps[step].stance != "fine"]
        outputs = [said for said in self._outputs() if set(said.steps) & set(suspect)]
        reproduced = [said for said in outputs if self._held_before(said)]
        similar = [
            said for said in outputs if self._is_complete(said) and is_like(said.claim, _among(self.before, said.steps))
        ]
        # "This should simplify:" can stand above a session that shows how it does not.
        if "expected" not in self._prose.lower():
            similar += [said for said in self._example.said if self._is_pasted_wish(said) and self._held_before(said)]
        if reproduced or similar:
            said = max(reversed(reproduced or similar), key=lambda said: said.claim.stance == "wrong")
            is_conclusive = bool(reproduced) and self._sees_every_symptom() and self._is_complained_of(said)
            headline = "The task's example still gives the output that the task reports"
            yield Verdict("task-not-met", self._showing(self._tried_in(said)), headline, is_conclusive)

    def _outputs(self) -> list[Said]:
        """What the task says that the code gives now."""
        return [said for said in self._example.said if said.claim.stance in ("wrong", "shown") and not said.claim.error]

    def _is_pasted_wish(self, said: Said) -> bool:
        is_feature = stances.orders_a_feature(self._prose)
        return said.is_pasted and said.claim.stance == "wanted" and not said.claim.error and not is_feature

    def _is_symptom_shown(self, steps: list[int]) -> bool:
        return any(set(said.steps) & set(steps) and self._held_before(said) for said in self._outputs())

    def _sees_every_symptom(self) -> bool:
        """Or the change may have mended one that could not be seen here."""
        seen = {outcome.error.name for outcome in self.before.values() if outcome.error}
        symptoms = [said for said in self._example.said if said.claim.stance in ("wrong", "shown")]
        return all(said.claim.error in seen if said.claim.error else self._is_seen(said) for said in symptoms)

    def _is_seen(self, said: Said) -> bool:
        """The base gives about what the task says, in this claim or in another about the same steps."""
        if not self._is_complete(said):
            return False
        is_from_comment = not said.claim.is_firm
        if is_from_comment or not self._tried_in(said):
            return True
        claims = self._claims_about(said.steps[-1])
        before = _among(self.before, said.steps)
        return any(holds(claim, before) or is_like(claim, before) for claim in claims)

    def _is_complained_of(self, said: Said) -> bool:
        """An example may only show how things are, in a task whose complaint is about something else."""
        if stances.is_about_a_side_effect(self._prose):
            return False
        claims = (claim for step in said.steps for claim in self._claims_about(step))
        if any(claim.stance == "wrong" or (claim.stance == "wanted" and claim != said.claim) for claim in claims):
            return True
        return stances.is_titled_as_a_bug(self._prose)

    # Claims

    def _claims_about(self, step: int) -> list[Claim]:
        return [said.claim for said in self._example.said if step in said.steps]

    def _tried_in(self, said: Said) -> list[int]:
        return [step for step in said.steps if step in self.tried]

    def _is_complete(self, said: Said) -> bool:
        """Every step that the claim may be about gave a steady outcome."""
        return all(
            step in self.before and step in self.after and not _is_untried(self.after[step]) for step in said.steps
        )

    def _held_before(self, said: Said) -> bool:
        return bool(self._tried_in(said)) and holds(said.claim, _among(self.before, said.steps))

    def _is_met(self, said: Said) -> bool:
        after, before = _among(self.after, said.steps), _among(self.before, said.steps)
        return holds(said.claim, after) or (is_part_of(said.claim, after) and not is_part_of(said.claim, before))

    def _has_met_rival(self, said: Said) -> bool:
        """A task may offer two results for one call, and a later request may correct an earlier one."""
        steps = self._example.steps
        wishes = (other for other in self._example.said if other.claim.stance == "wanted")
        rivals = (
            other for other in wishes if steps[other.steps[-1]].statement.code == steps[said.steps[-1]].statement.code
        )
        # The same line in a session can rightly give something else each time.
        return any(self._is_met(other) and not (other.is_pasted and said.is_pasted) for other in rivals)

    def _showing(self, steps: list[int]) -> int:
        """The one to report: where the example stops, or else the last that shows something."""
        failing = [step for step in steps if self.after[step].error]
        showing = [step for step in steps if shown(self.after[step]) not in ("", "None", "undefined")]
        return failing[0] if failing else (showing or steps)[-1]


def _face(outcome: Outcome) -> object:
    return shown(outcome), outcome.printed, outcome.forms, outcome.warnings


def _is_assertion(error: Error) -> bool:
    return error.name in ("AssertionError", "Failed") and error.cause == "example"


def _is_untried(outcome: Outcome) -> bool:
    return bool(outcome.error and outcome.error.cause == "surroundings")


def _among(outcomes: Outcomes, steps: range) -> list[Outcome]:
    return [outcomes[step] for step in steps if step in outcomes]
