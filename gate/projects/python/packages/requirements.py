"""Requirements as pip and pyproject.toml write them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from packaging.requirements import InvalidRequirement, Requirement

from gate.core.regex import regex

_INCLUDE = regex(r"(?:-r|--requirement|(?P<constraint>-c|--constraint))[ =]*(?P<path>\S+)")
_COMMENT_OR_OPTION = regex(r"(?:^|\s)#.*|\s--[\w-]+.*")

Read = Callable[[str], str]
"""A file's text by its path, or "" if the tree lacks it."""


def parse(lines: Iterable[object]) -> list[Requirement]:
    """What is no named requirement, such as a path or an option, is left out."""
    requirements = []
    for line in lines:
        try:
            requirements.append(Requirement(_COMMENT_OR_OPTION.sub("", str(line)).strip()))
        except InvalidRequirement:
            continue
    return requirements


class RequirementsFile:
    """One with all that it includes."""

    def __init__(self, lines: Iterable[str], folder: str, read: Read) -> None:
        self.requirements: list[Requirement] = []
        self.constraints: list[Requirement] = []
        self.included: list[str] = []
        self._read = read
        self._add(lines, folder, self.requirements)

    def _add(self, lines: Iterable[str], folder: str, into: list[Requirement]) -> None:
        for line in lines:
            include = _INCLUDE.match(line.strip())
            if include is None:
                into += parse([line])
                continue
            path = posixpath.normpath(posixpath.join(folder, include["path"]))
            if path not in self.included:
                self.included.append(path)
                lines_there = _logical_lines(self._read(path))
                self._add(lines_there, posixpath.dirname(path), self.constraints if include["constraint"] else into)


def _logical_lines(text: str) -> Iterator[str]:
    yield from re.sub(r"\\\r?\n", " ", text).splitlines()
