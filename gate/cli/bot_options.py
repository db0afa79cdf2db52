"""The options that `review`, `qa`, `iterate` and `metrics` share: which forge, and which model within which limits."""

import argparse
import math
import os
from collections.abc import Callable

from gate.core.errors import UsageError
from gate.core.policy import BotPolicy
from gate.forges import ci
from gate.forges.protocol import Forge, PullRequest
from gate.pull_requests.shared.limits import Limits
from gate.system.git import Repository
from gate.system.llm import Llm

DEFAULT_MODEL = "anthropic/claude-sonnet-4-5-20250929"
# In dollars for a million tokens: dearer than the usual models, so that a budget errs towards stopping early.
UNKNOWN_PRICE = 30.0


def add_forge_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the forge", "The token is read from VERIFY_GATE_FORGE_TOKEN.")
    group.add_argument("--repo", metavar="OWNER/NAME", help="default: the CI event's, then the remote's")
    group.add_argument("--forge", choices=("github", "gitea", "forgejo"), help="needed for any host but github.com")
    group.add_argument("--forge-url", metavar="URL", help="the server's address (default: the remote's)")


def add_pull_option(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--pr", metavar="N", nargs="?", const=0, type=positive(int), help=f"{meaning} (default: the CI event's)"
    )
    parser.add_argument(
        "--expect-head", metavar="COMMIT", help="refuse any other head, as --trust was given for this one"
    )


def chosen_pull(repo: Repository, args: argparse.Namespace) -> tuple[Forge, PullRequest]:
    from gate.forges.connection import connect

    if args.base or args.head:
        raise UsageError("A pull request has its own base and head.", "Drop --base and --head, or --pr.")
    number = args.pr or ci.event_pull_number()
    if number is None:
        raise UsageError("No CI event names a pull request.", "Give its number: --pr N.")
    forge = connect(repo, args.repo, args.forge, args.forge_url)
    pull = forge.pull(number)
    if not pull.is_open:
        raise UsageError(f"Pull request {number} is closed.", "Reopen it, or use --base and --head on a clone.")
    if args.expect_head and not pull.head.startswith(args.expect_head.lower()):
        raise UsageError(f"The head of pull request {number} has moved to {pull.head[:7]}.", "Read it, and ask again.")
    return forge, pull


def add_model_options(parser: argparse.ArgumentParser) -> None:
    note = "The key is read from LLM_API_KEY. No model is called unless a model, a base URL or that key is given."
    add = parser.add_argument_group("the model", note).add_argument
    add(
        "--model",
        nargs="?",
        const=DEFAULT_MODEL,
        help=f"as litellm names it (default: LLM_MODEL, then {DEFAULT_MODEL})",
    )
    add("--base-url", metavar="URL", help="where it is served (default: LLM_BASE_URL)")
    add("--no-model", action="store_true", help="call no model, whatever the environment says")
    add(
        "--price", metavar="DOLLARS", type=not_negative(float), help="for a million tokens, if litellm does not know it"
    )
    add("--max-budget", metavar="DOLLARS", type=positive(float), help="stop with a partial result at this cost")
    add("--timeout-minutes", metavar="N", type=positive(float), help="or after this time")
    add("--max-iterations", metavar="N", type=positive(int), help="or after this many calls to the model")


def chosen_model(args: argparse.Namespace, policy: BotPolicy, redact: Callable[[str], str]) -> Llm | None:
    model, url, key = (os.environ.get(f"LLM_{name}", "").strip() or None for name in ("MODEL", "BASE_URL", "API_KEY"))
    model, url = args.model or model, args.base_url or url
    if args.no_model or not (model or url or key):
        return None
    if url and not url.startswith(("http://", "https://")):
        raise UsageError("The model's base URL is not an address.", "Start it with https://.")
    return Llm(
        model or DEFAULT_MODEL,
        redact=redact,
        url=url,
        key=key,
        timeout=300,
        max_cost=args.max_budget or policy.max_budget,
        price=args.price,
        assumed_price=UNKNOWN_PRICE,
    )


def chosen_limits(args: argparse.Namespace, policy: BotPolicy) -> Limits:
    return Limits(args.timeout_minutes or policy.timeout_minutes, args.max_iterations or policy.max_iterations)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    return _number(kind, math.ulp(0))


def not_negative(kind: Callable[[str], float]) -> Callable[[str], float]:
    return _number(kind, 0)


def _number(kind: Callable[[str], float], least: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not least <= value <= 10**9:
            raise argparse.ArgumentTypeError(f"use a number {'above 0' if least else 'of 0 or more'}")
        return value

    return number
