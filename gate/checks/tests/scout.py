"""Runs the tests that are likeliest to fail ahead of their turn, in a process of their own.

The suite itself always runs in its own order, and only it can give a pass. The scout names a failure sooner. With
--fail-fast it can also stop the suite, once it has shown that the failure does not come from the order.
"""

import math
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from typing import Self

from gate.checks.context import RunContext
from gate.checks.integrity.sides import Side
from gate.checks.tests.early_failures import EarlyFailures
from gate.checks.tests.findings import judge_suite
from gate.checks.tests.scout_plan import ScoutPlan
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.affected.finding import likeliest_tests
from gate.projects.affected.guesses import files_naming, module_name
from gate.projects.discovery import suite_layout
from gate.projects.execution import POLL_SECONDS, Execution
from gate.projects.following import Listener
from gate.projects.history import add_to_history, read_history, write_history
from gate.projects.layout import Layout
from gate.projects.protocol import Suite
from gate.projects.results import Selection, SuiteResult, SuiteRun, TestResult, file_of
from gate.repo.changes import tree_of
from gate.system.environment import in_ci

# A suite that ends sooner than this is its own scout.
_SHORTEST_BESIDE = 3
_SHORTEST_BEFORE = 10
# Before the suite, the scout's time adds to every pass. It may add this share.
_AFFORDABLE_SHARE = 0.1
_SECONDS_TO_CHOOSE = 0.3
_MOST_STARTS = 3
_SECONDS_PER_RUN = 60
_SECONDS_WITHOUT_HISTORY = 3
_RAN_AHEAD = "It ran ahead of its turn; a second run of this tree keeps the suite's order."


class Scout:
    def __init__(self, context: RunContext, suite: Suite, failures: EarlyFailures) -> None:
        self._context = context
        self._runner = context.suites
        self._suite = suite
        self._failures = failures
        self._history = read_history(context.repo, suite)
        self._created = time.monotonic()
        self._steps: Generator[None, None, None] | None = None
        self._is_beside = False
        self._has_run_a_test = False
        self._deadline = math.inf
        self.proof: SuiteRun | None = None
        """A run whose one failure passes on the base, and is certain enough to stop the suite."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._steps:
            self._steps.close()

    def set_out(self) -> None:
        """Call it before the suite. Where the scout cannot run beside the suite, this is all of its run."""
        if not self._context.policy.tests.run_ahead or not self._suite.ecosystem.runs_chosen_files or in_ci():
            return
        history = self._history
        can_be_beside = self._runner.choose_runner(self._suite, self._context.change.tree).takes_turns
        is_affordable = history.scout_seconds <= _AFFORDABLE_SHARE * history.seconds
        is_worth_waiting_for = history.seconds >= _SHORTEST_BEFORE and (is_affordable or bool(history.failed))
        if can_be_beside and not (history.scout_gave_way and is_worth_waiting_for):
            self._is_beside = True
            self._steps = self._scout()
        elif is_worth_waiting_for:
            self._steps = self._scout()
            for _ in self._steps:
                time.sleep(POLL_SECONDS)

    def keep_up(self, so_far: SuiteResult) -> bool:
        """Call it all along while the suite runs. It says whether the suite can stop."""
        is_long = max(self._history.seconds, time.monotonic() - self._created) >= _SHORTEST_BESIDE
        if self._steps and is_long:
            next(self._steps, None)
        if self.proof and so_far.outcome(_failure_of(self.proof).id):
            self.proof = None  # The test has had its turn meanwhile, and that is what counts.
        return self.proof is not None

    def conclude(self) -> list[Finding]:
        """The findings of a suite that was stopped for the proof's failure."""
        assert self.proof is not None
        context, test = self._context, _failure_of(self.proof)
        add_to_history(context.repo, self.proof, context.redactor.text, is_whole=False)
        history = replace(read_history(context.repo, self._suite), stopped_ahead=context.change.tree)
        write_history(context.repo, self._suite, history)

        findings = judge_suite(self.proof, {test.id: "new"}, context.policy.tests.timeout)
        return [replace(finding, next_step=f"{_RAN_AHEAD} {finding.next_step}") for finding in findings]

    @cached_property
    def _layout(self) -> Layout:
        return suite_layout(self._context.repo, self._context.change, self._suite, set())

    def _scout(self) -> Generator[None, None, None]:
        """It yields whenever it waits for a process, so that the caller can go on following the suite."""
        with suppress(CannotVerify):  # The suite will meet the same obstacle, and report it.
            affected = likeliest_tests(self._runner, self._suite, _SECONDS_TO_CHOOSE)
            by_file = not self._suite.ecosystem.is_traced
            plan = ScoutPlan(affected, self._history, is_beside=self._is_beside, by_file=by_file)
            failure = yield from self._search(plan)
            if failure:
                self._runner.give_up_standbys()
                self.proof = yield from self._confirm(plan, failure)

    def _search(self, plan: ScoutPlan) -> Generator[None, None, TestResult | None]:
        """Names each failure. It returns at the first that is worth confirming."""

        def suspect(result: SuiteResult) -> TestResult | None:
            failed = filter(self._failures.is_fatal, result.with_outcome("failed"))
            return next((test for test in failed if self._may_stop_for(test)), None)

        def hear(result: SuiteResult) -> bool:
            self._failures.name_ahead(result)
            if result.last_begun and not self._history.tests:  # Nothing tells what the tests will take.
                self._deadline = min(self._deadline, time.monotonic() + _SECONDS_WITHOUT_HISTORY)
            return suspect(result) is not None or time.monotonic() > self._deadline

        selection = plan.likeliest()
        for _ in range(_MOST_STARTS):
            if not selection.only:
                break
            with self._start(self._context.change.tree, selection, "tests-ahead", hear) as execution:
                run = yield from _finish(execution)
            result = run.result or SuiteResult()
            self._remember(run, result)
            if hear(result) or result.finished or not self._is_beside or result.last_begun is None:
                return suspect(result)
            selection = _after(selection, result)
        return None

    def _confirm(self, plan: ScoutPlan, test: TestResult) -> Generator[None, None, SuiteRun | None]:
        """The test must fail again after its likely predecessors, and pass on the base without any of them."""
        change = self._context.change

        def has_run(result: SuiteResult) -> bool:
            return test.id in result.tests

        def start_on_base() -> Execution:
            alone = Selection.of([test.id])
            return self._start(tree_of(self._context.repo, change.before), alone, "tests-on-base", has_run)

        # Whatever imports a changed module can leave something in it, without entering any of its functions.
        layout = self._layout
        close_files = files_naming(
            layout, [module_name(file.path) for file in change.files if layout.is_code(file.path)]
        )
        with ExitStack() as running:
            second = self._start(change.tree, plan.leading_up_to(test.id, close_files), "tests-again", has_run)
            running.enter_context(second)
            on_base = running.enter_context(start_on_base()) if self._is_beside else None
            again = yield from _finish(second)
            if _outcome(again, test) != "failed":
                return None
            base = yield from _finish(on_base or running.enter_context(start_on_base()))
        if _outcome(base, test) != "passed":
            return None
        # Other tests of that run may have failed for want of a predecessor.
        assert again.result is not None
        failure = SuiteResult({test.id: again.result.tests[test.id]}, started=True)
        return again._replace(result=failure, status=1, was_stopped=True)

    def _may_stop_for(self, test: TestResult) -> bool:
        """A new or edited test may rightly need an earlier one, and the base could not tell."""
        context = self._context
        # Whoever tries the same tree again gets the suite's own word on it.
        is_first_try = self._history.stopped_ahead != context.change.tree
        if not (context.fail_fast and is_first_try and test.id in self._history.tests):
            return False
        layout = self._layout
        path = file_of(test.id)
        if layout.old.get(path) == layout.new.get(path):
            return True
        old, new = Side(layout, layout.old), Side(layout, layout.new)
        before, now = old.test(old.name_of(test.id)), new.test(new.name_of(test.id))
        return before is not None and now is not None and before.code == now.code

    def _start(self, tree: str, selection: Selection, log: str, listener: Listener) -> Execution:
        limit = min(self._runner.time_limit, _SECONDS_PER_RUN)
        return self._runner.start(self._suite, tree, selection, log, limit, listener, is_beside=self._is_beside)

    def _remember(self, run: SuiteRun, result: SuiteResult) -> None:
        history = read_history(self._context.repo, self._suite)
        self._has_run_a_test |= bool(result.tests)
        if self._is_beside:
            history.scout_gave_way = not (self._has_run_a_test or result.finished)
        else:
            history.scout_seconds = run.seconds
        write_history(self._context.repo, self._suite, history)


def _finish(execution: Execution) -> Generator[None, None, SuiteRun]:
    while not execution.is_over():
        yield
    return execution.end()


def _after(selection: Selection, result: SuiteResult) -> Selection:
    """What is left after a test needed something that the suite may be using. Its neighbours will need it too."""
    given_up = file_of(result.last_begun or "")
    only = tuple(name for name in selection.only or () if file_of(name) != given_up and name not in result.tests)
    files = tuple(sorted(set(map(file_of, only))))
    return replace(selection, files=files, only=only, without=(*selection.without, *result.tests))


def _outcome(run: SuiteRun, test: TestResult) -> str | None:
    return run.result.outcome(test.id) if run.result and not run.obstacle else None


def _failure_of(proof: SuiteRun) -> TestResult:
    assert proof.result is not None
    return proof.result.with_outcome("failed")[0]
