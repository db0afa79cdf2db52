"""What a check is, and what it is given. `gate.api` exports both for other packages' checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from gate.checks.context import RunContext
from gate.core.change import Change
from gate.core.findings import CheckResult
from gate.core.rules import Rule
from gate.core.text import decode

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class CheckInput(Generic[Settings]):
    change: Change
    settings: Settings
    """The check's table in the governing policy."""
    earlier: Mapping[str, CheckResult]
    """The results of the checks that it runs `after`, before any waiver. One that was left out is absent."""
    context: RunContext
    """For the built-in checks. It is no part of the public interface."""

    def read(self, path: str) -> bytes | None:
        """A file of the subject, which may differ from the one on disk. None if it has no such file."""
        return self.context.repo.read_file(self.change.tree, path)

    def read_before(self, path: str) -> bytes | None:
        """The file as it was before the change."""
        return self.context.repo.read_file(self.change.before, path)

    def added_lines(self, path: str) -> dict[int, str]:
        """The lines that the change adds or edits in a file, by their numbers in the subject."""
        from gate.repo.diff import added_lines

        numbers = added_lines(self.context.repo, self.change.before, self.change.tree, [path])[path]
        lines = decode(self.read(path) or b"").split("\n")
        return {number: line.removesuffix("\r") for number, line in enumerate(lines, 1) if number in numbers}


class Check(Generic[Settings]):
    name: str = ""
    """As `--only` and the report call it. Another package's check takes the name of its entry point."""
    rules: Mapping[str, Rule] = {}
    """What it can find, by id."""
    settings_type: type[Settings] | None = None
    """A dataclass, whose annotations and defaults are the schema of the check's table in the policy."""
    after: tuple[str, ...] = ()
    """The checks that must run first, and whose results it is given."""
    runs_last: bool = False
    """It is given every other check's result. Only those that run `after` it come later. Built-in checks only."""
    runs_project_code: bool = False
    """It must wait while another gate runs this repository's commands."""
    runs_suite: bool = False
    """The policy's setup and teardown surround it."""

    def prepare(self, given: CheckInput[Settings]) -> None:
        """Called on every selected check before the first one runs."""

    def cache_key(self, given: CheckInput[Settings]) -> str | None:
        """All that a pass depends on, besides the policy and the check's own version. With None, it always runs."""
        return None

    def run(self, given: CheckInput[Settings]) -> CheckResult:
        """Raise `CannotVerify` where it cannot find out. That, like any other exception, is never a pass."""
        raise NotImplementedError
