"""The lines of source that a change adds or edits, and the statements that they belong to."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from gate.checks.context import RunContext
from gate.projects.discovery import repository_layout
from gate.projects.syntax import Unmeasurable
from gate.repo.diff import added_lines
from gate.system.patterns import Patterns

_MOST_FILES = 500


class TracedFile(NamedTuple):
    content: bytes
    added: frozenset[int]
    statements: dict[int, int]
    """Every line of a changed statement, with that statement's first line."""


class ChangedLines:
    def __init__(self, context: RunContext) -> None:
        self.layout = repository_layout(context.repo, context.change)
        excluded = Patterns(context.policy.coverage.exclude)
        changed = context.repo.diff(self.layout.old_tree, self.layout.new_tree)
        paths = [file.path for file in changed if self._is_product(file.path) and not excluded.match(file.path)]
        self.paths = paths[:_MOST_FILES]
        self.beyond_limit = paths[_MOST_FILES:]

    def added(self, paths: Collection[str]) -> dict[str, frozenset[int]]:
        return added_lines(self.layout.repo, self.layout.old_tree, self.layout.new_tree, paths)

    @cached_property
    def traced(self) -> dict[str, TracedFile]:
        """The files that the gate can measure by itself, whether or not a statement of theirs changed."""
        files = {}
        traceable = [path for path in self.paths if self.layout.ecosystem_of(path).is_traced]
        for path, added in self.added(traceable).items():
            content = self.layout.read(self.layout.new, path) or b""
            try:
                first_lines = self.layout.ecosystem_of(path).syntax().statements(content)
            except Unmeasurable:
                continue
            changed = {first_lines[line] for line in added if line in first_lines}
            files[path] = TracedFile(
                content, added, {line: first for line, first in first_lines.items() if first in changed}
            )
        return files

    def statements(self) -> dict[str, dict[int, int]]:
        """What the suite is to watch."""
        return {path: file.statements for path, file in self.traced.items() if file.statements}

    def _is_product(self, path: str) -> bool:
        layout = self.layout
        is_first_commit = not layout.old  # All of it is new, so there is no change to measure.
        if is_first_commit or path not in layout.new:
            return False
        return layout.is_product(path)
