"""What the archive's commands share: the archive itself, and the options that choose among its runs."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path

import click

from gate.cli.options import Decorator, option, option_group
from gate.cli.output import warn
from gate.core.label import JUDGEMENTS
from gate.results.archive.index import Filter, moment
from gate.results.archive.store import Archive
from gate.system.git import Repository

ID_HELP = "ID is a run's id, its start or its end, or `last`."


def pass_archive(function: Callable[..., int]) -> Callable[..., int]:
    """Gives the function this repository and its archive. Afterwards it names the runs that could not be read."""

    @wraps(function)
    def call(**values: object) -> int:
        repo = Repository.find(Path.cwd())
        archive = Archive(repo.state_dir)
        status = function(repo, archive, **values)
        for problem in archive.unreadable:
            warn(problem)
        return status

    return call


def filter_options(by_agent: str = "--agent", by_model: str = "--model") -> Decorator:
    return option_group(
        "chosen",
        _filter,
        option("--search", metavar="WORDS", help="parts of a test, file, rule, branch, agent, task, note or id"),
        option("--verdict", type=click.Choice(("passed", "blocked", "error"))),
        option("--rule", help="runs with an error of this rule"),
        option(by_agent, "by_agent", metavar="NAME"),
        option(by_model, "by_model", metavar="NAME"),
        option("--branch"),
        option("--label", type=click.Choice((*JUDGEMENTS, "any", "none"))),
        option("--since", metavar="WHEN", help="a date, or an age such as 12h, 7d or 2w"),
        option("--until", metavar="WHEN"),
        title="Filters",
    )


def _filter(
    by_agent: str | None, by_model: str | None, since: str | None, until: str | None, **others: str | None
) -> Filter:
    return Filter(
        agent=by_agent, model=by_model, since=since and moment(since), until=until and moment(until), **others
    )
