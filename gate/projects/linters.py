"""What the gate knows of a linter or a type checker. Each ecosystem lists its own."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple


class Problem(NamedTuple):
    file: str
    """As the tool names it."""
    line: int
    message: str


def reader(pattern: str) -> Callable[[str], Iterable[Problem]]:
    """For a tool that prints a problem on a line. The pattern has the groups `file`, `line` and `message`."""

    def read(output: str) -> Iterable[Problem]:
        matches = re.finditer(pattern, output, re.M)
        return [Problem(match["file"], int(match["line"]), match["message"].strip()) for match in matches]

    return read


READ_COLONS = reader(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d{1,9}):(?:\d+:)? (?P<message>(?!note:).+)")


class Linter(NamedTuple):
    name: str
    settings: Mapping[str, str]
    """By a pattern for a file's name, the section that is the tool's, or "" where all of the file is."""
    suppression: str
    """A pattern for the comment or attribute that switches it off in the code. The code must work without it."""
    command: tuple[str, ...]
    """It runs in the folder of its settings."""
    read: Callable[[str], Iterable[Problem]] = READ_COLONS
    variables: Mapping[str, str] = {}
    """`{temp}` stands for a folder that lasts as long as the run."""
    default_targets: tuple[str, ...] = ()
    """Further arguments, for settings that name no files to check."""
