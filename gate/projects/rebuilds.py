"""Ignored build output that a suite turns out to need, made from each tree by the project's own build script.

The working tree's own output is never used, since it may be of any other code.
"""

import os
from collections.abc import Callable
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.projects.command_runner import CommandRunner
from gate.projects.invocation import Invocation
from gate.projects.project import IsolatedProject
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult, SuiteRun, TestResult
from gate.repo.workspace import Workspace

Isolate = Callable[[Suite, str], tuple[Workspace, IsolatedProject]]


class BuildFailed(CannotVerify):
    def __init__(self, part: Suite, log: str, excerpt: str) -> None:
        self.details = f"The tests need the build of {part.manifest}, which failed.\n{excerpt}"
        self.part = part
        next_step = f"See {log} in the evidence. If the build needs more than its script, put that in `tests.setup`."
        super().__init__(self.details, next_step, "setup-failed")


class Rebuilds:
    def __init__(self, commands: CommandRunner, isolate: Isolate) -> None:
        self._commands = commands
        self._isolate = isolate
        self.needed: list[Suite] = []
        """The folders that the subject needed to have built. Every other tree gets the same."""
        self._parts_of: dict[Suite, list[Suite]] = {}
        self._done: dict[tuple[Path, Suite], BuildFailed | None] = {}

    def after_failure(self, run: SuiteRun, run_again: Callable[[], SuiteRun]) -> SuiteRun:
        """The subject's run, made again if a build may mend it."""
        commands, suite = self._commands, run.suite
        parts = suite.ecosystem.missing_builds(commands.project(suite), run)
        self._parts_of[suite] = parts
        fresh = [part for part in parts if part not in self.needed]
        if fresh:
            self.needed += fresh
            commands.leave_working_tree("the tests need a build")
        try:
            self._make(suite, commands.change.tree, parts)
        except BuildFailed as failure:
            return self._blamed(run, failure)
        return run_again() if fresh else run

    def prepare(self, suite: Suite, tree: str) -> None:
        """Before a run for comparison. Raises `CannotVerify`."""
        self._make(suite, tree, [part for part in self.needed if self._is_for(part, suite)])

    def _is_for(self, part: Suite, suite: Suite) -> bool:
        """A package of a workspace may use one that was built for an earlier suite."""
        return part.ecosystem is suite.ecosystem or part in self._parts_of.get(suite, ())

    def _blamed(self, run: SuiteRun, failure: BuildFailed) -> SuiteRun:
        """The code is at fault only if the base does build."""
        change, manifest = self._commands.change, failure.part.manifest
        try:
            self.prepare(run.suite, change.before)
        except CannotVerify:
            raise failure from None
        error = TestResult(manifest, "failed", manifest, None, f"The base builds. {failure.details}")
        return run._replace(result=SuiteResult(collection_errors={manifest: error}, started=True, finished=True))

    def _make(self, suite: Suite, tree: str, parts: list[Suite]) -> None:
        for part in parts:
            workspace, project = self._isolate(suite, tree)
            key = workspace.folder, part
            if key not in self._done:
                self._done[key] = self._build(part, workspace, project)
            if failure := self._done[key]:
                raise failure

    def _build(self, part: Suite, workspace: Workspace, project: IsolatedProject) -> BuildFailed | None:
        commands = self._commands
        label = f"the build of {part.manifest}"
        report = workspace.temp / f"build-{os.urandom(3).hex()}.report"
        env = project.variables()
        invocation = Invocation(part, Runner(label), commands.repo, workspace.tree, workspace.folder, env, report)
        launch = part.ecosystem.prepare_build(invocation)
        if launch is None:
            return None

        log_name = commands.output.evidence.unused_name("build", ".log")
        with commands.supervised(log_name) as (supervisor, log):
            variables = {**env, **launch.variables}
            status = supervisor.run(launch.command, invocation.folder, variables, commands.policy.timeout, label=label)
        commands.note(f"{log_name}.log: {label} on tree {workspace.tree[:7]}: status {status}")
        return None if status == 0 else BuildFailed(part, f"{log_name}.log", log.excerpt(label))
