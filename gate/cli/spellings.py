"""Where our command line differs from click's: which words are options, and which are values.

click takes whatever follows an option as its value, so that `--task $UNSET --staged` would verify the wrong tree. It
also takes every other word that starts with a dash for an option, even a task such as "- fix the total". The words
are therefore rewritten first, into a form that can be read in only one way.
"""

import re
from collections import deque

import click

from gate.cli.options import OptionalValue

_NEGATIVE_NUMBER = re.compile(r"-\d*\.?\d+")


def plainly_spelled(context: click.Context, words: list[str], *, allows_abbreviations: bool) -> list[str]:
    """Each option followed by its value, then `--` and the arguments."""
    known = _options_by_name(context)
    options: list[str] = []
    arguments: list[str] = []
    remaining = deque(words)
    while remaining:
        word = remaining.popleft()
        if word == "--":
            break
        if _is_option(word, known):
            if allows_abbreviations:
                word = _in_full(word, known)
            options += _with_value(word, remaining, known, context)
            continue
        arguments.append(word)
        if isinstance(context.command, click.Group):  # The rest belongs to the subcommand.
            break
    arguments += remaining
    return [*options, "--", *arguments] if arguments else options


def _options_by_name(context: click.Context) -> dict[str, click.Option]:
    known: dict[str, click.Option] = {}
    for option in context.command.get_params(context):
        if isinstance(option, click.Option):
            known |= dict.fromkeys([*option.opts, *option.secondary_opts], option)
    return known


def _is_option(word: str, known: dict[str, click.Option]) -> bool:
    if word == "-" or not word.startswith("-"):
        return False
    if word.partition("=")[0] in known or word[:2] in known:
        return True
    return " " not in word and not _NEGATIVE_NUMBER.fullmatch(word)


def _in_full(word: str, known: dict[str, click.Option]) -> str:
    fitting = [name for name in known if name.startswith(word)]
    return fitting[0] if len(fitting) == 1 else word


def _with_value(word: str, remaining: deque[str], known: dict[str, click.Option], context: click.Context) -> list[str]:
    """The option, and its value if it takes one. That may be the first of `remaining`, which is then removed."""
    name, equals_sign, value = word.partition("=")
    option = known.get(name)
    if option is None or option.is_flag:
        return [word]
    if equals_sign:
        return [name, value]
    if remaining and not _is_option(remaining[0], known):
        return [name, remaining.popleft()]
    if isinstance(option, OptionalValue):
        return [name, OptionalValue.LEFT_OUT]
    if context.resilient_parsing:  # The shell is completing this very value.
        return []
    raise click.UsageError(f"{name} needs a value.", context)
