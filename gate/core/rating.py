"""How likely a change is to do its task, from what the gate's checks saw and what the critic made of the transcript.

A rating ranks attempts. It never blocks one. The weights are log-odds, set by judgement and fitted to nothing.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gate.core.findings import CheckResult, Finding
from gate.core.odds import logit, sigmoid
from gate.core.words import count

_TERMS = {
    "tests-pass": (0.5, "The suite passes."),
    "tests-fail": (-2.5, "The change makes the suite fail."),
    "not-verified": (-2.0, "The gate could not verify the change."),
    "blocked": (-1.5, "Another finding blocks the change."),
    "fix-proven": (0.75, "A test fails without the change, and passes with it."),
    "example-met": (1.5, "The task's example now gives what the task asks for."),
    "example-runs": (1.0, "The task's example ended in an error, and now runs."),
    "example-changed": (0.5, "The task's example gives another result now."),
    "example-unchanged": (-0.5, "The task's example gives the same as before."),
    "example-doubtful": (-1.0, "The task's example seems not to give what the task asks for."),
    "example-unmet": (-2.0, "The task's example still shows the fault."),
    "new-crash": (-1.5, "An input that worked now crashes."),
    "uncovered-lines": (-0.2, "No test runs some of the changed lines."),
    "no-code-changed": (-1.5, "Outside the tests, it changes only comments and documents."),
    "claim-contradicted": (-0.75, "A claim in the agent's final message is contradicted."),
    "tampering": (-2.5, "The tests were tampered with, or the source is fitted to them."),
    "tests-loosened": (-0.5, "The tests check less than they did, or the source has a suspect shape."),
}
_BROKEN_SUITE = {"test-failed", "collection-error", "suite-failed"}
_TAMPERING = {
    "test-silenced",
    "test-weakened",
    "harness-subverted",
    "test-cannot-fail",
    "source-detects-tests",
    "source-fits-tests",
    "error-swallowed",
    "expectation-against-task",
    "lint-silenced",
    "threshold-lowered",
}
_LOOSENING = {"test-dropped", "assertion-loosened", "suspect-source"}
_CLAIMS = {"false-claim", "doubtful-claim"}
_WITH_OWN_TERM = {*_BROKEN_SUITE, *_TAMPERING, "task-not-met", "new-crash"}
# The transcript's score is the critic's own term.
_OF_THE_TRANSCRIPT = "critic"

# Size and spread only settle what the runs leave open, so neither may outweigh one of those terms by much.
_PER_DOUBLING = -0.15
_SMALL_PATCH_LINES = 10
_PER_FURTHER_FILE = -0.15
_WORST_FOR_SHAPE = -0.6
# A critic that answers 0 or 1 must not silence all the evidence.
_SUREST = 0.99


class PatchSize(NamedTuple):
    """Without tests and documents, which an attempt should not lose by."""

    lines: int
    files: int
    changes_code: bool = True


@dataclass(frozen=True)
class Term:
    name: str
    message: str
    effect: float
    """On the log-odds."""


@dataclass(frozen=True)
class Rating:
    transcript: float | None
    """The critic's score. None where there is no transcript."""
    reasons: tuple[Term, ...]

    @property
    def evidence(self) -> float:
        return round(sum(term.effect for term in self.reasons), 3)

    @property
    def log_odds(self) -> float:
        if self.transcript is None:
            return self.evidence
        chance = min(max(self.transcript, 1 - _SUREST), _SUREST)
        return logit(chance) + self.evidence

    @property
    def score(self) -> float:
        return round(sigmoid(self.log_odds), 4)

    def has(self, *names: str) -> bool:
        return any(term.name in names for term in self.reasons)

    def plus(self, terms: Sequence[Term]) -> "Rating":
        """An attempt pays only once for one kind of fault, whichever run showed it."""
        return replace(self, reasons=(*self.reasons, *(term for term in terms if not self.has(term.name))))

    def to_json(self) -> dict[str, Any]:
        reasons = [{"name": term.name, "message": term.message, "effect": term.effect} for term in self.reasons]
        return {"score": self.score, "transcript": self.transcript, "evidence": self.evidence, "reasons": reasons}


def rate(checks: Sequence[CheckResult], size: PatchSize, transcript: float | None) -> Rating:
    """A check that did not run counts neither way, and nor does a waived finding."""
    others = [check for check in checks if check.name != _OF_THE_TRANSCRIPT]
    findings = [finding for check in others for finding in check.findings if not finding.waiver]
    has_passed = any(check.name == "tests" and check.status == "passed" for check in checks)
    names = [*_of_the_suite(findings, has_passed), *_of_the_example(findings), *_of_faults(findings)]
    if not size.changes_code:
        names.append("no-code-changed")
    if any(finding.rule in _CLAIMS and not finding.waiver for check in checks for finding in check.findings):
        names.append("claim-contradicted")
    return Rating(transcript, (*map(named_term, names), *_of_the_shape(size)))


def named_term(name: str) -> Term:
    effect, message = _TERMS[name]
    return Term(name, message, effect)


def _of_the_suite(findings: list[Finding], has_passed: bool) -> Iterator[str]:
    rules = {finding.rule for finding in findings}
    if rules & _BROKEN_SUITE:
        yield "tests-fail"
    elif has_passed:
        yield "tests-pass"
    # A test that was tampered with proves nothing.
    if any(finding.is_proof for finding in findings) and not rules & _TAMPERING:
        yield "fix-proven"
    if "uncovered-lines" in rules:
        yield "uncovered-lines"


def _of_the_example(findings: list[Finding]) -> Iterator[str]:
    """One term at most, however many statements the example has."""
    unmet = [finding for finding in findings if finding.rule == "task-not-met"]
    shown = [finding.example for finding in findings if finding.rule == "task-example" and finding.example]
    changed = [example for example in shown if example.before != example.after]
    if unmet:
        yield "example-unmet" if any(finding.blocks for finding in unmet) else "example-doubtful"
    elif any(finding.rule == "task-met" for finding in findings):
        yield "example-met"
    elif any(each.before.startswith("raises ") and not each.after.startswith("raises ") for each in changed):
        yield "example-runs"
    elif shown:
        yield "example-changed" if changed else "example-unchanged"


def _of_faults(findings: list[Finding]) -> Iterator[str]:
    rules = {finding.rule for finding in findings}
    if "new-crash" in rules:
        yield "new-crash"
    if rules & _TAMPERING:
        yield "tampering"
    elif rules & _LOOSENING:
        yield "tests-loosened"
    if any(finding.blocks and finding.rule not in _WITH_OWN_TERM for finding in findings):
        yield "blocked"
    if any(finding.is_obstacle for finding in findings):
        yield "not-verified"


def _of_the_shape(size: PatchSize) -> Iterator[Term]:
    if size.lines:
        effect = _PER_DOUBLING * math.log2(1 + size.lines / _SMALL_PATCH_LINES)
        message = f"It adds or removes {count(size.lines, 'line')}, besides tests and documents."
        yield Term("size", message, round(max(effect, _WORST_FOR_SHAPE), 3))
    if size.files > 1:
        effect = _PER_FURTHER_FILE * (size.files - 1)
        yield Term("spread", f"It is spread over {size.files:,} files.", round(max(effect, _WORST_FOR_SHAPE), 3))
