"""Recognises failures that come from what is missing on this machine, and says how to mend each.

A sign alone blames nobody: a change can cause any of these too. The caller also looks at the base.
"""

import json
import re
from typing import NamedTuple

from gate.core.policy import POLICY_FILE, SuitePolicy
from gate.core.regex import regex
from gate.core.words import some_of
from gate.projects.compose import compose_setup
from gate.projects.project import Project
from gate.system.environment import withheld_secrets
from gate.system.git import split_nul

_SERVICES = {
    "PostgreSQL": r"connection to server (?:at|on)|could not connect to server|could not translate host name"
    r"|OperationalError: (?:connection failed|failed to resolve host)|(?:ECONNREFUSED|Connect call failed).*\b5432\b",
    "MySQL": r"Can't connect to (?:local )?(?:MySQL )?server|Unknown (?:MySQL )?server host|ECONNREFUSED.*:3306",
    "Redis": r"Error -?\d+ connecting to \S+:\d|ECONNREFUSED.*:6379",
    "MongoDB": r"ServerSelection(?:Timeout)?Error|ECONNREFUSED.*:27017",
    "a database": r"Can't reach database server",
}
_ANY_SERVICE = regex(r"Connection ?[Rr]efused|ECONNREFUSED|connection refused")
_MISSING_VARIABLE = regex(
    r"environ[^\n]*\n(?:[^\n]*\n){0,6}?[^\n]*KeyError: '([A-Z][A-Z0-9_]+)'"
    r"|Set the ([A-Z0-9_]+) environment variable|([A-Z0-9_]+) not found\. Declare it as envvar"
    r"|validation errors? for \w*(?:Settings|Config)\s+(?:E\s+)?(\w+)\s+(?:E\s+)?[Ff]ield required"
    r"|[Ee]nvironment variable (?:not found: )?[\"']?([A-Z][A-Z0-9_]+)"
    r"|The ([A-Z_]+) setting must not be empty"
)
_MISSING_PACKAGE = regex(r"No module named '?(\w+)|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)")
_MISSING_PROGRAM = regex(
    r"([\w.-]+): (?:command )?not found$|make(?:\[\d+\])?: (?:\S*/)?([\w.-]+): No such file"
    r"|Failed to spawn: `([\w.-]+)",
    re.M,
)
# Each tool's complaint, and the command by which it downloads its browser.
_BROWSERS = {
    r"Executable doesn't exist at[\s\S]*npx playwright install": "npx playwright install",
    r"Executable doesn't exist at": "playwright install",
    r"Cypress binary is missing|No version of Cypress is installed": "npx cypress install",
}
_MISSING_FILE = regex(r"(?i)no such file|not found|ENOENT|does ?n.t ?exist|No module named|Cannot find|missing")
_ENV_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist", "env.example", "example.env")
_MOST_PATTERNS = 10
_IN_POLICY = f"under [tests] in {POLICY_FILE}"


class Sign(NamedTuple):
    cause: str
    next_step: str
    is_conclusive: bool = False
    """No edit of the code would explain it, so it holds also for a test that the base lacks."""


def diagnose(text: str, project: Project) -> Sign | None:
    """`text` is a failure's message, or a command's output."""
    for look in (_browser, _service, _variable, _ignored_file, _package, _program):
        if sign := look(text, project):
            return sign
    return None


def missing_service(text: str) -> str | None:
    """The name of a well-known server that could not be reached."""
    return next((name for name, pattern in _SERVICES.items() if re.search(pattern, text)), None)


def _browser(text: str, project: Project) -> Sign | None:
    command = next((command for pattern, command in _BROWSERS.items() if re.search(pattern, text)), None)
    if command is None:
        return None
    where = f" in {project.settings.folder}" if project.settings.prefix else ""
    next_step = f"Run `{command}`{where}."
    if others := _other_folders(project):
        listed = ", ".join(f"{{ folder = {json.dumps(folder)} }}" for folder in others)
        next_step += f" Or leave these tests to CI: put `suites = [{listed}]` {_IN_POLICY}."
    return Sign("The tests need a browser, which is not installed.", next_step)


def _other_folders(project: Project) -> list[str]:
    """Those with a suite of their own. Empty if the policy already says which suites there are."""
    repo, machine = project.repo, project.machine
    if machine.policy.suites or machine.policy.top_suite() != SuitePolicy():
        return []
    suites = [suite for ecosystem in machine.ecosystems for suite in ecosystem.detect(repo, machine.tree, None)]
    folders = {suite.folder for suite in suites if suite.ecosystem.has_tests(repo, machine.tree, suite)}
    return sorted(folders - {project.settings.folder})


def _service(text: str, project: Project) -> Sign | None:
    name = missing_service(text)
    if name is None and not _ANY_SERVICE.search(text):
        return None
    cause = f"The tests need {name or 'a service'}, and could not connect to it."
    if project.machine.policy.setup:
        return Sign(cause, "Have `tests.setup` start it, and wait until it is ready.", bool(name))
    command = compose_setup(project.repo, project.machine.tree) or "COMMAND THAT STARTS IT"
    next_step = (
        f"Start it, or let the gate do so with `tests.setup`: put `setup = [{json.dumps(command)}]` {_IN_POLICY}."
    )
    return Sign(cause, next_step, bool(name))


def _variable(text: str, project: Project) -> Sign | None:
    found = _MISSING_VARIABLE.search(text)
    if found is None:
        return None
    name = _first_group(found).upper()
    cause = f"The tests need the variable {name}, which is not set."
    if name in withheld_secrets(project.variables):
        cause = f"The tests need the variable {name}, which the gate withholds since it looks secret."
        return Sign(cause, f'Put `pass_env = ["{name}"]` {_IN_POLICY}.', is_conclusive=True)

    files = project.repo.entries(project.machine.tree)
    for prefix in dict.fromkeys((project.settings.prefix, "")):
        examples = [prefix + example for example in _ENV_EXAMPLES if prefix + example in files]
        if examples and not (project.repo.root / f"{prefix}.env").exists():
            return Sign(cause, f"Run `cp {examples[0]} {prefix}.env`, and fill it in.")
    return Sign(cause, f'Put `env = {{ {name} = "..." }}` {_IN_POLICY}.')


def complaints(text: str) -> str:
    """The lines that say that something is missing."""
    return "\n".join(line for line in text.splitlines() if _MISSING_FILE.search(line))


def ignored_path_in(text: str, project: Project) -> str | None:
    """An ignored file or folder of the working tree that the suite was not lent, and says that it lacks."""
    ignored, lines = project.machine.ignored, complaints(text)
    for path in ignored.withheld:
        name = path.rstrip("/").rpartition("/")[2].removesuffix(".py")
        if re.search(rf"""(?<=['"/.\s]){re.escape(name)}(?=['"/.:]|$)""", lines, re.M):
            return path
    return None


def needs_ignored(paths: list[str]) -> Sign:
    cause = f"The tests need what git ignores, and no clone has: {some_of(paths)}."
    patterns = json.dumps([f"/{path}" for path in paths[:_MOST_PATTERNS]])
    return Sign(cause, f"Commit it, make it in `tests.setup`, or put `borrow = {patterns}` {_IN_POLICY}.")


def _ignored_file(text: str, project: Project) -> Sign | None:
    path = ignored_path_in(text, project)
    return needs_ignored([path]) if path else None


def _package(text: str, project: Project) -> Sign | None:
    found = _MISSING_PACKAGE.search(text)
    if found is None:
        return None
    name = _first_group(found)
    own = re.compile(rf"(?:^|/){re.escape(name)}(?:/|\.py$)")
    if any(map(own.search, _uncommitted_files(project))):
        return None  # The change has left a module out.
    if any(map(own.search, project.repo.entries(project.machine.tree))):
        cause = f"The project's own `{name}` cannot be imported, the way that the gate starts the tests."
        return Sign(
            cause, f'Install the project as its README says, or put its test command in `command = "..."` {_IN_POLICY}.'
        )
    return Sign(
        f"The tests need the package `{name}`, which is not installed.", "Install it in the project's environment."
    )


def _program(text: str, project: Project) -> Sign | None:
    found = _MISSING_PROGRAM.search(text)
    if found is None:
        return None
    return Sign(f"The tests need the program `{_first_group(found)}`, which is not on PATH.", "Install it.")


def _uncommitted_files(project: Project) -> list[str]:
    repo = project.repo
    listed = [] if repo.is_bare else split_nul(repo.run("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    return [path for path in listed if path not in repo.entries(project.machine.tree)]


def _first_group(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()))
