"""Our classes for click's commands and groups. A group loads a subcommand's module only when it is used."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from gate.cli.options import SectionOption
from gate.cli.spellings import plainly_spelled
from gate.core.errors import UsageError
from gate.core.words import suggest

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class Subcommand(NamedTuple):
    target: str
    """As `module:name`."""
    summary: str


class Command(click.Command):
    """Its function returns the exit status."""

    def __init__(
        self, *args: Any, exclusive: Sequence[str] = (), allows_abbreviations: bool = False, **settings: Any
    ) -> None:
        """At most one of the options in `exclusive` may be given.

        Abbreviations are off by default, since a new option could make one ambiguous and break a script.
        """
        super().__init__(*args, **settings)
        self.exclusive = exclusive
        self.allows_abbreviations = allows_abbreviations

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = plainly_spelled(ctx, args, allows_abbreviations=self.allows_abbreviations)
        try:
            rest = super().parse_args(ctx, words)
        except click.UsageError as error:
            error.ctx = error.ctx or ctx  # So that the message can point to this command's help.
            raise
        clashing = [option for option in _options_given(ctx) if option in self.exclusive]
        if len(clashing) > 1 and not ctx.resilient_parsing:
            raise UsageError(f"{clashing[1]} is not allowed with {clashing[0]}.", "Drop one of them.")
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[tuple[str, str], list[tuple[str, str]]] = {("Options", ""): []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                section = option.section if isinstance(option, SectionOption) else ("Options", "")
                sections.setdefault(section, []).append(row)
        for (title, note), rows in sections.items():
            with formatter.section(title):
                if note:
                    formatter.write_text(note)
                formatter.write_dl(rows)


class Group(Command, click.Group):
    def __init__(self, *args: Any, subcommands: Mapping[str, Subcommand], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.subcommands = subcommands

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.subcommands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.subcommands:
            if ctx.resilient_parsing:
                return None
            raise UsageError(f"There is no command `{cmd_name}`.", suggest(cmd_name, self.subcommands))
        target, summary = self.subcommands[cmd_name]
        module, _, name = target.partition(":")
        command: click.Command = getattr(import_module(module), name)
        command.help = command.help or f"{summary[0].upper()}{summary[1:]}."
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(ctx, formatter)
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.summary) for name, each in self.subcommands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """From the table, where click's own would load every subcommand."""
        from click.shell_completion import CompletionItem

        names = [name for name in self.subcommands if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=self.subcommands[name].summary) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)


def unless_subcommand(function: Callable[..., int]) -> Callable[..., int]:
    """For a group that also works alone, as `review` does beside `review eval`. Its options are then its own."""

    @wraps(function)
    def call(**values: object) -> int:
        context = click.get_current_context()
        if context.invoked_subcommand is None:
            return function(**values)
        if given := _options_given(context):
            name = context.invoked_subcommand
            raise UsageError(f"{given[0]} cannot come before `{name}`.", f"See `{context.command_path} {name} --help`.")
        return 0

    return call


def _options_given(context: click.Context) -> list[str]:
    given = []
    for option in context.command.params:
        if context.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE:
            given.append(option.opts[0])
    return given
