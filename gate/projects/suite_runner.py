"""Runs the suites: each one whole on the subject, and chosen tests on any other tree.

A cached run loads this module for the suites' fingerprint, so what only a real run needs is imported late.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import Policy
from gate.projects.command_runner import CommandRunner
from gate.projects.discovery import find_suites
from gate.projects.launcher import Launcher
from gate.projects.protocol import Runner, Suite
from gate.repo.changes import tree_of
from gate.results.archive.cache import Cache
from gate.system.environment import usable_cores
from gate.system.files import remove_tree

if TYPE_CHECKING:
    from gate.projects.execution import Execution
    from gate.projects.following import Listener
    from gate.projects.inputs.passes import Passes
    from gate.projects.rebuilds import Rebuilds
    from gate.projects.results import Selection, SuiteRun, Watch
    from gate.projects.standbys import Standbys

# An old test can hang on new code. Chosen tests get this long, plus a few times what the whole suite took.
_SIDE_RUN_SECONDS = 60


class SuiteRunner:
    def __init__(self, commands: CommandRunner, cache: Cache | None = None, policy: Policy | None = None) -> None:
        """With a cache and the whole policy, each suite's pass is kept from run to run."""
        self._cache = cache
        self._whole_policy = policy or Policy()
        self.commands = commands
        self.repo = commands.repo
        self.change = commands.change
        self.policy = commands.policy
        self.time_limit = self.policy.timeout
        """For one run of a suite, in seconds."""
        self._launcher = Launcher(commands)
        self.broken_wrappers = self._launcher.broken_wrappers
        self.choose_runner = self._launcher.choose_runner
        self.project = self._launcher.project
        self.trees_to_come: Callable[[Suite], list[str]] = lambda _: []
        """On which of them chosen tests will be run after the suite. It is asked only if the suite runs."""
        self._statements_to_watch: Callable[[], dict[str, dict[int, int]]] = dict
        self._watches_each_test = False
        self.functions_to_record: Callable[[Suite], dict[str, dict[str, bool]]] = lambda _: {}
        """By path, the functions whose calls a full run is to record. It is asked only if the suite runs."""
        self._full_runs: dict[Suite, SuiteRun] = {}
        self._first_attempts: dict[Suite, SuiteRun] = {}
        self._side_runs: dict[tuple[Suite, str], list[SuiteRun]] = {}
        self._base_runs: dict[tuple[Suite, Runner], SuiteRun | None] = {}

    @cached_property
    def suites(self) -> list[Suite]:
        return find_suites(self.repo, self.change.tree, self.policy)

    @cached_property
    def fingerprint(self) -> list[str]:
        """Changes with anything outside the tree that could change a suite's result."""
        parts = []
        for suite in self.suites:
            try:
                parts.append(self.commands.project(suite).fingerprint([suite.command, *self.policy.setup]))
            except CannotVerify as error:  # The suite will report it, unless its pass is kept.
                parts.append(f"{error.cause} {os.urandom(8).hex()}")
        return parts

    @cached_property
    def passes(self) -> Passes:
        from gate.projects.inputs.passes import Passes

        # What a cache is given lasts only if it is saved, and nobody saves this stand-in.
        cache = self._cache or Cache(self.commands.output.temp, trusted=False)
        passes = Passes(self.commands, self._whole_policy, cache, self._watch)
        passes.look_up(self.suites)
        return passes

    @property
    def rebuilds(self) -> Rebuilds:
        return self._launcher.rebuilds

    @cached_property
    def _standbys(self) -> Standbys:
        from gate.projects.standbys import Standbys

        standbys = Standbys(self._launcher)
        self.commands.cleanup.callback(standbys.dismiss)
        return standbys

    def watch(self, statements: Callable[[], dict[str, dict[int, int]]], *, per_test: bool) -> None:
        """Asks the full runs to note which of these statements run. They are looked up only if a suite runs."""
        self._statements_to_watch = statements
        self._watches_each_test |= per_test

    def full_run(self, suite: Suite, listener: Listener | None = None) -> SuiteRun:
        """Made once, however many checks ask. One that its listener stopped is made again for whoever asks next."""
        from gate.projects.history import add_to_history

        if kept := self.passes.kept(suite):
            return self._full_runs.setdefault(suite, kept.run)
        if suite not in self._full_runs or self._full_runs[suite].was_stopped:
            self.passes.drop(suite)
            run = self._full_runs[suite] = self._run_subject(suite, listener)
            if run.runner.fallback and self._is_wrapper_broken(run):
                self.broken_wrappers[suite] = run
                self._full_runs[suite] = self._run_subject(suite, listener)
            add_to_history(self.repo, self._full_runs[suite], self.commands.output.redactor().text, is_whole=True)
        return self._full_runs[suite]

    def has_run(self, suite: Suite) -> bool:
        """Whether `full_run` has a result at hand: a kept pass, or a run that was made beside other suites."""
        return suite in self._first_attempts or self.passes.kept(suite) is not None

    def fresh_run(self, suite: Suite) -> SuiteRun:
        """A full run for a check that needs the files which it writes. A kept pass has none."""
        if self.passes.kept(suite):
            self.passes.drop(suite)
            self._full_runs.pop(suite, None)
        return self.full_run(suite)

    def run_with_calls(self, suite: Suite) -> SuiteRun:
        """A full run with its recorded calls. Of a kept one, only the tests that made them run again."""
        from gate.projects.results import Selection

        run, kept = self.full_run(suite), self.passes.kept(suite)
        if not (kept and kept.callers and run.result):
            return run
        watch = self._watch(suite)._replace(lines={})
        selection = Selection.of(kept.callers, watch=watch) if all(kept.callers) else Selection(watch=watch)
        again = self.run(suite, self.change.tree, selection, "behaviour-recording")
        if not (again.passed and again.result):
            return self.fresh_run(suite)  # They need the other tests.
        return again._replace(result=replace(run.result, calls=again.result.calls))

    def prepare_whole(self, suite: Suite) -> Execution:
        """For a caller that runs several suites at once. It gives each to `end_whole`, and `full_run` goes on."""
        from gate.projects.affected.maps import plan_map

        watch = self._watch(suite)._replace(mapmaking=plan_map(self.commands, suite))
        return self._launcher.prepare(suite, self.change.tree, None, watch)

    def end_whole(self, execution: Execution) -> SuiteRun:
        from gate.projects.affected.maps import keep_map

        invocation = execution.invocation
        run = self._first_attempts[invocation.suite] = execution.end()
        if invocation.watch and invocation.watch.mapmaking:
            keep_map(self.commands, invocation, run)
        return run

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

    def start(
        self,
        suite: Suite,
        tree: str,
        selection: Selection | None,
        log: str,
        limit: float,
        listener: Listener | None,
        *,
        is_beside: bool = False,
    ) -> Execution:
        """Starts a run and does not wait for it. The caller enters it with `with`."""
        standby = None if selection is None or is_beside else self._standbys.take(suite, tree, selection)
        watch = selection.watch if selection else None
        execution = standby or self._launcher.prepare(suite, tree, selection, watch, "beside" if is_beside else "alone")
        with ExitStack() as on_error:
            on_error.enter_context(execution)
            if standby is None:
                execution.start()
            execution.follow(log, limit, listener)
            on_error.pop_all()
        return execution

    def give_up_standbys(self) -> None:
        """A block is likely, and its proof needs the cores."""
        self.trees_to_come = lambda _: []
        self._standbys.dismiss()

    def output_of(self, suite: Suite, command: list[str]) -> str | None:
        """What one of the project's tools prints in the suite's folder, with paths from the top. None if it fails."""
        workspace, project = self._launcher.isolate(suite, self.change.tree)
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
        self._launcher.workspaces[tree] = self.commands.scratch_checkout(tree, "for comparison")
        paths = [path.rstrip("/") for path in self.commands.ignored.withheld]
        lend(self.repo.root, self._launcher.workspaces[tree].folder, paths)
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
        attempt = partial(self._run_whole_subject, suite)
        run = attempt(listener)
        if run.was_stopped and run.result and not (run.result.with_outcome("failed") or run.result.collection_errors):
            return run  # It was stopped for a failure elsewhere.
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
        if tree != self.change.tree and tree in self._launcher.workspaces:
            remove_tree(self._launcher.workspaces.pop(tree).folder)

    def finish(self) -> list[Finding]:
        """Runs the teardown, and sees whether the subject is still what was tested."""
        if self._launcher.workspaces:
            self._standbys.dismiss()
        findings = self._launcher.services.stop()
        if self._launcher.workspaces:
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
        with self.start(suite, tree, selection, log_name, limit, listener) as execution:
            execution.wait()
            return execution.end()

    def _watch(self, suite: Suite) -> Watch:
        from gate.projects.results import Watch

        return Watch(self._statements_to_watch(), self._watches_each_test, self.functions_to_record(suite))

    def _run_whole_subject(self, suite: Suite, listener: Listener | None = None) -> SuiteRun:
        from gate.projects.history import read_history
        from gate.projects.standbys import standby_delay

        if suite in self._first_attempts:
            return self._first_attempts.pop(suite)
        with self.prepare_whole(suite) as execution:
            execution.start()
            execution.follow("tests", self.time_limit, listener)
            # With one core, a standby would only slow the suite down.
            if execution.invocation.runner.takes_turns and self.policy.run_ahead and usable_cores() > 1:
                execution.wait(standby_delay(read_history(self.repo, suite)))
                if not execution.is_over():
                    self._standbys.start(suite, self.trees_to_come(suite))
            execution.wait()
            self.end_whole(execution)
        return self._first_attempts.pop(suite)
