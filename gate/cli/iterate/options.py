"""The options that say which layers `iterate` watches, and how patiently."""

import click

from gate.agents.iterate.discovery import LAYERS
from gate.agents.iterate.snapshot import Settings
from gate.cli.options import option, option_group
from gate.cli.options.values import not_negative, split_names
from gate.core.words import suggest


def _layers(text: str) -> tuple[str, ...]:
    names = split_names(text.lower())
    known = (*LAYERS, "none")
    for name in names or [text]:
        if name not in known:
            raise click.BadParameter(f"there is no layer `{name}`. {suggest(name, known)}")
    return tuple(name for name in names if name != "none")


def _settings(
    base: str | None,
    layers: tuple[str, ...] | None,
    reviewer: tuple[str, ...],
    trust: tuple[str, ...],
    reruns: int,
    start_seconds: float,
    settle_seconds: float,
) -> Settings:
    return Settings(
        base=base and base.removeprefix("origin/"),
        layers=layers,
        reviewers=tuple(login.removeprefix("@") for login in reviewer),
        trusted=tuple(login.removeprefix("@") for login in trust),
        reruns=reruns,
        start_seconds=start_seconds,
        settle_seconds=settle_seconds,
    )


layer_options = option_group(
    "settings",
    _settings,
    option("--base", metavar="BRANCH", help="the target of a new pull request (default: the default branch)"),
    option("--layers", metavar="a,b", type=_layers, help="of ci, review and qa, or `none` (default: those it finds)"),
    option("--reviewer", metavar="LOGIN", multiple=True, help="also ask and wait for this one; repeatable"),
    option("--trust", metavar="LOGIN", multiple=True, help="heed this account too; repeatable"),
    option("--reruns", metavar="N", type=not_negative(int), default=3, help="of a check with no verdict (default: 3)"),
    option(
        "--start-seconds",
        metavar="N",
        type=not_negative(float),
        default=600,
        help="for a layer to start (default: 600)",
    ),
    option(
        "--settle-seconds",
        metavar="N",
        type=not_negative(float),
        default=45,
        help="for unforeseen checks to appear, and for feedback to gather (default: 45)",
    ),
)
