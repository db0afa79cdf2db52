"""The types of options' values."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

BASE_HELP = "the target branch (default: the CI event's base, then the remote's default)"
_LARGEST_NUMBER = 10**9


class AbsolutePath(click.Path):
    """For a path that is still needed after the working directory has changed."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not value:
            self.fail("the path is empty", param, ctx)
        return Path(value).absolute()


# click's path type makes the shell complete file names. Whoever opens the file reports what is wrong with it.
PATH = click.Path(path_type=Path, readable=False)
ABSOLUTE_PATH = AbsolutePath()
PROFILE = click.Choice(("agent", "person"))


def positive(kind: type[float]) -> Callable[[str], float]:
    return number(kind, math.ulp(0), _LARGEST_NUMBER, "above 0")


def not_negative(kind: type[float]) -> Callable[[str], float]:
    return number(kind, 0, _LARGEST_NUMBER, "of 0 or more")


def number(kind: type[float], lowest: float, highest: float, wanted: str) -> Callable[[str], float]:
    """Unlike click's ranges, it refuses `nan`, which as a budget would never be used up."""
    problem = f"use a whole number {wanted}" if kind is int else f"use a number {wanted}"

    def convert(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            raise click.BadParameter(problem) from None
        if value > highest >= _LARGEST_NUMBER:
            raise click.BadParameter(f"{problem}, up to {highest:,}")
        if not lowest <= value <= highest:
            raise click.BadParameter(problem)
        return value

    return convert


def split_names(*lists: str) -> tuple[str, ...]:
    """The names in lists such as `a,b` or `a b`."""
    return tuple(" ".join(lists).replace(",", " ").split())
