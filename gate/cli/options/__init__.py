"""Options that several commands share, and the means to declare them once."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class SectionOption(click.Option):
    """An option that the help lists under a heading."""

    section = ("Options", "")
    """The heading, and a note below it."""


class OptionalValue(SectionOption):
    """An option such as `--pr [N]`. `alone` is its value when none is written.

    click's own optional value reads `--write=-x` as two options.
    """

    LEFT_OUT = "\0"
    """Stands for the missing value while click parses. No command line can hold this character."""

    def __init__(self, *args: Any, alone: object, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.alone = alone

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        return self.alone if value == self.LEFT_OUT else super().type_cast_value(ctx, value)


def option(*names: str, **settings: Any) -> SectionOption:
    """A member of an `option_group`."""
    return SectionOption(names, **settings)


def option_group(
    parameter: str, build: Callable[..., object], *options: SectionOption, title: str = "Options", note: str = ""
) -> Decorator:
    """Adds the options to a command, whose function gets them as one parameter: what `build` makes of them."""
    for each in options:
        each.section = (title, note)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: object, **values: object) -> object:
            own = {each.name: values.pop(each.name) for each in options if each.name}
            return function(*args, **values, **{parameter: build(**own)})

        # This is where click's decorators collect parameters, the last first.
        vars(call).setdefault("__click_params__", []).extend(reversed(options))
        return call

    return decorate


def format_option(formats: Sequence[str] = ("text", "json")) -> Decorator:
    """The first format is the default."""
    choice = click.Choice(formats)
    return click.option("--format", "format_name", type=choice, default=formats[0], help=f"default: {formats[0]}")
