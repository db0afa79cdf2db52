"""The option that hands a review to an agent."""

import os
import shlex
import shutil

import click


def _command(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError:
        raise click.BadParameter("a quotation mark is not closed") from None
    program = shutil.which(words[0]) if words else None
    if not program:
        raise click.BadParameter("there is no such program")
    return [os.path.abspath(program), *words[1:]]


acp_option = click.option("--acp", metavar="COMMAND", type=_command, help="hand the review to this ACP agent")
