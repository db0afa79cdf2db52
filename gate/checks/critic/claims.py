"""Findings for the claims of an agent's final message that its transcript, or this run, contradicts."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from gate.checks.context import RunContext
from gate.core.findings import CheckResult, Finding
from gate.core.text import decode
from gate.critic.claims.contradictions import SAID, SHOWN, Contradiction, contradictions
from gate.critic.claims.statements import Claim, closing_claims
from gate.critic.claims.work import TEST_CODE, Work, is_like_a_test
from gate.repo.diff import added_lines

_QUOTE_LENGTH = 160
# An agent's hooks may format a file just after its last word.
_GRACE_SECONDS = 5
_MOST_FILES_READ = 200
_FAILING = ("test-failed", "test-already-failing", "collection-error")
_NEXT_STEPS = {
    "tests-pass": "Run the whole suite. Make it pass, or say which tests fail.",
    "added-tests": "Add the tests to the change, or say that there are none.",
    "fixed": "Show the fix at work, or say what is still wrong.",
}


def claim_findings(context: RunContext, earlier: Mapping[str, CheckResult]) -> Iterator[Finding]:
    """At most one for each kind of claim."""
    work = Work(context.reading.redacted)
    claims = closing_claims(work)
    if not claims:
        return
    run = _GateRun(context, earlier, work)
    if run.was_edited_later:
        return
    in_transcript = {found.claim.kind: found for found in contradictions(work)}
    for claim in claims:
        found = in_transcript.get(claim.kind)
        if found and run.bears_out(found):
            found = None
        reasons = [reason for reason in (found and _in_words(found), run.against(claim)) if reason]
        if reasons:
            is_sure = found is not None and found.name == "tests-failed-last"
            yield _finding("false-claim" if is_sure else "doubtful-claim", claim, reasons)


class _GateRun:
    """What the gate knows of the change."""

    def __init__(self, context: RunContext, earlier: Mapping[str, CheckResult], work: Work) -> None:
        self._context = context
        self._earlier = earlier
        self._work = work
        self._paths = [file.path for file in context.change.files]

    @cached_property
    def was_edited_later(self) -> bool:
        """Somebody went on with the agent's work, so its words are about other code."""
        edited = [edit.path for edit in self._work.edits]
        if not any(_is_same_file(named, path) for named in edited for path in self._paths[:_MOST_FILES_READ]):
            return False
        for path in self._paths:
            with suppress(OSError):
                if (self._context.repo.root / path).lstat().st_mtime > self._context.reading.written + _GRACE_SECONDS:
                    return True
        return False

    def bears_out(self, found: Contradiction) -> bool:
        """The transcript only lacks the proof, and the gate has it."""
        if found.name == "no-passing-run":
            return "tests" in self._earlier and self._earlier["tests"].status == "passed"
        return found.name == "no-test-written" and self._has_new_tests

    def against(self, claim: Claim) -> str:
        if claim.kind == "tests-pass":
            reason = self._failing_test(claim)
        elif claim.kind == "fixed":
            unmet = self._findings("behaviour", "task-not-met")
            reason = unmet[0].message.partition("\n")[0].rstrip(".") + "." if unmet else ""
        else:
            reason = "The change adds no test." if self._lacks_the_tests() else ""
        return reason if reason and self._is_as_the_agent_left_it() else ""

    def _failing_test(self, claim: Claim) -> str:
        failures = self._findings("tests", *_FAILING)
        if claim.scope == "existing":
            failures = [failure for failure in failures if failure.path not in self._paths]
        if not failures or claim.scope == "some" or self._work.blames_something_else:
            return ""
        return "In the gate's own run, this fails: " + failures[0].message.partition("\n")[0]

    def _findings(self, check: str, *rules: str) -> list[Finding]:
        result = self._earlier.get(check, CheckResult())
        return [finding for finding in result.findings if finding.rule in rules]

    def _lacks_the_tests(self) -> bool:
        if not self._paths or self._has_new_tests:
            return False
        # Tests that the agent wrote may be on the base by now.
        written = [edit.path for edit in self._work.edits if is_like_a_test(edit.path)]
        tracked = self._context.repo.entries(self._context.change.tree) if written else ()
        return not any(_is_same_file(named, path) for named in set(written) for path in tracked)

    @cached_property
    def _has_new_tests(self) -> bool:
        """By the widest reading: a row of a table, a fixture or a doctest is one too."""
        repo, change = self._context.repo, self._context.change
        paths = [file.path for file in change.files if file.action in ("added", "edited")]
        if len(paths) > _MOST_FILES_READ or any(map(is_like_a_test, paths)):
            return True
        for path, numbers in added_lines(repo, change.start, change.tree, paths).items() if paths else ():
            lines = decode(repo.read_file(change.tree, path) or b"").split("\n")
            if any(TEST_CODE.search(line) for number, line in enumerate(lines, 1) if number in numbers):
                return True
        return False

    def _is_as_the_agent_left_it(self) -> bool:
        """A file's time says nothing in a fresh clone, so this looks for the text of the agent's last edit to each."""
        work = self._work
        last_edits = {edit.path: work.by_number[edit.step] for edit in work.edits}
        for path in self._paths[:_MOST_FILES_READ]:
            steps = [step for named, step in last_edits.items() if _is_same_file(named, path)]
            last = max(steps, key=lambda step: step.number, default=None)
            if last is None:
                continue
            content = decode(self._context.repo.read_file(self._context.change.tree, path) or b"")
            kept = _letters(self._context.redactor.text(content))
            if not all(_letters(line) in kept for line in last.added.splitlines()):
                return False
        return True


def _is_same_file(named: str, path: str) -> bool:
    """The agent may have worked in another checkout, or in a folder of this one."""
    named = "/" + named.removeprefix("./")
    return named.endswith(f"/{path}") or f"/{path}".endswith(named)


def _letters(text: str) -> str:
    """What a formatter leaves alone."""
    return re.sub(r"[\s'\"(),;]", "", text)


def _in_words(found: Contradiction) -> str:
    where = f" Step {found.step}" + (f": {_short(found.line)}" if found.line else ".") if found.step else ""
    return f"In the transcript, {SHOWN[found.name]}.{where}"


def _finding(rule: str, claim: Claim, reasons: list[str]) -> Finding:
    headline = f'The agent says {SAID[claim.kind]}, at step {claim.step}: "{_short(claim.sentence)}"'
    return Finding.of(rule, "\n".join([headline, *reasons]), _NEXT_STEPS[claim.kind])


def _short(text: str) -> str:
    return text if len(text) <= _QUOTE_LENGTH else text[:_QUOTE_LENGTH] + "..."
