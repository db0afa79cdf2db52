"""The policy's setup and teardown, once around all the checks that run tests."""

from contextlib import ExitStack

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.command_runner import CommandRunner

_TEARDOWN_SECONDS = 120


class Services:
    def __init__(self, commands: CommandRunner) -> None:
        self._commands = commands
        self._policy = commands.policy
        self._running: ExitStack | None = None
        self._failure: CannotVerify | None = None
        self._failed_teardown: list[str] = []

    def start(self) -> None:
        """Runs the setup on the first call. If that failed, every call raises."""
        if self._running is None and (self._policy.setup or self._policy.teardown):
            self._set_up()
        if self._failure:
            raise self._failure

    def stop(self) -> list[Finding]:
        if self._running:
            self._running.close()
        return [
            Finding.of(
                "teardown-failed",
                f"The teardown command `{command}` failed.\n{self._log.excerpt(command)}",
                "Check that it left nothing behind.",
                content=command,
            )
            for command in self._failed_teardown
        ]

    def _set_up(self) -> None:
        self._folder = self._commands.workspace.folder
        self._env = self._commands.variables
        # What the setup starts, such as a database, lives until this stack closes.
        self._running = self._commands.cleanup.enter_context(ExitStack())
        self._supervisor, self._log = self._running.enter_context(self._commands.supervised("setup"))
        self._running.callback(self._tear_down)

        for command in self._policy.setup:
            if self._fails(command, self._policy.timeout):
                self._running.close()
                message = f"The setup command `{command}` failed, so no test ran.\n{self._log.excerpt(command)}"
                self._failure = CannotVerify(message, "Fix it; its output is in setup.log.", "setup-failed")
                return
        if self._policy.setup:
            self._commands.note_setup()

    def _tear_down(self) -> None:
        commands = self._policy.teardown
        self._failed_teardown = [command for command in commands if self._fails(command, _TEARDOWN_SECONDS)]

    def _fails(self, command: str, timeout: float) -> bool:
        from gate.system.shell import shell

        return self._supervisor.run(shell(command), self._folder, self._env, timeout, label=command) != 0
