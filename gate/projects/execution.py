"""Starts one run of a suite, follows it, and reads its report."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from gate.core.errors import CannotVerify
from gate.projects import ECOSYSTEMS
from gate.projects.command_runner import CommandRunner
from gate.projects.following import Follower, Listener
from gate.projects.history import read_history
from gate.projects.invocation import Invocation
from gate.projects.project import IsolatedProject
from gate.projects.protocol import Observer
from gate.projects.results import SuiteResult, SuiteRun, combined


def execute(
    commands: CommandRunner,
    invocation: Invocation,
    project: IsolatedProject,
    log_name: str,
    limit: float,
    listener: Listener | None,
) -> SuiteRun:
    suite, runner = invocation.suite, invocation.runner
    suite.ecosystem.check_environment(invocation)
    launch = suite.ecosystem.prepare(invocation)
    variables = {**invocation.env, **launch.variables}
    observers = _start_observers(invocation, variables)
    command = [project.program(launch.command[0]), *launch.command[1:]]

    usual_seconds = 0 if invocation.chosen else read_history(invocation.repo, suite).seconds
    follower = Follower(partial(_report_so_far, invocation, observers), listener, usual_seconds)
    log_name = commands.output.evidence.unused_name(log_name, ".log")
    started = time.time()
    with commands.supervised(log_name) as (supervisor, log):
        commands.output.progress.watch(follower.progress)
        status = supervisor.run(
            command, invocation.folder, variables, limit, label=runner.display, should_stop=follower.should_stop
        )
    result, obstacle = _read_results(invocation, project, observers)
    if status == 0 and obstacle is None:
        obstacle = _early_end(observers, log.recent_text())
    if follower.stopped_at:
        result = follower.stopped_at

    run = SuiteRun(
        suite=suite,
        runner=runner,
        folder=invocation.top,
        result=result,
        status=status,
        started=started,
        seconds=time.time() - started,
        log=f"{log_name}.log",
        excerpt=log.excerpt(runner.display),
        recent_output=log.recent_text(),
        obstacle=obstacle,
        was_stopped=follower.stopped_at is not None,
    )
    commands.note(f"{run.log}: `{runner.display}` on tree {invocation.tree[:7]}: status {status}, {run.seconds:.2f} s")
    return run


def _start_observers(invocation: Invocation, variables: dict[str, str]) -> list[Observer]:
    """Adds to the variables. Each observer is given those of the ones before it, since several extend PATH."""
    own = invocation.suite.ecosystem
    if not own.is_opaque and not invocation.runner.is_wrapper:
        return []
    observers = []
    for ecosystem in ECOSYSTEMS if own.is_opaque else [own]:
        observer = ecosystem.observer(replace(invocation, env=dict(variables)))
        if observer:
            variables |= observer.variables()
            observers.append(observer)
    return observers


def _early_end(observers: list[Observer], output: str) -> CannotVerify | None:
    try:
        for observer in observers:
            observer.require_complete(output)
    except CannotVerify as obstacle:
        return obstacle
    return None


def _read_results(
    invocation: Invocation, project: IsolatedProject, observers: list[Observer]
) -> tuple[SuiteResult | None, CannotVerify | None]:
    """The report, and the reason not to believe it, if there is one."""
    result = None
    try:
        result = _report(invocation, observers)
        project.prove(result.modules if result else {})
    except CannotVerify as obstacle:
        return result, obstacle
    return result, None


def _report_so_far(invocation: Invocation, observers: list[Observer]) -> SuiteResult | None:
    with suppress(CannotVerify, OSError):  # It may be half written.
        return _report(replace(invocation, is_running=True), observers)
    return None


def _report(invocation: Invocation, observers: list[Observer]) -> SuiteResult | None:
    result = invocation.suite.ecosystem.read_results(invocation)
    if result is None:
        return combined([observer.results() for observer in observers])
    return result
