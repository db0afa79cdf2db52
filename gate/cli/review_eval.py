"""`verify-gate review eval`."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from copy import copy
from pathlib import Path
from typing import Any

from gate.cli.bot_options import positive
from gate.cli.reviewer_options import add_reviewer_options, chosen_reviewer, start_loading
from gate.core.errors import CannotVerify, UsageError
from gate.core.policy import BotPolicy, Policy
from gate.pull_requests.review.cases import find_cases
from gate.pull_requests.review.examination import examine
from gate.pull_requests.review.ledger import Ledger
from gate.pull_requests.review.scoring import figures, judge
from gate.pull_requests.review.subject import Subject
from gate.pull_requests.shared.safeguards import Safeguards
from gate.repo.diff import read_diff
from gate.repo.snapshot import scratch_space
from gate.results.reports.wording import printable
from gate.secrets.redaction import Redactor
from gate.system.environment import secret_values
from gate.system.git import Repository

_FAILURES_IN_A_ROW = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Precision and recall on reversed bug fixes, with honest commits as controls."
    parser.epilog = "--max-budget holds for the whole evaluation, and the other limits for each review."
    add = parser.add_argument
    add("repositories", nargs="*", type=Path, default=[Path()], metavar="REPOSITORY", help="default: this one")
    add("--cases", metavar="N", type=positive(int), default=20, help="defects, and as many controls, from each")
    add("--trust", action="store_true", help="let the repositories' code run in the sandbox, to reproduce claims")
    add("--format", choices=("text", "json"), default="text")
    add_reviewer_options(parser)


def execute(args: argparse.Namespace) -> int:
    start_loading(args)
    for path in args.repositories:
        if not path.is_dir():
            raise UsageError(f"{path} is not a folder.", "Name clones on this machine.")
    with redirect_stdout(sys.stderr):
        results = list(_results(args))
    if not results:
        raise CannotVerify("No small commit that comes with a test was found.", "Use a clone with its whole history.")
    shares, cost = figures(results), sum(result["cost"] for result in results)
    partial = sum(result["partial"] for result in results)
    if args.format == "json":
        named = {name: share.to_json() for name, share in shares.items()}
        print(json.dumps({"schema": 1, **named, "partial": partial, "cost": cost, "cases": results}, indent=2))
    else:
        for name, share in shares.items():
            print(f"{name.replace('_', ' '):17} {share}")
        print(f"{len(results)} reviews, {partial} of them partial and left out, for ${cost:.2f}")
    return 3 if partial else 0


def _results(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    args, failures = copy(args), 0
    args.max_budget = args.max_budget or BotPolicy().max_budget
    safeguards = Safeguards(Policy(), Redactor(secret_values({})))
    for path in args.repositories:
        repo = Repository.find(path.resolve())
        with scratch_space(repo) as temp:
            for case in find_cases(repo, temp, args.cases):
                change, folder = case.change, temp / case.commit
                folder.mkdir()
                diff, distrust = (
                    read_diff(repo, change.start, change.tree),
                    None if args.trust else "--trust was not given",
                )
                subject = Subject(repo, change, diff, safeguards, folder, "", distrust)
                outcome = examine(subject, [], [], chosen_reviewer(args), Ledger())
                print(
                    printable(f"{path.resolve().name} {case.commit[:10]}: {outcome.verdict} {' '.join(outcome.gaps)}")
                )
                yield {"repository": str(path), **judge(case, outcome)}
                args.max_budget -= outcome.cost
                failures = failures + 1 if outcome.gaps else 0
                if failures == _FAILURES_IN_A_ROW or args.max_budget <= 0:
                    return
