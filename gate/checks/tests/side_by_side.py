"""Runs suites at the same time, where the policy says that they are independent. They are judged afterwards."""

import time
from contextlib import ExitStack, suppress

from gate.checks.context import RunContext
from gate.checks.tests.early_failures import EarlyFailures
from gate.core.errors import CannotVerify
from gate.projects.execution import POLL_SECONDS, Execution
from gate.projects.protocol import Suite
from gate.system.environment import usable_cores


def run_side_by_side(context: RunContext) -> list[Suite]:
    """Returns the suites whose failure stopped the others. One that cannot start is left to report that in its turn."""
    runner = context.suites
    suites = [suite for suite in runner.suites if not runner.has_run(suite)]
    if len(suites) < 2:
        return []
    waiting = []
    for suite in suites:  # All are prepared first, since an installation could disturb a running suite.
        with suppress(CannotVerify):
            waiting.append(runner.prepare_whole(suite))

    failures = EarlyFailures(context)
    running: list[Execution] = []
    failed: list[Suite] = []
    context.progress.watch(lambda: "; ".join(map(_progress, running)))
    with ExitStack() as cleanup:  # Leaving it stops the suites that are still running.
        while (waiting or running) and not failed:
            while waiting and len(running) < max(2, usable_cores()):
                execution = cleanup.enter_context(waiting.pop(0))
                with suppress(CannotVerify):
                    execution.start()
                    execution.follow("tests", runner.time_limit, failures.hear)
                    running.append(execution)

            for execution in [each for each in running if each.is_over()]:
                running.remove(execution)
                run = runner.end_whole(execution)
                is_fatal = failures.hear(run.result) if run.result else context.fail_fast and bool(run.status)
                if is_fatal or run.was_stopped:
                    failed.append(run.suite)
            if running and not failed:
                context.commands.meanwhile()
                time.sleep(POLL_SECONDS / 2)
    return failed


def _progress(execution: Execution) -> str:
    suite = execution.invocation.suite
    return f"{suite.manifest or suite.folder}: {execution.progress() or 'running'}"
