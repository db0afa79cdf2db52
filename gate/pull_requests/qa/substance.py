"""Scenarios whose passing shows nothing: they run the unit tests, only read files, or print their own result."""

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Literal

from gate.core.shell import simple_commands
from gate.core.words import some_of
from gate.pull_requests.qa.record import Claim, Trial
from gate.pull_requests.qa.scenario import Plan

Use = Literal["software", "tests", "nothing"]

_LAUNCHERS = re.compile(
    r"(?:(?:\w+=\S*|!|\{|env|exec|time|command|nohup|xargs|npx|bunx|uvx|timeout \S+"
    r"|(?:uv|poetry|pipenv|pdm|hatch|bundle|pnpm|coverage) (?:run|exec)|python[\d.]*(?: -[A-Za-z])* -m|-m|--\S*) )*"
)
_CHECKERS = re.compile(
    r"(?:py\.?test|unittest|nose2|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|ctest|mypy|ruff|flake8|pylint|eslint"
    r"|py_compile|compileall|node --test|python[\d.]* (?:test_\S*|\S*_test)\.py"
    r"|(?:python[\d.]* )?manage.py test"
    r"|(?:npm|yarn|pnpm|bun|deno|go|cargo|make|just|mvn|gradlew?|dotnet|mix|rake)(?: run)? "
    r"(?:tests?|check|lint|nextest)(?::\S+)?)(?: |$)"
)
_INERT = re.compile(
    r"(?:echo|printf|true|false|:|test|\[|\}|exit|cd|pwd|set|export|sleep|cat|[ef]?grep|rg|head|tail"
    r"|ls|find|stat|wc|diff|cmp|sed|awk|cut|tr|sort|uniq|tee|jq|git|touch|mkdir|cp|mv|rm|chmod|which|date|base64|rev"
    r"|(?:python[\d.]*|node) (?:--version|-V|-v))(?: |$)"
)
_READERS = re.compile(r"cat|[ef]?grep|rg|head|tail|sed|awk|wc|diff|cmp")
_DATA = re.compile(r"\.(?:jsonl?|[ct]sv|txt|log|db|sqlite3?|dat|xml|ya?ml)$", re.I)
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php")
_MAX_DEPTH = 5
_MAX_COMMAND = 20_000


def why_no_evidence(trial: Trial, claim: Claim, paths: Collection[str], touched: Collection[str]) -> str | None:
    """A guard against lazy and invented evidence, not a proof: the report shows each command for a person to judge."""
    steps = trial.plan.scenario.steps
    uses = {use for step in steps for use in (command_uses(step.run, paths) if step.run else ["software"])}
    if "tests" in uses and "software" not in uses:
        return "it only runs the unit tests or a linter, which is not QA"
    if claim.kind == "declared":  # What else counts is for the repository's maintainers to say.
        return None
    if "software" not in uses:
        return "none of its steps runs the software"
    if trial.altered and claim.is_models:
        return f"it rewrote files of the project ({some_of(trial.altered, 3)}), where it should work on a copy"
    if trial.outcome == "fixed" and claim.is_models:
        index = len(trial.base) - 1 - bool(trial.plan.scenario.start)
        telling = (index >= 0 and steps[index].run) or ""
        is_idle = any(path in telling for path in touched) and "software" not in command_uses(telling, paths)
        if is_idle or any(path in touched and not _DATA.search(path) for path in _files_read(telling)):
            return "it tells the sides apart by reading the changed files"
    return None


def must_stay(plan: Plan, paths: Collection[str], touched: Collection[str]) -> list[str]:
    """The change's code, and each file that a command names. Builds and the software itself may rewrite the rest."""
    commands = (*plan.setup.commands, plan.scenario.start, *(step.run for step in plan.scenario.steps))
    words, changed = set(re.findall(r"[\w.+@-]+", " ".join(filter(None, commands)))), set(touched)
    return [path for path in paths if posixpath.basename(path) in words or (path in changed and not _DATA.search(path))]


def _files_read(script: str) -> Iterator[str]:
    for command in simple_commands(script[:_MAX_COMMAND]):
        if command.words and _READERS.fullmatch(command.words[0]):
            yield from map(posixpath.normpath, [*command.words[1:], *command.input_files])


def command_uses(script: str, paths: Collection[str], depth: int = 0) -> Iterator[Use]:
    """What each program in a shell script is for."""
    for command in simple_commands(script[:_MAX_COMMAND]):
        words = command.words
        if command.document is not None:  # It is data, unless an interpreter reads it.
            words = [*words, "-c", command.document]
        text = "".join(f"{word if '=' in word else posixpath.basename(word) or word} " for word in words)
        launcher = _LAUNCHERS.match(text)
        text = text[launcher.end() if launcher else 0 :]
        program = text.partition(" ")[0]
        code = next((after for flag, after in pairwise(words) if flag in ("-c", "-e")), None)
        if _CHECKERS.match(text):
            yield "tests"
        elif not text or (_INERT.match(text) and not _is_the_projects(program, words)):
            yield "nothing"
        elif code is not None and program in ("sh", "bash") and depth < _MAX_DEPTH:
            yield from command_uses(code, paths, depth + 1)
        elif code is not None and _INTERPRETER.fullmatch(program) and not _runs_the_project(words, paths):
            yield "nothing"
        else:
            yield "software"


def _is_the_projects(program: str, words: list[str]) -> bool:
    """`./bin/find` is not the system's."""
    written = next((word for word in words if posixpath.basename(word) == program), "")
    return "/" in written and not written.startswith("/")


def _runs_the_project(words: list[str], paths: Collection[str]) -> bool:
    names = {part.partition(".")[0] for path in paths for part in path.split("/")}
    code = " ".join(words[1:])
    if "getsource" in code:  # It imports the project only to read it.
        return False
    return bool(names & set(re.findall(r"[\w-]+", code)) or re.search(r"""['"]\.(/|['"])|localhost|PORT""", code))
