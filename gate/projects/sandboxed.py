"""A tree of a project, checked out read-only, whose commands run in the sandbox."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from gate.projects.project import Project
from gate.projects.protocol import Suite
from gate.repo.ignored import is_local_file
from gate.repo.workspace import Workspace
from gate.system.environment import secret_values
from gate.system.sandbox.base import Access, Finished, Process, Sandbox
from gate.system.sandbox.limits import Limits
from gate.system.sandbox.unconfined import Unconfined

_LIMITS = Limits(memory_mb=4096, processes=256, disk_mb=256)


class SandboxedTree:
    """Commands see this tree and the project's installed packages. They get none of the user's settings or keys."""

    def __init__(self, project: Project, suite: Suite, workspace: Workspace, sandbox: Sandbox) -> None:
        """`workspace` is a scratch checkout for it alone, and `project` has that tree's own dependencies."""
        self.suite = suite
        self.tree = workspace.tree
        self.repo = project.repo
        self._sandbox = sandbox
        self.is_confined = not isinstance(sandbox, Unconfined)
        self.project = project
        self._workspace = workspace
        self.top = self._workspace.folder
        self.folder = self.top / suite.folder
        self._isolated = self.project.in_workspace(self._workspace)
        for path in self._workspace.borrowed:
            if is_local_file(self.top, path):
                (self.top / path).unlink()

        secrets = secret_values(project.machine.policy.env)
        self._variables = {name: value for name, value in project.machine.policy.env.items() if value not in secrets}
        for isolation in self._isolated.isolations:
            self._variables |= isolation.variables()

    def program(self, path: str) -> str:
        """The program to start in place of one of the environment's, so that it loads this tree's code."""
        return self._isolated.program(path)

    def new_scratch(self) -> Path:
        """An empty folder. It is a command's working directory, and the only one that it can write to."""
        return Path(tempfile.mkdtemp(prefix="sandbox-", dir=self._workspace.temp))

    def run(
        self,
        command: Sequence[str],
        scratch: Path,
        timeout: float,
        variables: Mapping[str, str] | None = None,
        readable: Sequence[Path] = (),
    ) -> Finished:
        access = self._access(scratch, variables, readable)
        return self._sandbox.run(
            command, scratch, timeout=timeout, env=access.env, readable=access.readable, limits=_LIMITS
        )

    def start(
        self,
        command: Sequence[str],
        scratch: Path,
        variables: Mapping[str, str] | None = None,
        readable: Sequence[Path] = (),
    ) -> AbstractContextManager[Process]:
        return self._sandbox.start(command, self._access(scratch, variables, readable))

    def _access(self, scratch: Path, variables: Mapping[str, str] | None, readable: Sequence[Path]) -> Access:
        paths = [self.top, *readable, *self._lent_folders(), *self._made_for_isolation()]
        for environment in self.project.environments:
            paths += environment.installed_folders()
        return Access(scratch, {**self._variables, **(variables or {})}, tuple(paths), network=False, limits=_LIMITS)

    def _lent_folders(self) -> list[Path]:
        """The checkout has only links into these."""
        lent = (self.repo.root / path for path in self._workspace.borrowed)
        return [folder for path in lent if path.is_dir() for folder in (path, path.resolve())]

    def _made_for_isolation(self) -> list[Path]:
        named = (Path(part) for value in self._variables.values() for part in value.split(os.pathsep))
        return [path for path in named if path.is_relative_to(self._workspace.temp)]
