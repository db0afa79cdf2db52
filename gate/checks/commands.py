"""The policy's own commands, such as a linter, a type checker or a build."""

import re
from collections.abc import Container, Iterator
from contextlib import ExitStack
from dataclasses import replace

from gate.checks.history_readers import GitTrace, reads_history
from gate.checks.interface import Check, CheckInput
from gate.core.digest import digest
from gate.core.errors import AlreadyBlocked, CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import CommandPolicy
from gate.core.regex import regex
from gate.core.rules import COMMAND_RULES
from gate.system.environment import withheld_secrets

_PLACE = regex(r"^(?:\s*--> )?(?:\./)?([^\s:]+):(\d{1,9})\b", re.M)
CANNOT_EXECUTE = (126, 127)
_POLL_SECONDS = 0.1


class CommandCheck(Check[CommandPolicy]):
    rules = COMMAND_RULES
    settings_type = CommandPolicy
    runs_project_code = True

    def __init__(self, name: str) -> None:
        self.name = name
        self._environment: str | None = None

    def cache_key(self, given: CheckInput[CommandPolicy]) -> str:
        context, command = given.context, given.settings
        # The key is asked for again after the run, which may have shown that the command reads the history.
        self._environment = self._environment or context.commands.project().fingerprint([command.run])
        commits = given.change.commits if reads_history(context.repo, command) else None
        return digest(given.change.tree, commits, self._environment)

    def run(self, given: CheckInput[CommandPolicy]) -> CheckResult:
        return RunningCommand(self.name, given).finish()


class RunningCommand:
    """It starts at once, and ends with the gate at the latest."""

    def __init__(self, name: str, given: CheckInput[CommandPolicy]) -> None:
        from gate.system.shell import shell

        self._name = name
        self._context = given.context
        self._settings = given.settings
        self._result: CheckResult | None = None
        commands = self._context.commands
        self._env = commands.variables
        self._trace = GitTrace(self._context.repo, given.change.tree, given.settings, self._context.temp)

        self._running = commands.cleanup.enter_context(ExitStack())
        supervisor, self._log = self._running.enter_context(commands.supervised(name))
        text, env = given.settings.run, self._env | self._trace.variables
        try:
            self._process = supervisor.start(shell(text), commands.workspace.folder, env, label=text)
        except CannotVerify:
            self._running.close()
            raise
        self._running.enter_context(self._process.limited_to(given.settings.timeout))

    def poll(self) -> CheckResult | None:
        """What the command itself reports. None while it runs."""
        if self._result is None and self._process.status is not None:
            self.stop()
            self._result = self._judge(None if self._process.has_timed_out else self._process.status)
        return self._result

    def stop(self) -> None:
        self._running.close()

    def finish(self) -> CheckResult:
        """Waits for it, and sees whether the subject's files are unchanged."""
        commands = self._context.commands
        with self._running:
            while (result := self.poll()) is None:
                try:
                    commands.meanwhile()
                except AlreadyBlocked:
                    if self.poll() is None:  # Or else the block may be its own.
                        raise
                self._process.wait(_POLL_SECONDS)
        return replace(result, findings=(*result.findings, *commands.workspace_changes()))

    def _judge(self, status: int | None) -> CheckResult:
        name, text, limit = self._name, self._settings.run, self._settings.timeout
        self._context.commands.note(f"{name}.log: `{text}`: status {status}")
        output = self._log.excerpt(text)
        findings = []
        if status is None:
            next_step = f"Raise `commands.{name}.timeout`, or find what hangs in {name}.log."
            findings.append(Finding.of("timeout", f"`{text}` ran past {limit:g} s.\n{output}", next_step))
        elif status in CANNOT_EXECUTE:
            next_step = "Install it in the project's environment."
            findings.append(Finding.of("no-runner", f"`{text}` could not be started.\n{output}", next_step))
        elif status:
            path, line = _first_place(output, self._context.repo.entries(self._context.change.tree))
            message = f"`{text}` exited with status {status}.\n{output}"
            next_step = f"Fix what it reports; all of it is in {name}.log."
            content = f"{text}\n{output}"
            findings.append(Finding.of("command-failed", message, next_step, path=path, line=line, content=content))
            findings += withheld_hint(self._env, self._log.recent_text())
        self._trace.learn()
        return CheckResult(tuple(findings), text, seconds=self._process.seconds)


def _first_place(output: str, files: Container[str]) -> tuple[str | None, int | None]:
    for path, line in _PLACE.findall(output):
        if path in files:
            return path, int(line)
    return None, None


def withheld_hint(env: dict[str, str], output: str) -> Iterator[Finding]:
    names = [name for name in withheld_secrets(env) if re.search(rf"\b{re.escape(name)}\b", output)]
    if names:
        yield Finding.of(
            "variables-withheld",
            f"The gate withholds variables that look secret, and the output mentions {', '.join(names)}.",
            "If the project needs them, list them in `tests.pass_env`.",
        )
