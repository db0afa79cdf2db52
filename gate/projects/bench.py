"""The subject's workspace, the repository's lock, and supervised processes. Each is made on first use."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import SuitePolicy, TestsPolicy
from gate.projects.project import Project
from gate.projects.suites import plan_suites
from gate.repo.ignored import IgnoredFiles, ignored_files
from gate.results.archive.evidence import Evidence
from gate.results.archive.logs import Log
from gate.system.files import lock
from gate.system.git import Repository
from gate.system.progress import Progress

if TYPE_CHECKING:
    from gate.repo.workspace import Workspace
    from gate.secrets.redaction import Redactor
    from gate.system.processes import Supervisor


@dataclass
class Bench:
    repo: Repository
    change: Change
    policy: TestsPolicy
    installed_in: str | None
    temp: Path
    evidence: Evidence
    redactor: Callable[[], "Redactor"]
    progress: Progress
    cleanup: ExitStack
    _lock: IO[bytes] | None = None
    _set_up_in: Path | None = None
    _projects: dict[SuitePolicy, Project] = field(default_factory=dict)
    _reported: set[str] = field(default_factory=set)

    @cached_property
    def ignored(self) -> IgnoredFiles:
        return IgnoredFiles() if self.repo.is_bare else ignored_files(self.repo, self.policy.borrow)

    @cached_property
    def suites(self) -> list[SuitePolicy]:
        return plan_suites(self.repo, self.change.tree, self.policy)

    def project(self, suite: SuitePolicy | None = None) -> Project:
        """A suite's environment, or the one at the top of the repository."""
        suite = suite or self.policy.top_suite()
        if suite not in self._projects:
            self._projects[suite] = Project(
                self.repo, self.policy, suite, self.ignored, self.installed_in, self._set_up_in
            )
        return self._projects[suite]

    def note_setup(self) -> None:
        """It may have made a virtualenv, or installed pytest, so the environments are looked at again."""
        self._set_up_in = self.workspace.folder
        self._projects.clear()

    @cached_property
    def suites_fingerprint(self) -> list[str]:
        return [self.project(suite).fingerprint([suite.command or "", *self.policy.setup]) for suite in self.suites]

    @cached_property
    def workspace(self) -> "Workspace":
        from gate.repo.workspace import open_workspace

        self.take_turn()
        return open_workspace(self.repo, self.change, self.ignored, self.temp)

    @cached_property
    def variables(self) -> dict[str, str]:
        """For commands that run at the top of the workspace."""
        from gate.projects.python.imports import plan_imports

        return plan_imports(self.project(), self.workspace).variables()

    def take_turn(self) -> IO[bytes]:
        """Suites share ports and databases, so one repository's never runs twice at once."""
        if self._lock is None:
            patience = max(600, 2 * self.policy.timeout)
            try:
                held = lock(self.repo.state_dir / "suite.lock", patience, self.progress.waiting)
            except TimeoutError:
                raise CannotVerify(
                    f"Another gate has been running this repository's suite for over {patience:g} s.",
                    "Let it finish or stop it, then run again.",
                    "timeout",
                ) from None
            self._lock = self.cleanup.enter_context(held)
        return self._lock

    @contextmanager
    def supervised(self, name: str) -> Iterator[tuple["Supervisor", Log]]:
        """For running the project's commands into the log of that name, which is complete after the block."""
        from gate.system.processes import Supervisor

        with (
            self.evidence.log(f"{name}.log", self.redactor()) as log,
            Supervisor(log.write, self.temp, self.take_turn()) as supervisor,
        ):
            yield supervisor, log

    def workspace_changes(self) -> list[Finding]:
        found = self.workspace.changes_since(self.policy.may_change)
        fresh = [finding for finding in found if finding.is_obstacle or finding.id not in self._reported]
        self._reported.update(finding.id for finding in found)
        return fresh
