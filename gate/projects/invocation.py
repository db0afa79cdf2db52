"""One run of a suite in a checkout: what its ecosystem is given, with helpers for reading the report."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import decode, strip_ansi
from gate.projects.protocol import Runner, Suite
from gate.projects.results import Selection, Watch
from gate.system.git import Repository, TreeEntry

_PLACE = regex(r"(?:file://|(?<![^\s(]))([^\s():]{1,500}):(\d{1,9})")
_STACK_FRAME = regex(r"\s+at ")
_MESSAGE_LINES = 14
_LINE_LENGTH = 300


class Launch(NamedTuple):
    command: list[str]
    variables: Mapping[str, str] = {}
    """To add to the project's."""


class Turn(NamedTuple):
    """For a run beside the suite, which must leave alone all that the two could share."""

    own_folders: tuple[Path, ...]
    """Where it may write all the same."""
    file: Path | None
    """It waits for the lock on this file, and then runs the tests that the file names. With None it ends instead."""


@dataclass(frozen=True)
class Invocation:
    suite: Suite
    runner: Runner
    repo: Repository
    tree: str
    top: Path
    """The checkout that holds the tree."""
    env: Mapping[str, str]
    report: Path
    """A name outside the checkout for the runner's report. With other suffixes, it names further files of this run."""
    selection: Selection | None = None
    """None for the whole suite, run just as the project runs it."""
    watch: Watch | None = None
    turn: Turn | None = None
    is_running: bool = False
    """The report is read while it is being written, so reading it must not tidy anything up."""

    @property
    def folder(self) -> Path:
        return self.top / self.suite.folder

    @property
    def files(self) -> Mapping[str, TreeEntry]:
        return self.repo.entries(self.tree)

    @property
    def is_comparison(self) -> bool:
        return self.selection is not None

    @property
    def chosen(self) -> list[str]:
        """The test files to run, from the suite's folder. An empty list means all. A runner may run more."""
        if self.selection is None or self.selection.files is None:
            return []
        return [path.removeprefix(self.suite.prefix) for path in self.selection.files if path in self.files]

    def text(self, path: str) -> str:
        """A file of the checkout, or "" if it cannot be read."""
        try:
            return decode((self.top / path).read_bytes())
        except (OSError, ValueError):
            return ""

    def path(self, file: str) -> str | None:
        """The tree's path for a file that is absolute, or relative to the suite's folder."""
        path = os.path.relpath(os.path.join(self.folder, file), self.top)
        return path if path in self.files else None

    def place(self, text: str, own: str | None = None) -> tuple[str | None, int | None]:
        """The first `file:line` of the tree in a message. A line in `own`, the test's file, comes before others."""
        places = []
        for file, line in _PLACE.findall(text):
            path = self.path(file)
            if path and path == own:
                return path, int(line)
            if path:
                places.append((path, int(line)))
        return places[0] if places else (own, None)

    def message(self, text: str, path: str | None = None, line: int | None = None) -> str:
        """A failure without its stack, below the line of source at which it arose."""
        text = strip_ansi(text).replace(f"file://{self.top}/", "").replace(f"{self.top}/", "")
        rows = [row for row in text.splitlines() if row.strip() and not _STACK_FRAME.match(row)]
        source = self.text(path).split("\n")[line - 1 : line] if path and line else []
        return "\n".join(row.strip()[:_LINE_LENGTH] for row in [*source, *rows[:_MESSAGE_LINES]])

    def lines(self, report: Path | None = None) -> Iterator[str]:
        report = report or self.report
        if report.exists():
            with report.open("rb") as file:
                for line in file:
                    yield strip_ansi(decode(line).rstrip("\r\n"))

    def recorded(self, command: list[str]) -> list[str]:
        """The command, with all that it prints copied to the report."""
        report, status = shlex.quote(str(self.report)), shlex.quote(str(self.report.with_suffix(".status")))
        # The status goes through a file, since a plain `sh` has no `pipefail`.
        script = f'{{ {shlex.join(command)} 2>&1; echo $? >{status}; }} | tee -i {report}; exit "$(cat {status})"'
        return ["/bin/sh", "-c", script]

    def need(self, program: str) -> None:
        if not shutil.which(program, path=self.env.get("PATH")):
            raise CannotVerify(
                f"`{program}` is not on PATH, and the tests of {self.suite.manifest} need it.",
                "Install it, or list the suites to run in `tests.suites`.",
                "no-runner",
            )
