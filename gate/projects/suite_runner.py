"""Runs the suites: each one whole on the subject, and chosen tests on any other tree.

A cached run loads this module for the suites' fingerprint, so what only a real run needs is imported late.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.command_runner import CommandRunner
from gate.projects.discovery import find_suites
from gate.projects.project import IsolatedProject, Project
from gate.projects.protocol import Runner, Suite
from gate.projects.services import Services
from gate.repo.changes import tree_of
from gate.system.files import remove_tree

if TYPE_CHECKING:
    from gate.projects.following import Listener
    from gate.projects.rebuilds import Rebuilds
    from gate.projects.results import Selection, SuiteRun
    from gate.repo.workspace import Workspace

# An old test can hang on new code. Chosen tests get this long, plus a few times what the whole suite took.
_SIDE_RUN_SECONDS = 60


class SuiteRunner:
    def __init__(self, commands: CommandRunner) -> None:
        self.commands = commands
        self.repo = commands.repo
        self.change = commands.change
        self.policy = commands.policy
        self.time_limit = self.policy.timeout
        """For one run of a suite, in seconds."""
        self.broken_wrappers: dict[Suite, SuiteRun] = {}
        """The runs of detected commands that gave way to their fallback."""
        self._services = Services(commands)
        self._statements_to_watch: Callable[[], dict[str, dict[int, int]]] = dict
        self._watches_each_test = False
        self.functions_to_record: Callable[[Suite], dict[str, dict[str, bool]]] = lambda _: {}
        """By path, the functions whose calls a full run is to record. It is asked only if the suite runs."""
        self._full_runs: dict[Suite, SuiteRun] = {}
        self._side_runs: dict[tuple[Suite, str], list[SuiteRun]] = {}
        self._base_runs: dict[tuple[Suite, Runner], SuiteRun | None] = {}
        self._isolated: dict[tuple[Suite, Path], IsolatedProject] = {}
        self._workspaces: dict[str, Workspace] = {}
        self._projects: dict[tuple[Suite, str], Project | CannotVerify] = {}

    @cached_property
    def suites(self) -> list[Suite]:
        return find_suites(self.repo, self.change.tree, self.policy)

    @cached_property
    def fingerprint(self) -> list[str]:
        """Changes with anything outside the tree that could change a suite's result."""
        setup = self.policy.setup
        return [self.commands.project(suite).fingerprint([suite.command, *setup]) for suite in self.suites]

    @cached_property
    def rebuilds(self) -> Rebuilds:
        from gate.projects.rebuilds import Rebuilds

        return Rebuilds(self.commands, self._isolate)

    def watch(self, statements: Callable[[], dict[str, dict[int, int]]], *, per_test: bool) -> None:
        """Asks the full runs to note which of these statements run. They are looked up only if a suite runs."""
        self._statements_to_watch = statements
        self._watches_each_test |= per_test

    def choose_runner(self, suite: Suite, tree: str) -> Runner:
        runner = suite.ecosystem.choose_runner(self.project(suite, tree), suite, tree)
        return runner.fallback if runner.fallback and suite in self.broken_wrappers else runner

    def project(self, suite: Suite, tree: str) -> Project:
        """With that tree's own dependencies. Raises `CannotVerify` if they cannot be had."""
        from gate.projects.dependencies import with_dependencies_of

        self._services.start()  # The setup may install them, and the runner.
        project = self.commands.project(suite)
        if not self.policy.match_dependencies:
            return project
        if (suite, tree) not in self._projects:
            try:
                self._projects[suite, tree] = with_dependencies_of(self.commands, project, tree)
            except CannotVerify as error:
                self._projects[suite, tree] = error  # Each further check would wait for the same failure.
        found = self._projects[suite, tree]
        if isinstance(found, CannotVerify):
            raise found
        return found

    def full_run(self, suite: Suite, listener: Listener | None = None) -> SuiteRun:
        """Made once, however many checks ask. One that its listener stopped is made again for whoever asks next."""
        from gate.projects.history import add_to_history

        if suite not in self._full_runs or self._full_runs[suite].was_stopped:
            run = self._full_runs[suite] = self._run_subject(suite, listener)
            if run.runner.fallback and self._is_wrapper_broken(run):
                self.broken_wrappers[suite] = run
                self._full_runs[suite] = self._run_subject(suite, listener)
            add_to_history(self.repo, self._full_runs[suite], is_whole=True)
        return self._full_runs[suite]

    def run(
        self,
        suite: Suite,
        tree: str,
        selection: Selection,
        log: str,
        limit: float | None = None,
        listener: Listener | None = None,
    ) -> SuiteRun:
        if not limit:
            whole_seconds = self._full_runs[suite].seconds if suite in self._full_runs else 0
            limit = min(self.time_limit, _SIDE_RUN_SECONDS + 4 * whole_seconds)
        run = self._run(suite, tree, selection, log, limit, listener)
        if not selection.plant:
            self._side_runs.setdefault((suite, tree), []).append(run)
        return run

    def output_of(self, suite: Suite, command: list[str]) -> str | None:
        """What one of the project's tools prints in the suite's folder, with paths from the top. None if it fails."""
        workspace, project = self._isolate(suite, self.change.tree)
        output = workspace.temp / f"tool-{os.urandom(3).hex()}.output"
        redirected = ["/bin/sh", "-c", 'exec "$@" >"$0"', str(output), *command]
        with self.commands.supervised(self.commands.output.evidence.unused_name("tools", ".log")) as (supervisor, _):
            folder, label = workspace.folder / suite.folder, " ".join(command[:2])
            status = supervisor.run(redirected, folder, project.variables(), self.time_limit, label=label)
        return os.fsdecode(output.read_bytes()).replace(f"{workspace.folder}/", "") if status == 0 else None

    def earlier_runs(self, suite: Suite, tree: str) -> list[SuiteRun]:
        """Of chosen tests on that tree, whichever check asked for them."""
        return list(self._side_runs.get((suite, tree), ()))

    def run_with_ignored_files(self, suite: Suite, selection: Selection) -> SuiteRun:
        """On the subject, with all that the user's working tree has besides. It explains a failure, and is no pass."""
        from gate.repo.checkout import lend
        from gate.repo.trees import compose

        # One more file makes it another tree, which gets a checkout of its own.
        tree = compose(self.repo, self.change.tree, {".verify-gate-trial": b""}, self.commands.output.temp)
        self._workspaces[tree] = self.commands.scratch_checkout(tree, "for comparison")
        paths = [path.rstrip("/") for path in self.commands.ignored.withheld]
        lend(self.repo.root, self._workspaces[tree].folder, paths)
        return self.run(suite, tree, selection, "tests-with-ignored-files")

    def on_base(self, run: SuiteRun) -> SuiteRun | None:
        """The whole suite on the code before the change, in that code's own environment. None if it cannot be run."""
        tree = tree_of(self.repo, self.change.before)
        if tree == self.change.tree:
            return run
        key = run.suite, run.runner
        if key not in self._base_runs:
            try:
                self._base_runs[key] = self._run(run.suite, tree, None, "tests-on-base", self.time_limit)
            except CannotVerify:
                self._base_runs[key] = None
        return self._base_runs[key]

    def _run_subject(self, suite: Suite, listener: Listener | None) -> SuiteRun:
        attempt = partial(self._run, suite, self.change.tree, None, "tests", self.time_limit)
        run = attempt(listener)
        if run.was_stopped and suite.ecosystem.missing_builds(self.commands.project(suite), run):
            run = attempt()  # Only a whole run shows every build that the tests need.
        return self.rebuilds.after_failure(run, partial(attempt, listener)) if run.status else run

    def _is_wrapper_broken(self, run: SuiteRun) -> bool:
        """A Makefile is often out of date, or needs a tool that is missing. That is no fault of the change."""
        from gate.projects.diagnosis import missing_service

        if run.status == 0 and run.result is None:
            return True  # It ran no test, as when make takes the folder `test` for a target that is up to date.
        # The plain runner might pass only because it never uses the service.
        if not run.fails_outside_tests or missing_service(run.recent_output):
            return False
        base = self.on_base(run)
        return base is not None and base.runner.source == run.runner.source and base.fails_outside_tests

    def suites_pass(self) -> bool:
        try:
            runs = [self.full_run(suite) for suite in self.suites]
        except CannotVerify:
            return False
        return all(run.passed or run.fails_only(self.policy.known_failures) for run in runs)

    def discard(self, tree: str) -> None:
        """Deletes a comparison's checkout early, where there are many."""
        self._side_runs = {key: runs for key, runs in self._side_runs.items() if key[1] != tree}
        if tree != self.change.tree and tree in self._workspaces:
            remove_tree(self._workspaces.pop(tree).folder)

    def finish(self) -> list[Finding]:
        """Runs the teardown, and sees whether the subject is still what was tested."""
        findings = self._services.stop()
        if self._workspaces:
            findings += self.commands.workspace_changes()
        return findings

    def _run(
        self,
        suite: Suite,
        tree: str,
        selection: Selection | None,
        log_name: str,
        limit: float,
        listener: Listener | None = None,
    ) -> SuiteRun:
        from gate.projects.affected.maps import keep_map, plan_map
        from gate.projects.execution import execute
        from gate.projects.invocation import Invocation
        from gate.projects.results import Watch

        runner = self.choose_runner(suite, tree)
        if runner.source:  # It may tidy up or reformat, which must not happen to the user's files.
            self.commands.leave_working_tree(f"the gate took the command from {runner.source}")
        if tree != self.change.tree:
            self.rebuilds.prepare(suite, tree)
        workspace, project = self._isolate(suite, tree)
        report = workspace.temp / f"suite-{os.urandom(3).hex()}.report"
        watch = selection.watch if selection else None
        if selection is None and tree == self.change.tree:
            mapmaking = plan_map(self.commands, suite)
            watch = Watch(
                self._statements_to_watch(), self._watches_each_test, self.functions_to_record(suite), mapmaking
            )
        env = project.variables()
        invocation = Invocation(suite, runner, self.repo, tree, workspace.folder, env, report, selection, watch)
        run = execute(self.commands, invocation, project, log_name, limit, listener)
        if watch and watch.mapmaking:
            keep_map(self.commands, invocation, run)
        return run

    def _isolate(self, suite: Suite, tree: str) -> tuple[Workspace, IsolatedProject]:
        """A folder that holds the tree, and the project set up to load its code from there."""
        project = self.project(suite, tree)
        if tree == self.change.tree:
            if project.mismatches:
                self.commands.leave_working_tree("the packages in the working tree are not the subject's")
            self._workspaces[tree] = self.commands.workspace
        elif tree not in self._workspaces:
            self._workspaces[tree] = self.commands.scratch_checkout(tree, "for comparison")

        workspace = self._workspaces[tree]
        key = suite, workspace.folder
        if key not in self._isolated:
            self._isolated[key] = project.in_workspace(workspace)
        return workspace, self._isolated[key]
