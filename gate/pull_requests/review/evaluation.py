"""Reviewing reversed bug fixes and honest commits, to measure a reviewer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gate.core.policy import BotPolicy, Policy
from gate.pull_requests.review.cases import Case, find_cases
from gate.pull_requests.review.examination import examine
from gate.pull_requests.review.ledger import Ledger
from gate.pull_requests.review.remarks import Outcome
from gate.pull_requests.review.reviewer_choice import ReviewerChoice
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.safeguards import Safeguards
from gate.repo.diff import read_diff
from gate.repo.snapshot import scratch_space
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository

_MOST_FAILURES_IN_A_ROW = 3


class ReviewedCase(NamedTuple):
    repository: Path
    case: Case
    outcome: Outcome


def review_cases(
    repositories: Sequence[Path], cases_each: int, reviewer: ReviewerChoice, *, is_trusted: bool
) -> Iterator[ReviewedCase]:
    """Stops early once the budget, which holds for all the reviews together, is spent, or they keep failing."""
    budget = reviewer.model.budget(BotPolicy())
    failures = 0
    safeguards = Safeguards(Policy(), Redactor(secret_values({})))
    distrust = None if is_trusted else "--trust was not given"
    for path in repositories:
        repo = Repository.find(path.resolve())
        with scratch_space(repo) as temp:
            for case in find_cases(repo, temp, cases_each):
                folder = temp / case.commit
                folder.mkdir()
                diff = read_diff(repo, case.change.start, case.change.tree)
                subject = Subject(repo, case.change, diff, safeguards, folder, "", distrust)
                within_budget = replace(reviewer, model=reviewer.model._replace(max_budget=budget))
                outcome = examine(subject, [], [], within_budget.reviewer_for, Ledger())
                yield ReviewedCase(path, case, outcome)
                budget -= outcome.cost
                failures = failures + 1 if outcome.gaps else 0
                if failures == _MOST_FAILURES_IN_A_ROW or budget <= 0:
                    return
