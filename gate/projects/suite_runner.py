"""Runs the suites: each one whole on the subject, and chosen tests on any other tree.

A cached run loads this module for the suites' fingerprint, so what only a real run needs is imported late.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects import ECOSYSTEMS
from gate.projects.command_runner import CommandRunner
from gate.projects.discovery import find_suites
from gate.projects.project import IsolatedProject
from gate.projects.protocol import Observer, Runner, Suite
from gate.projects.services import Services
from gate.repo.ignored import ignored_files
from gate.system.files import remove_tree
from gate.system.git import Repository

if TYPE_CHECKING:
    from gate.projects.invocation import Invocation
    from gate.projects.results import Selection, SuiteResult, SuiteRun
    from gate.repo.workspace import Workspace

# An old test can hang on new code. Chosen tests get this long, plus a few times what the whole suite took.
_SIDE_RUN_SECONDS = 60


class SuiteRunner:
    def __init__(self, commands: CommandRunner) -> None:
        self.commands = commands
        self.repo = commands.repo
        self.change = commands.change
        self.policy = commands.policy
        self._services = Services(commands)
        self._statements_to_watch: Callable[[], dict[str, dict[int, int]]] = dict
        self._watches_each_test = False
        self._full_runs: dict[Suite, SuiteRun] = {}
        self._isolated: dict[tuple[Suite, Path], IsolatedProject] = {}
        self._workspaces: dict[str, Workspace] = {}

    @cached_property
    def suites(self) -> list[Suite]:
        return find_suites(self.repo, self.change.tree, self.policy)

    @cached_property
    def fingerprint(self) -> list[str]:
        """Changes with anything outside the tree that could change a suite's result."""
        setup = self.policy.setup
        return [self.commands.project(suite).fingerprint([suite.command, *setup]) for suite in self.suites]

    def watch(self, statements: Callable[[], dict[str, dict[int, int]]], *, per_test: bool) -> None:
        """Asks the full runs to note which of these statements run. They are looked up only if a suite runs."""
        self._statements_to_watch = statements
        self._watches_each_test |= per_test

    def choose_runner(self, suite: Suite, tree: str) -> Runner:
        self._services.start()  # The setup may install the runner.
        return suite.ecosystem.choose_runner(self.commands.project(suite), suite, tree)

    def full_run(self, suite: Suite) -> SuiteRun:
        """Made once, however many checks ask."""
        if suite not in self._full_runs:
            self._full_runs[suite] = self._run(suite, self.change.tree, None, "tests", self.policy.timeout)
        return self._full_runs[suite]

    def run(self, suite: Suite, tree: str, selection: Selection, log: str, limit: float | None = None) -> SuiteRun:
        if not limit:
            whole_seconds = self._full_runs[suite].seconds if suite in self._full_runs else 0
            limit = min(self.policy.timeout, _SIDE_RUN_SECONDS + 4 * whole_seconds)
        return self._run(suite, tree, selection, log, limit)

    def suites_pass(self) -> bool:
        try:
            runs = [self.full_run(suite) for suite in self.suites]
        except CannotVerify:
            return False
        return all(run.passed for run in runs)

    def discard(self, tree: str) -> None:
        """Deletes a comparison's checkout early, where there are many."""
        if tree != self.change.tree and tree in self._workspaces:
            remove_tree(self._workspaces.pop(tree).folder)

    def finish(self) -> list[Finding]:
        """Runs the teardown, and sees whether the subject is still what was tested."""
        findings = self._services.stop()
        if self._workspaces:
            findings += self.commands.workspace_changes()
        return findings

    def _run(self, suite: Suite, tree: str, selection: Selection | None, log_name: str, limit: float) -> SuiteRun:
        from gate.projects.invocation import Invocation
        from gate.projects.results import SuiteRun, Watch

        runner = self.choose_runner(suite, tree)
        workspace = self._workspace(tree)
        project = self._isolated_project(suite, workspace)
        report = workspace.temp / f"suite-{os.urandom(3).hex()}.report"
        watch = selection.watch if selection else Watch(self._statements_to_watch(), self._watches_each_test)
        env = project.variables()
        invocation = Invocation(suite, runner, self.repo, tree, workspace.folder, env, report, selection, watch)

        suite.ecosystem.check_environment(invocation)
        launch = suite.ecosystem.prepare(invocation)
        observers = _observers(invocation)
        variables = {**env, **launch.variables}
        for observer in observers:
            variables |= observer.variables()
        command = [project.program(launch.command[0]), *launch.command[1:]]

        output = self.commands.output
        log_name = output.evidence.unused_name(log_name, ".log")
        started = time.time()
        with self.commands.supervised(log_name) as (supervisor, log):
            output.progress.watch(launch.progress)
            status = supervisor.run(command, invocation.folder, variables, limit, label=runner.display)
        result, obstacle = _read_results(invocation, project)
        if status == 0 and obstacle is None:
            obstacle = _early_end(observers, log.recent_text())

        run = SuiteRun(
            suite=suite,
            runner=runner,
            folder=workspace.folder,
            result=result,
            status=status,
            started=started,
            seconds=time.time() - started,
            log=f"{log_name}.log",
            excerpt=log.excerpt(runner.display),
            recent_output=log.recent_text(),
            obstacle=obstacle,
        )
        self.commands.note(f"{run.log}: `{runner.display}` on tree {tree[:7]}: status {status}, {run.seconds:.2f} s")
        return run

    def _isolated_project(self, suite: Suite, workspace: Workspace) -> IsolatedProject:
        key = suite, workspace.folder
        if key not in self._isolated:
            self._isolated[key] = self.commands.project(suite).in_workspace(workspace)
        return self._isolated[key]

    def _workspace(self, tree: str) -> Workspace:
        from gate.repo.checkout import lend
        from gate.repo.workspace import scratch_workspace

        subject = self._workspaces.setdefault(self.change.tree, self.commands.workspace)
        if tree not in self._workspaces:
            ignored, temp = self.commands.ignored, self.commands.output.temp
            other = scratch_workspace(self.repo, tree, self.change.head, ignored, temp, "for comparison")
            if self.policy.setup:
                # The setup ran only in the subject's folder, so bring along what it built there.
                built = ignored_files(Repository.nested_at(subject.folder), ())
                lend(subject.folder, other.folder, [*built.borrowed, *(path.rstrip("/") for path in built.foreign)])
            self._workspaces[tree] = other
        return self._workspaces[tree]


def _observers(invocation: Invocation) -> list[Observer]:
    if not invocation.suite.ecosystem.is_opaque:
        return []
    observers = (ecosystem.observer(invocation) for ecosystem in ECOSYSTEMS)
    return [observer for observer in observers if observer]


def _early_end(observers: list[Observer], output: str) -> CannotVerify | None:
    try:
        for observer in observers:
            observer.require_complete(output)
    except CannotVerify as obstacle:
        return obstacle
    return None


def _read_results(invocation: Invocation, project: IsolatedProject) -> tuple[SuiteResult | None, CannotVerify | None]:
    """The report, and the reason not to believe it, if there is one."""
    result = None
    try:
        result = invocation.suite.ecosystem.read_results(invocation)
        project.prove(result.modules if result else {})
    except CannotVerify as obstacle:
        return result, obstacle
    return result, None
