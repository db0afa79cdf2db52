"""Gets a suite ready to start on any tree: its runner, its dependencies, its builds and a checkout.

A cached run loads this module, so what only a real run needs is imported late.
"""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gate.core.errors import CannotVerify
from gate.projects.command_runner import CommandRunner
from gate.projects.project import IsolatedProject, Project
from gate.projects.protocol import Runner, Suite
from gate.projects.services import Services

if TYPE_CHECKING:
    from gate.projects.execution import Execution
    from gate.projects.rebuilds import Rebuilds
    from gate.projects.results import Selection, SuiteRun, Watch
    from gate.repo.workspace import Workspace

Manner = Literal["alone", "standby", "beside"]
"""A standby waits for its turn at the first thing that it could share with the suite. A run beside it ends there."""


class Launcher:
    def __init__(self, commands: CommandRunner) -> None:
        self._commands = commands
        self._subject = commands.change.tree
        self.services = Services(commands)
        self.broken_wrappers: dict[Suite, SuiteRun] = {}
        """The runs of detected commands that gave way to their fallback."""
        self.workspaces: dict[str, Workspace] = {}
        """By tree."""
        self._isolated: dict[tuple[Suite, Path], IsolatedProject] = {}
        self._projects: dict[tuple[Suite, str], Project | CannotVerify] = {}

    @cached_property
    def rebuilds(self) -> Rebuilds:
        from gate.projects.rebuilds import Rebuilds

        return Rebuilds(self._commands, self.isolate)

    def choose_runner(self, suite: Suite, tree: str) -> Runner:
        runner = suite.ecosystem.choose_runner(self.project(suite, tree), suite, tree)
        return runner.fallback if runner.fallback and suite in self.broken_wrappers else runner

    def project(self, suite: Suite, tree: str) -> Project:
        """With that tree's own dependencies. Raises `CannotVerify` if they cannot be had."""
        from gate.projects.dependencies import with_dependencies_of

        self.services.start()  # The setup may install them, and the runner.
        project = self._commands.project(suite)
        if not self._commands.policy.match_dependencies:
            return project
        if (suite, tree) not in self._projects:
            try:
                self._projects[suite, tree] = with_dependencies_of(self._commands, project, tree)
            except CannotVerify as error:
                self._projects[suite, tree] = error  # Each further check would wait for the same failure.
        found = self._projects[suite, tree]
        if isinstance(found, CannotVerify):
            raise found
        return found

    def isolate(self, suite: Suite, tree: str) -> tuple[Workspace, IsolatedProject]:
        """A folder that holds the tree, and the project set up to load its code from there."""
        project = self.project(suite, tree)
        if tree == self._subject:
            if project.mismatches:
                self._commands.leave_working_tree(
                    "the packages in the working tree do not match the code being checked"
                )
            self.workspaces[tree] = self._commands.workspace
        elif tree not in self.workspaces:
            self.workspaces[tree] = self._commands.scratch_checkout(tree, "for comparison")

        workspace = self.workspaces[tree]
        key = suite, workspace.folder
        if key not in self._isolated:
            self._isolated[key] = project.in_workspace(workspace)
        return workspace, self._isolated[key]

    def prepare(
        self, suite: Suite, tree: str, selection: Selection | None, watch: Watch | None, manner: Manner = "alone"
    ) -> Execution:
        """Raises `CannotVerify`, also where the run cannot be made in that manner."""
        from gate.projects.execution import Execution
        from gate.projects.invocation import Invocation, Turn

        if manner != "alone" and not self._can_overlap(suite, tree):
            raise CannotVerify("This run has to wait for the suite.", "")
        runner = self.choose_runner(suite, tree)
        if runner.source:  # It may tidy up or reformat, which must not happen to the user's files.
            self._commands.leave_working_tree(f"the gate took the command from {runner.source}")
        if tree != self._subject:
            self.rebuilds.prepare(suite, tree)
        workspace, project = self.isolate(suite, tree)
        report = workspace.temp / f"suite-{os.urandom(3).hex()}.report"
        env = project.variables()

        turn = None
        own_checkout = () if tree == self._subject else (workspace.folder,)
        if manner == "standby":
            turn = Turn(own_checkout, report.with_suffix(".turn"))
        elif manner == "beside":
            temp = report.with_suffix(".tmp")
            temp.mkdir()
            env = {**env, "TMPDIR": str(temp)}
            turn = Turn((*own_checkout, temp), None)

        repo = self._commands.repo
        invocation = Invocation(suite, runner, repo, tree, workspace.folder, env, report, selection, watch, turn)
        return Execution(self._commands, invocation, project)

    def _can_overlap(self, suite: Suite, tree: str) -> bool:
        """An installation or a build could disturb the suite, and would hold up the gate while it follows that."""
        commands = self._commands
        if tree != self._subject:
            environments = commands.project(suite).environments if commands.policy.match_dependencies else ()
            needs_packages = any(each.compare(tree, commands.change.before) for each in environments)
            if needs_packages or self.rebuilds.needed:
                return False
        return self.choose_runner(suite, tree).takes_turns
