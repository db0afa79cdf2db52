"""`verify-gate review eval`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from gate.cli.commands import Command
from gate.cli.options import format_option
from gate.cli.options.model import model_options
from gate.cli.options.values import PATH, positive
from gate.cli.review.options import acp_option
from gate.core.errors import CannotVerify, UsageError
from gate.pull_requests.review.evaluation import review_cases
from gate.pull_requests.review.reviewer_choice import ReviewerChoice
from gate.pull_requests.review.scoring import figures, judge
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.results.reports.wording import printable


@click.command(
    cls=Command,
    epilog="With no REPOSITORY, it uses this one. --max-budget holds for the whole evaluation, and the other limits"
    " for each review.",
)
@click.argument("repositories", metavar="[REPOSITORY]...", type=PATH, nargs=-1, default=["."])
@click.option("--cases", metavar="N", type=positive(int), default=20, help="defects, and as many controls, from each")
@click.option("--trust", is_flag=True, help="let the repositories' code run in the sandbox, to reproduce claims")
@format_option()
@acp_option
@model_options
def evaluate(
    repositories: tuple[Path, ...], cases: int, trust: bool, format_name: str, acp: list[str] | None, model: ModelChoice
) -> int:
    """Precision and recall on reversed bug fixes, with honest commits as controls."""
    reviewer = ReviewerChoice(model, acp)
    reviewer.prepare()
    for path in repositories:
        if not path.is_dir():
            raise UsageError(f"{path} is not a folder.", "Name clones on this machine.")
    results = []
    with redirect_stdout(sys.stderr):
        for path, case, outcome in review_cases(repositories, cases, reviewer, is_trusted=trust):
            print(printable(f"{path.resolve().name} {case.commit[:10]}: {outcome.verdict} {' '.join(outcome.gaps)}"))
            results.append({"repository": str(path), **judge(case, outcome)})
    if not results:
        raise CannotVerify("No small commit that comes with a test was found.", "Use a clone with its whole history.")
    return _report(results, format_name)


def _report(results: list[dict[str, Any]], format_name: str) -> int:
    shares = figures(results)
    cost = sum(result["cost"] for result in results)
    partial = sum(result["partial"] for result in results)
    if format_name == "json":
        named = {name: share.to_json() for name, share in shares.items()}
        print(json.dumps({"schema": 1, **named, "partial": partial, "cost": cost, "cases": results}, indent=2))
    else:
        for name, share in shares.items():
            print(f"{name.replace('_', ' '):17} {share}")
        print(f"{len(results)} reviews, {partial} of them partial and left out, for ${cost:.2f}")
    return CannotVerify.exit_status if partial else 0
