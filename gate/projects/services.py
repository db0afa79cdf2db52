"""The policy's setup and teardown, once around all the checks that run tests."""

from contextlib import ExitStack

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.bench import Bench
from gate.system.processes import shell

_TEARDOWN_SECONDS = 120


class Services:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._session: ExitStack | None = None
        self._failure: CannotVerify | None = None
        self._failed_teardown: list[str] = []

    def start(self) -> None:
        policy = self._bench.policy
        if self._session is None and (policy.setup or policy.teardown):
            self._folder, self._env = self._bench.workspace.folder, self._bench.variables
            self._session = self._bench.cleanup.enter_context(ExitStack())
            self._supervisor, self._log = self._session.enter_context(self._bench.supervised("setup"))
            self._session.callback(self._tear_down)
            if failed := next((command for command in policy.setup if self._fails(command, policy.timeout)), None):
                self._session.close()
                message = f"The setup command `{failed}` failed, so no test ran.\n{self._log.excerpt(failed)}"
                self._failure = CannotVerify(message, "Fix it; its output is in setup.log.", "setup-failed")
            elif policy.setup:
                self._bench.note_setup()
        if self._failure:
            raise self._failure

    def stop(self) -> list[Finding]:
        if self._session:
            self._session.close()
        return [
            Finding.of(
                "teardown-failed",
                f"The teardown command `{command}` failed.\n{self._log.excerpt(command)}",
                "Check that it left nothing behind.",
                content=command,
            )
            for command in self._failed_teardown
        ]

    def _tear_down(self) -> None:
        commands = self._bench.policy.teardown
        self._failed_teardown = [command for command in commands if self._fails(command, _TEARDOWN_SECONDS)]

    def _fails(self, command: str, timeout: float) -> bool:
        return self._supervisor.run(shell(command), self._folder, self._env, timeout, label=command) != 0
