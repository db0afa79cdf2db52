"""What a toolchain is given for one run, and what it must provide."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gate.core.errors import CannotVerify
from gate.projects.results import Selection, SuiteResult
from gate.projects.toolchains.discovery import NativeSuite
from gate.system.git import Repository, TreeEntry
from gate.system.processes import shell

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PLACE = re.compile(r"(?:file://|(?<![^\s(]))([^\s():]{1,500}):(\d{1,9})")
_MESSAGE_LINES = 14


@dataclass(frozen=True)
class Site:
    suite: NativeSuite
    repo: Repository
    tree: str
    top: Path
    """The checkout that holds the tree."""
    env: Mapping[str, str]
    report: Path
    """A name outside the checkout, for the runner's report."""
    selection: Selection | None = None

    @property
    def folder(self) -> Path:
        return self.top / self.suite.folder

    @property
    def files(self) -> Mapping[str, TreeEntry]:
        return self.repo.entries(self.tree)

    @property
    def chosen(self) -> list[str]:
        """The files to run, from the suite's folder. None of them means all, and running more is allowed."""
        paths = (self.selection.files if self.selection else None) or ()
        return [path.removeprefix(self.suite.prefix) for path in paths if path in self.files]

    def text(self, path: str) -> str:
        try:
            return (self.top / path).read_text(errors="replace")
        except (OSError, ValueError):
            return ""

    def path(self, file: str) -> str | None:
        """The tree's path for a file that is absolute, or relative to the suite's folder."""
        path = os.path.relpath(os.path.join(self.folder, file), self.top)
        return path if path in self.files else None

    def place(self, text: str, own: str | None = None) -> tuple[str | None, int | None]:
        """The first `file:line` of the tree in a message, in the test's own file if there is one."""
        places = [(path, int(line)) for file, line in _PLACE.findall(text) if (path := self.path(file))]
        return next((place for place in places if place[0] == own), places[0] if places else (own, None))

    def message(self, text: str, path: str | None = None, line: int | None = None) -> str:
        """A failure without its stack, below the line of source at which it arose."""
        rows = _COLOUR.sub("", text).replace(f"file://{self.top}/", "").replace(f"{self.top}/", "").splitlines()
        rows = [row.strip()[:300] for row in rows if row.strip() and not re.match(r"\s+at ", row)]
        source = self.text(path).split("\n")[line - 1 : line] if path and line else []
        return "\n".join([*(row.strip()[:300] for row in source), *rows[:_MESSAGE_LINES]])

    def lines(self, report: Path | None = None) -> Iterator[str]:
        if (report := report or self.report).exists():
            with report.open(errors="replace", newline="\n") as file:
                yield from (_COLOUR.sub("", line.rstrip("\r\n")) for line in file)

    def recorded(self, command: list[str]) -> list[str]:
        """The command, with all that it prints copied to the report."""
        return shell(f"{shlex.join(command)} 2>&1 | tee {shlex.quote(str(self.report))}")

    def need(self, program: str) -> None:
        if not shutil.which(program, path=self.env.get("PATH")):
            raise CannotVerify(
                f"`{program}` is not on PATH, and the tests of {self.suite.manifest} need it.",
                "Install it, or list the suites to run in `tests.suites`.",
                "no-runner",
            )


class Toolchain(Protocol):
    def describe(self, repo: Repository, tree: str, suite: NativeSuite) -> str:
        """The command as a person would type it."""

    def require(self, site: Site) -> None:
        """Raises unless all that a run needs is installed. Runs nothing."""

    def prepare(self, site: Site) -> tuple[list[str], dict[str, str]]:
        """The command, and the variables to add."""

    def read(self, site: Site) -> SuiteResult | None:
        """None where the runner gives no report."""
