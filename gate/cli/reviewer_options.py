"""Who reviews: a model, an ACP agent, or nobody."""

import argparse
import os
import shlex
import shutil
from importlib.util import find_spec

from gate.cli.bot_options import add_model_options, chosen_limits, chosen_model
from gate.core.errors import UsageError
from gate.core.policy import BotPolicy
from gate.pull_requests.review.examination import FindReviewer
from gate.pull_requests.review.remarks import Outcome
from gate.pull_requests.review.reviewers import ModelReviewer, Reviewer
from gate.pull_requests.review.subject import Subject
from gate.system.llm import load_in_background


def add_reviewer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--acp", metavar="COMMAND", type=_command, help="hand the review to this ACP agent")
    add_model_options(parser)


def start_loading(args: argparse.Namespace) -> None:
    if args.acp and args.model:
        raise UsageError("An ACP agent brings its own model.", "Drop --model, or --acp.")
    has_model = not args.acp and chosen_model(args, BotPolicy(), str) is not None
    for module in ("acp", "yaml") if args.acp else ("litellm", "yaml") if has_model else ():
        if find_spec(module) is None:
            raise UsageError(f"The package `{module}` is not installed.", "Install verify-gate's extras `llm,review`.")
    if has_model:
        load_in_background()


def chosen_reviewer(args: argparse.Namespace) -> FindReviewer:
    def find(subject: Subject, outcome: Outcome) -> Reviewer | None:
        limits = chosen_limits(args, subject.policy)
        if not args.acp:
            llm = chosen_model(args, subject.policy, subject.redact)
            return ModelReviewer(llm, limits, subject.reader) if llm else None
        if subject.why_untrusted:
            outcome.gaps.append(f"An ACP agent can run code, so it was not given this change: {subject.why_untrusted}.")
            return None
        from gate.pull_requests.review.acp import AcpReviewer

        return AcpReviewer(args.acp, subject, limits, args.max_budget or subject.policy.max_budget)

    return find


def _command(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError:
        raise argparse.ArgumentTypeError("a quotation mark is not closed") from None
    if not words or not (program := shutil.which(words[0])):
        raise argparse.ArgumentTypeError("there is no such program")
    return [os.path.abspath(program), *words[1:]]
