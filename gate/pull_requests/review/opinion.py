"""A reviewer's part of the review: sub-reviewers read the parts, and a second pass challenges each claim."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gate.core.errors import CannotVerify
from gate.core.words import count
from gate.pull_requests.review import prompts
from gate.pull_requests.review.claims import MAX_CLAIMS, Submission, merge
from gate.pull_requests.review.parts import HARMLESS, Part, divide
from gate.pull_requests.review.remarks import SEVERITIES, Outcome, Remark
from gate.pull_requests.review.reproduction import Reproducer
from gate.pull_requests.review.reviewers import Reviewer
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.agent import Tool, text_parameter
from gate.pull_requests.shared.skills import load_guidelines, parse_skill
from gate.system.templates import template

_AT_ONCE = 4


class ModelReview:
    def __init__(self, whole: Subject, subject: Subject, reviewer: Reviewer, outcome: Outcome) -> None:
        """`subject` is what is new of `whole` since the last review."""
        self._whole = whole
        self._subject, self._reviewer, self._outcome = subject, reviewer, outcome
        self._reproducer = Reproducer(subject)
        self._lock = threading.Lock()
        built_in = parse_skill(template("skills/code-review/SKILL.md").encode(), "the built-in skill")
        self._guidelines = load_guidelines(subject.repo, subject.change.base, built_in, whole.diff)
        outcome.reviewer, outcome.guidelines = reviewer.name, self._guidelines.sources
        outcome.notices += self._guidelines.notices

    def review(self, known: Sequence[Remark], is_wanted: Callable[[Remark], bool], *, is_later: bool) -> list[Remark]:
        """`is_wanted` spares the second pass what would not be posted anyway."""
        outcome, summaries, found = self._outcome, list[str](), list[Remark]()
        parts, outcome.unread = divide(self._subject, self._subject.diff)
        if self._subject is not self._whole:
            outcome.unread |= divide(self._whole, self._whole.diff)[1]
        if unseen := [path for path, reason in outcome.unread.items() if reason not in HARMLESS]:
            outcome.doubts.append(f"{count(len(unseen), 'file')} could not be read.")
        if not parts and not is_later:
            outcome.doubts.append("There was nothing for the model to read.")

        def review_part(part: Part) -> None:
            submission = Submission(self._subject)
            task = prompts.review_task(
                self._subject.description, list(self._whole.diff), part.text, known, is_later=is_later
            )
            if not self._ask(prompts.REVIEW, task, submission.form()):
                outcome.unread |= dict.fromkeys(part.paths, "the review ended early")
                return
            summaries.append(submission.summary)
            distinct = merge(submission.claims)
            wanted = list(filter(is_wanted, distinct))
            self._drop("not in the code", submission.ungrounded)
            self._drop("duplicate", len(submission.claims) - len(distinct))
            self._drop("known, or not in the new lines", len(distinct) - len(wanted))
            found.extend(filter(None, (self._challenged(claim, part) for claim in wanted[:MAX_CLAIMS])))
            if wanted[MAX_CLAIMS:]:
                self._drop("too many", len(wanted[MAX_CLAIMS:]))
                outcome.doubts.append(f"A reviewer made over {MAX_CLAIMS} claims, and the rest were not checked.")

        _side_by_side([partial(review_part, part) for part in parts])
        outcome.summary = " ".join(summaries[:3])
        return found

    def is_fixed(self, earlier: Remark) -> bool:
        """With no answer, it is not."""
        answer: dict[str, Any] = {}
        parameters = {"reason": text_parameter("What you read."), "state": text_parameter("Now.", "fixed", "open")}
        nearest_first = dict(sorted(self._subject.diff.items(), key=lambda item: item[0] != earlier.path))
        shown = "".join(part.text for part in divide(self._subject, nearest_first)[0][:1])
        self._ask(prompts.RECHECK, prompts.claim_task(earlier, shown), _form("submit_state", parameters, answer))
        return answer.get("state") == "fixed"

    def _challenged(self, claim: Remark, part: Part) -> Remark | None:
        answer: dict[str, Any] = {}
        parameters = {
            "reason": text_parameter("What you read, and what it shows."),
            "verdict": text_parameter("On the claim.", "stands", "refuted"),
            "severity": text_parameter("A lower one, if the claim is overstated.", *SEVERITIES),
        }
        task = prompts.claim_task(claim, part.text)
        if not self._ask(prompts.CHALLENGE, task, _form("submit_verdict", parameters, answer, "severity")):
            return replace(claim, severity="note", is_checked=False, suggestion=None)
        if answer["verdict"] == "refuted":
            self._drop("refuted", 1)
            return None
        claim = replace(claim, severity=max(claim.severity, answer.get("severity", "error"), key=SEVERITIES.index))
        if not claim.is_defect:
            return claim
        reproduction = self._reproducer.attempt(claim, task, self._ask)
        severity = "warning" if reproduction.status == "not reproduced" else claim.severity
        return replace(claim, reproduction=reproduction, severity=severity)

    def _ask(self, instructions: str, task: str, form: Tool) -> bool:
        try:
            self._reviewer.ask(f"{instructions}\n\n{self._guidelines.text}", task, form)
        except CannotVerify as error:
            with self._lock:
                if not any(gap.endswith(error.next_step) for gap in self._outcome.gaps):
                    self._outcome.gaps.append(self._subject.redact(f"{error.cause} {error.next_step}"))
            return False
        return True

    def _drop(self, reason: str, number: int) -> None:
        with self._lock:
            if number:
                self._outcome.dropped[reason] = self._outcome.dropped.get(reason, 0) + number


def _form(name: str, parameters: Mapping[str, Any], answer: dict[str, Any], *optional: str) -> Tool:
    def take(**given: Any) -> str:
        answer.update(given)
        return "Taken."

    return Tool(name, "Gives your answer.", parameters, take, optional, is_final=True)


def _side_by_side(jobs: list[Callable[[], None]]) -> None:
    """On daemon threads, so that Ctrl-C need not wait for a model."""
    failures: list[Exception] = []
    waiting = iter(jobs)

    def take_jobs() -> None:
        try:
            for job in waiting:
                job()
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=take_jobs, daemon=True) for _ in jobs[:_AT_ONCE]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
