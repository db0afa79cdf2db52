"""The options that name a forge, and a pull request on it."""

from typing import NamedTuple

import click

from gate.cli.options import Decorator, OptionalValue, option, option_group
from gate.cli.options.values import BASE_HELP, positive
from gate.core.errors import UsageError
from gate.forges import ci
from gate.forges.kinds import FORGES
from gate.pull_requests.shared.targets import BranchTarget, ForgeAddress, PullTarget

_THE_EVENTS_PULL = 0

forge_options = option_group(
    "forge",
    ForgeAddress,
    option("--repo", "repository", metavar="OWNER/NAME", help="default: the CI event's, then the remote's"),
    option("--forge", "kind", type=click.Choice(FORGES), help="for any host but github.com"),
    option("--forge-url", "url", metavar="URL", help="the server's address (default: the remote's)"),
    title="The forge",
    note="The token is read from VERIFY_GATE_FORGE_TOKEN.",
)


class TargetOptions(NamedTuple):
    base: str | None
    head: str | None
    pr: int | None
    expect_head: str | None

    def target(self, forge: ForgeAddress) -> BranchTarget | PullTarget:
        if self.pr is None:
            return BranchTarget(self.base, self.head)
        if self.base or self.head:
            raise UsageError("A pull request has its own base and head.", "Drop --base and --head, or --pr.")
        number = ci.event_pull_number() if self.pr == _THE_EVENTS_PULL else self.pr
        if number is None:
            raise UsageError("No CI event names a pull request.", "Give its number: --pr N.")
        return PullTarget(forge, number, self.expect_head)


def target_options(head_help: str, pull_help: str) -> Decorator:
    return option_group(
        "target_options",
        TargetOptions,
        option("--base", metavar="REF", help=BASE_HELP),
        option("--head", metavar="REF", help=head_help),
        OptionalValue(
            ["--pr"],
            alone=_THE_EVENTS_PULL,
            type=positive(int),
            metavar="[N]",
            help=f"{pull_help} (default: the CI event's)",
        ),
        option("--expect-head", metavar="COMMIT", help="refuse any other head, as --trust was given for this one"),
    )
