"""Runs the project's commands on the subject: in its workspace, one gate at a time, and into a redacted log."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Self

from gate.core.change import Change
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import TestsPolicy
from gate.projects import ECOSYSTEMS
from gate.projects.project import Machine, Project
from gate.projects.protocol import Suite
from gate.repo.ignored import IgnoredFiles, ignored_files
from gate.results.archive.evidence import Evidence
from gate.results.archive.logs import Log
from gate.system.files import lock
from gate.system.git import Repository
from gate.system.progress import Progress

if TYPE_CHECKING:
    from gate.repo.workspace import Workspace
    from gate.results.detached.following import Follower
    from gate.secrets.redaction import Redactor
    from gate.system.processes import Supervisor

_LEAST_PATIENCE = 600


class Output(NamedTuple):
    """Where the commands' files and words go."""

    temp: Path
    evidence: Evidence
    progress: Progress
    redactor: Callable[[], "Redactor"]


class CommandRunner:
    """The workspace and the lock are made on first use, so that a cached run pays for neither."""

    def __init__(
        self,
        repo: Repository,
        change: Change,
        policy: TestsPolicy,
        installed_in: str | None,
        output: Output,
        *,
        is_detached: bool = False,
    ) -> None:
        self.repo = repo
        self.change = change
        self.policy = policy
        self.output = output
        self.cleanup = ExitStack()
        self.started = time.time()
        self.meanwhile: Callable[[], None] = lambda: None
        """Whoever waits for a process calls it now and then. It may raise, to end the wait and the process."""
        self._installed_in = installed_in
        self._is_detached = is_detached
        self._lock: IO[bytes] | None = None
        self._workspace: Workspace | None = None
        self._left_workspace: Workspace | None = None
        self._set_up_in: Path | None = None
        self._projects: dict[Suite | None, Project] = {}
        self._reported: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    @cached_property
    def ignored(self) -> IgnoredFiles:
        if self.repo.is_bare:
            return IgnoredFiles()
        return ignored_files(self.repo, self.policy.borrow)

    def project(self, suite: Suite | None = None) -> Project:
        """A suite's environment, or the one at the top of the repository."""
        if suite not in self._projects:
            tree = self.change.tree
            machine = Machine(
                ECOSYSTEMS, self.repo, tree, self.policy, self.ignored, self._installed_in, self._set_up_in
            )
            self._projects[suite] = Project(machine, suite)
        return self._projects[suite]

    def note_setup(self) -> None:
        """The setup may have made an environment or installed a runner, so they are all looked for again."""
        self._set_up_in = self.workspace.folder
        self._projects.clear()

    @property
    def workspace(self) -> "Workspace":
        from gate.repo.workspace import open_workspace, scratch_workspace

        if self._workspace is None:
            self.take_turn()
            change, temp = self.change, self.output.temp
            if self._is_detached:  # Whoever started it goes on editing.
                reason = "the run is detached"
                self._workspace = scratch_workspace(self.repo, change.tree, change.head, self.ignored, temp, reason)
            else:
                self._workspace = open_workspace(
                    self.repo, change, self.ignored, temp, self.project().read_from_above()
                )
        return self._workspace

    def scratch_checkout(self, tree: str, reason: str) -> "Workspace":
        from gate.repo.checkout import lend
        from gate.repo.workspace import scratch_workspace

        subject = self.workspace
        other = scratch_workspace(self.repo, tree, self.change.head, self.ignored, self.output.temp, reason)
        if self.policy.setup:
            # The setup ran only in the subject's folder, so bring along what it built there.
            built = ignored_files(Repository.nested_at(subject.folder), ())
            lend(subject.folder, other.folder, [*built.borrowed, *(path.rstrip("/") for path in built.foreign)])
        return other

    def leave_working_tree(self, reason: str) -> None:
        """From now on, the subject is tested in a scratch checkout."""
        if self.workspace.in_place:
            self._left_workspace, self._workspace = self.workspace, self.scratch_checkout(self.change.tree, reason)
            vars(self).pop("variables", None)

    @property
    def why_scratch(self) -> str | None:
        """Why the commands ran in a scratch checkout. None if they ran in place, or none ran."""
        return self._workspace.why_scratch if self._workspace else None

    @cached_property
    def variables(self) -> dict[str, str]:
        """For commands that run at the top of the workspace."""
        return self.project().in_workspace(self.workspace).variables()

    def take_turn(self) -> IO[bytes]:
        """Suites share ports and databases, so one repository's never runs twice at once."""
        if self._lock is None:
            patience = max(_LEAST_PATIENCE, 2 * self.policy.timeout)
            try:
                held = lock(self.repo.state_dir / "suite.lock", patience, self._while_waiting)
            except TimeoutError:
                raise CannotVerify(
                    f"Another gate has been running this repository's suite for over {patience:g} s.",
                    "Let it finish or stop it, then run again.",
                    "timeout",
                ) from None
            self._lock = self.cleanup.enter_context(held)
        return self._lock

    def _while_waiting(self) -> None:
        self.output.progress.waiting()
        if not self._is_detached:
            self._follower.join_or_cancel(self.change.tree)

    @cached_property
    def _follower(self) -> "Follower":
        from gate.results.detached.following import Follower

        return Follower(self.repo, lambda lines: self.output.progress.announce(lines, lines))

    @contextmanager
    def supervised(self, name: str) -> Iterator[tuple["Supervisor", Log]]:
        """For running commands into the log of that name, which is complete after the block."""
        from gate.system.processes import Supervisor

        self.output.progress.show_news()  # Nobody knows how long these commands will take.
        with (
            self.output.evidence.log(f"{name}.log", self.output.redactor()) as log,
            Supervisor(log.write, self.output.temp, self.take_turn()) as supervisor,
        ):
            yield supervisor, log

    def note(self, text: str) -> None:
        """For --verbose. A command's own words may hold a secret."""
        self.output.progress.note(self.output.redactor().text(text))

    def workspace_changes(self) -> list[Finding]:
        """What the commands did to the subject's files. A warning is given once; an obstacle each time."""
        found = self.workspace.changes_since(self.policy.may_change)
        if self._left_workspace:
            found += self._left_workspace.changes_since(self.policy.may_change)
        fresh = [finding for finding in found if finding.is_obstacle or finding.id not in self._reported]
        self._reported.update(finding.id for finding in found)
        return fresh
