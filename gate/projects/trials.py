"""Runs of a suite: the whole of it on the subject, and chosen tests on any tree."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.policy import SuitePolicy
from gate.projects.bench import Bench
from gate.projects.python.detect import Runner, choose_runner
from gate.projects.python.imports import ImportPlan, plan_imports
from gate.projects.results import Selection, SuiteResult, Watch
from gate.projects.services import Services
from gate.projects.suite import SuiteRun
from gate.repo.checkout import lend
from gate.repo.ignored import ignored_files
from gate.repo.workspace import Workspace, scratch_workspace
from gate.system.files import remove_tree
from gate.system.git import Repository

# An old test can hang on new code. Chosen tests get this long, plus a few times what the whole suite took.
_SIDE_RUN_SECONDS = 60


@dataclass(frozen=True)
class Trial:
    runner: Runner
    folder: Path
    """The top of the checkout that it ran in."""
    result: SuiteResult | None
    """None where the runner gives no report."""
    status: int | None
    """None after a timeout."""
    started: float
    seconds: float
    log: str
    excerpt: str
    recent_output: str
    obstacle: CannotVerify | None


class Lab:
    def __init__(self, bench: Bench, lines_to_watch: Callable[[], Watch]) -> None:
        self.bench = bench
        self._lines_to_watch = lines_to_watch
        self._services = Services(bench)
        self._full_runs: dict[SuitePolicy, Trial] = {}
        self.attempted: set[SuitePolicy] = set()
        self._plans: dict[tuple[SuitePolicy, Path], ImportPlan] = {}
        self._workspaces: dict[str, Workspace] = {}

    def runner(self, suite: SuitePolicy, tree: str) -> Runner:
        self._services.start()
        return choose_runner(self.bench.repo, tree, suite, self.bench.project(suite).interpreter)

    def full_run(self, suite: SuitePolicy) -> Trial:
        """Made once, however many checks ask."""
        self.attempted.add(suite)
        if suite not in self._full_runs:
            tree, limit = self.bench.change.tree, self.bench.policy.timeout
            self._full_runs[suite] = self._run(suite, tree, None, "tests", limit)
        return self._full_runs[suite]

    def run(
        self,
        suite: SuitePolicy,
        tree: str,
        selection: Selection,
        log: str,
        limit: float | None = None,
    ) -> Trial:
        whole = self._full_runs.get(suite)
        limit = limit or min(self.bench.policy.timeout, _SIDE_RUN_SECONDS + 4 * (whole.seconds if whole else 0))
        return self._run(suite, tree, selection, log, limit)

    def suites_pass(self) -> bool:
        try:
            trials = [self.full_run(suite) for suite in self.bench.suites]
        except CannotVerify:
            return False
        reports = [trial.result for trial in trials if trial.result]
        is_clean = all(report.finished and not report.with_outcome("failed") for report in reports)
        return is_clean and all(trial.status == 0 and not trial.obstacle for trial in trials)

    def discard(self, tree: str) -> None:
        """Delete a comparison's checkout early, where there are many."""
        if tree != self.bench.change.tree and tree in self._workspaces:
            remove_tree(self._workspaces.pop(tree).folder)

    def close(self) -> list[Finding]:
        """Tear down, and see whether the subject is still what was tested."""
        findings = self._services.stop()
        return [*findings, *self.bench.workspace_changes()] if self._workspaces else findings

    def _run(self, suite: SuitePolicy, tree: str, selection: Selection | None, log_name: str, limit: float) -> Trial:
        runner = self.runner(suite, tree)
        workspace = self._workspace(tree)
        if (suite, workspace.folder) not in self._plans:
            self._plans[suite, workspace.folder] = plan_imports(self.bench.project(suite), workspace)
        imports = self._plans[suite, workspace.folder]
        watch = selection.watch if selection else self._lines_to_watch()
        suite_run = SuiteRun(runner, suite, workspace, imports.variables(), selection, watch)
        log_name = self.bench.evidence.unused_name(log_name, ".log")
        started = time.time()
        with self.bench.supervised(log_name) as (supervisor, log):
            self.bench.progress.watch(suite_run.live_count)
            status = supervisor.run(suite_run.command, suite_run.folder, suite_run.env, limit, label=runner.display)
        result = obstacle = None
        try:
            result = suite_run.result()
            imports.prove(result.modules if result else {})
        except CannotVerify as error:
            obstacle = error
        output = (f"{log_name}.log", log.excerpt(runner.display), log.recent_text())
        return Trial(runner, workspace.folder, result, status, started, time.time() - started, *output, obstacle)

    def _workspace(self, tree: str) -> Workspace:
        bench = self.bench
        subject = self._workspaces.setdefault(bench.change.tree, bench.workspace)
        if tree not in self._workspaces:
            other = scratch_workspace(bench.repo, tree, bench.change.head, bench.ignored, bench.temp, "for comparison")
            if bench.policy.setup:  # It ran only in the subject's folder, so bring along what it built there.
                built = ignored_files(Repository.nested_at(subject.folder), ())
                lend(subject.folder, other.folder, [*built.borrowed, *(path.rstrip("/") for path in built.foreign)])
            self._workspaces[tree] = other
        return self._workspaces[tree]
