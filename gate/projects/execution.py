"""One run of a suite, from its start to its report."""

import math
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

from gate.core.errors import CannotVerify
from gate.projects import ECOSYSTEMS
from gate.projects.clean_up import has_lasting_clean_up
from gate.projects.command_runner import CommandRunner
from gate.projects.following import Follower, Listener
from gate.projects.history import read_history
from gate.projects.invocation import Invocation
from gate.projects.project import IsolatedProject
from gate.projects.protocol import Observer
from gate.projects.results import SuiteResult, SuiteRun, combined
from gate.results.archive.logs import Log
from gate.system.processes import GRACE_SECONDS, Process, Supervisor

POLL_SECONDS = 0.1
# A suite that is stopped early is not hung, and may have containers or a database to take down.
_TEARDOWN_SECONDS = 10
_INTERRUPTED = 130


class Execution:
    """Call `start`, `follow`, then `wait` or `is_over`, then `end`. Leaving it with `with` ends its processes."""

    _process: Process
    _follower: Follower

    def __init__(self, commands: CommandRunner, invocation: Invocation, project: IsolatedProject) -> None:
        self.invocation = invocation
        self._commands = commands
        self._project = project
        self._observers: list[Observer] = []
        self._processes = ExitStack()
        self._logging = ExitStack()
        self._log: Log | None = None
        self._is_log_settled = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_log_settled.set()
        with self._logging:
            self._processes.close()

    def start(self) -> None:
        invocation, commands = self.invocation, self._commands
        invocation.suite.ecosystem.check_environment(invocation)
        launch = invocation.suite.ecosystem.prepare(invocation)
        variables = {**invocation.env, **launch.variables}
        self._observers = _start_observers(invocation, variables)
        command = [self._project.program(launch.command[0]), *launch.command[1:]]

        commands.output.progress.show_news()  # Nobody knows how long this will take.
        supervisor = Supervisor(self._write_to_log, commands.output.temp, commands.take_turn())
        self._processes.enter_context(supervisor)
        self._launched = time.time()  # A quick suite has written its reports before it is followed.
        self._process = supervisor.start(command, invocation.folder, variables, label=invocation.runner.display)

    @property
    def is_running(self) -> bool:
        return self._process.status is None

    def follow(self, log_name: str, limit: float, listener: Listener | None) -> None:
        """From here on the run has a log, and its time counts."""
        invocation, output = self.invocation, self._commands.output
        self._log_name = output.evidence.unused_name(log_name, ".log") + ".log"
        self._log = self._logging.enter_context(output.evidence.log(self._log_name, output.redactor()))
        self._is_log_settled.set()
        self._processes.callback(self._stop)  # Until now a standby has run no test, and is simply killed.
        self._started = time.time()
        self._deadline = time.monotonic() + limit
        usual_seconds = 0 if invocation.is_comparison else read_history(invocation.repo, invocation.suite).seconds

        def wants_stop(so_far: SuiteResult) -> bool:
            is_enough = listener is not None and listener(so_far)
            return is_enough and (so_far.can_wind_down or self._is_safe_to_interrupt)

        self._follower = Follower(partial(_report_so_far, invocation, self._observers), wants_stop, usual_seconds)

    @cached_property
    def _is_safe_to_interrupt(self) -> bool:
        return not has_lasting_clean_up(self.invocation)

    def is_over(self) -> bool:
        """It has ended, has run out of time, or is to be stopped."""
        return not self.is_running or time.monotonic() >= self._deadline or self._follower.should_stop()

    def wait(self, seconds: float = math.inf) -> None:
        """Until it is over, or for that long."""
        self._commands.output.progress.watch(self._follower.progress)
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self.is_over():
            self._commands.meanwhile()
            self._process.wait(POLL_SECONDS)

    def progress(self) -> str:
        return self._follower.progress()

    def end(self) -> SuiteRun:
        invocation, log, stopped_at = self.invocation, self._log, self._follower.stopped_at
        assert log is not None
        status = _INTERRUPTED if stopped_at else self._process.status
        if status is None:  # It is out of time, and may be hung.
            self._process.interrupt(GRACE_SECONDS)
            self._process.wait(GRACE_SECONDS)
        self.__exit__()

        result, obstacle = _read_results(invocation, self._project, self._observers)
        if status == 0 and obstacle is None:
            obstacle = _early_end(self._observers, log.recent_text())
        run = SuiteRun(
            suite=invocation.suite,
            runner=invocation.runner,
            folder=invocation.top,
            result=stopped_at or result,
            status=status,
            started=self._launched,
            seconds=time.time() - self._started,
            log=self._log_name,
            excerpt=log.excerpt(invocation.runner.display),
            recent_output=log.recent_text(),
            obstacle=obstacle,
            was_stopped=stopped_at is not None,
        )
        where = f"`{run.runner.display}` on tree {invocation.tree[:7]}"
        self._commands.note(f"{run.log}: {where}: status {status}, {run.seconds:.2f} s")
        return run

    def _stop(self) -> None:
        if not self.is_running:
            return
        so_far = _report_so_far(self.invocation, self._observers)
        if so_far and so_far.can_wind_down:
            self._process.wind_down(_TEARDOWN_SECONDS)
            self._process.interrupt(GRACE_SECONDS)
        else:
            self._process.interrupt(_TEARDOWN_SECONDS)

    def _write_to_log(self, chunk: bytes) -> None:
        """A standby has no log until it is used. Its output waits in the pipe."""
        self._is_log_settled.wait()
        if self._log:
            self._log.write(chunk)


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
