"""The policy's own commands, such as a linter, a type checker or a build."""

import re
from collections.abc import Container, Iterator

from gate.checks.interface import Check, CheckInput
from gate.core.digest import digest
from gate.core.findings import CheckResult, Finding
from gate.core.policy import CommandPolicy
from gate.core.regex import regex
from gate.core.rules import COMMAND_RULES
from gate.system.environment import withheld_secrets

_PLACE = regex(r"^(?:\s*--> )?(?:\./)?([^\s:]+):(\d{1,9})\b", re.M)
CANNOT_EXECUTE = (126, 127)


class CommandCheck(Check[CommandPolicy]):
    rules = COMMAND_RULES
    settings_type = CommandPolicy
    runs_project_code = True

    def __init__(self, name: str) -> None:
        self.name = name

    def cache_key(self, given: CheckInput[CommandPolicy]) -> str:
        environment = given.context.commands.project().fingerprint([given.settings.run])
        # A command may read the history too, as a commit-message linter does.
        return digest(given.change.tree, given.change.commits, environment)

    def run(self, given: CheckInput[CommandPolicy]) -> CheckResult:
        from gate.system.shell import shell

        commands = given.context.commands
        text, limit = given.settings.run, given.settings.timeout
        folder, env = commands.workspace.folder, commands.variables
        with commands.supervised(self.name) as (supervisor, log):
            status = supervisor.run(shell(text), folder, env, limit, label=text)
        commands.note(f"{self.name}.log: `{text}`: status {status}")

        output = log.excerpt(text)
        findings = []
        if status is None:
            next_step = f"Raise `commands.{self.name}.timeout`, or find what hangs in {self.name}.log."
            findings.append(Finding.of("timeout", f"`{text}` ran past {limit:g} s.\n{output}", next_step))
        elif status in CANNOT_EXECUTE:
            next_step = "Install it in the project's environment."
            findings.append(Finding.of("no-runner", f"`{text}` could not be started.\n{output}", next_step))
        elif status:
            path, line = _first_place(output, given.context.repo.entries(given.change.tree))
            message = f"`{text}` exited with status {status}.\n{output}"
            next_step = f"Fix what it reports; all of it is in {self.name}.log."
            content = f"{text}\n{output}"
            findings.append(Finding.of("command-failed", message, next_step, path=path, line=line, content=content))
            findings += withheld_hint(env, log.recent_text())
        return CheckResult.of([*findings, *commands.workspace_changes()], text)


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
