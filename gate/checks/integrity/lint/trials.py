"""Runs a loosened linter on the new code under the base's settings, to see what the loosening hides."""

import os
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from gate.checks.context import RunContext
from gate.checks.integrity.lint.loosenings import Loosening, find_loosenings
from gate.checks.integrity.requests import Requests
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.text import strip_ansi
from gate.core.words import count
from gate.projects.linters import Problem
from gate.projects.manifests import package_scripts
from gate.projects.project import Project
from gate.projects.tasks import follow
from gate.repo.changes import tree_of
from gate.repo.trees import compose
from gate.system.files import remove_tree

_SECONDS = 300
_SHOWN = 4
_LONGEST_OUTPUT = 20 << 20


def loosened_linters(context: RunContext, requests: Requests) -> Iterator[Finding]:
    for loosening in find_loosenings(context):
        yield _judge(_Trial(context, loosening), loosening, requests)


def _judge(trial: "_Trial", loosening: Loosening, requests: Requests) -> Finding:
    name = loosening.linter.name
    path = next(iter(loosening.rows))
    rows = [row for rows in loosening.rows.values() for row in rows]
    content = "\n".join([name, *rows])

    def finding(rule: str, outcome: str, problems: list[Problem], next_step: str) -> Finding:
        shown = [f"{each.file}:{each.line}: {each.message}" for each in problems[:_SHOWN]]
        message = "\n".join([f"The change loosens {name}. {outcome}", *rows[:_SHOWN], *shown])
        return Finding.of(rule, message, next_step, path=path, line=loosening.line, content=content)

    try:
        hidden = trial.hidden_problems()
        # An error that the base has too is not the change's doing, unless the change was to get rid of it.
        was_to_be_fixed = bool(hidden) and (requests.asks_for_clean(name) or trial.is_run_by_the_policy())
        blocking = hidden if was_to_be_fixed else trial.not_on_base(hidden)
    except CannotVerify as error:
        return finding("lint-loosened", f"It could not be run: {error.cause}", [], "Check that this hides no error.")

    is_new = bool(blocking)
    if requests.task.is_trusted:
        blocking = [problem for problem in blocking if not requests.asks_to_hide(problem.message)]
    if blocking:
        next_step = "Put it back and fix the code. If the tool is wrong here, a person can waive this."
        return finding("lint-silenced", f"That hides {count(len(blocking), 'error')}.", blocking, next_step)
    outcome = f"That hides {count(len(hidden), 'error')}" if hidden else "That hides no error today"
    outcome += ", as on the base." if hidden and not is_new else "."
    return finding("lint-loosened", outcome, hidden, "Have a reviewer confirm it.")


class _Trial:
    def __init__(self, context: RunContext, loosening: Loosening) -> None:
        self._context = context
        self._ecosystem = loosening.ecosystem
        self._loosening = loosening
        self._linter = loosening.linter

    def hidden_problems(self) -> list[Problem]:
        tree = self._context.change.tree
        strictly = self._run(tree, self._loosening.undone)
        if not strictly or self._loosening.is_switched_off:
            return strictly
        return _without(strictly, self._run(tree, {}, may_refuse=True))

    def not_on_base(self, problems: list[Problem]) -> list[Problem]:
        if not problems:
            return []
        base = tree_of(self._context.repo, self._context.change.before)
        return _without(problems, self._run(base, self._loosening.on_base))

    def is_run_by_the_policy(self) -> bool:
        context = self._context
        base = tree_of(context.repo, context.change.before)
        scripts = (follow(context.repo, base, "", command.run).script for command in context.policy.commands.values())
        return any(self._linter.name in script or self._is_run_by_a_script(script) for script in scripts)

    def _is_run_by_a_script(self, command: str) -> bool:
        context = self._context
        scripts = package_scripts(
            context.repo.read_file(context.change.before, f"{self._loosening.folder}package.json")
        )
        return any(name in command.split() and self._linter.name in script for name, script in scripts.items())

    def _run(self, tree: str, edits: Mapping[str, bytes | None], *, may_refuse: bool = False) -> list[Problem]:
        """In a scratch checkout, since a tool may leave files. With `may_refuse`, it may find nothing to check."""
        commands = self._context.commands
        tree = compose(self._context.repo, tree, edits, commands.output.temp)
        workspace = commands.scratch_checkout(tree, "for comparison")
        folder = workspace.folder / self._loosening.folder
        try:
            variables = self._variables(self._project().in_workspace(workspace).variables(), folder, workspace.folder)
            status, output = self._start(folder, variables)
            problems = [
                each._replace(file=_path(each.file, folder, workspace.folder)) for each in self._linter.read(output)
            ]
        finally:
            remove_tree(workspace.folder)

        problems = [problem for problem in problems if problem.file in self._context.repo.entries(tree)]
        if status and not problems and not may_refuse:
            last_row = output.strip().rpartition("\n")[2]
            raise CannotVerify(f"it exits with status {status}. {last_row}", "")
        return problems

    def _start(self, folder: Path, variables: dict[str, str]) -> tuple[int, str]:
        commands, command = self._context.commands, [*self._linter.command, *self._loosening.targets]
        if not shutil.which(command[0], path=variables["PATH"]):
            raise CannotVerify(f"`{command[0]}` is not installed.", "")
        report = commands.output.temp / "linter.report"
        # Its output goes through a file, since the log holds only a redacted part of a long one.
        script = (
            f"{shlex.join(command)} >{shlex.quote(str(report))} 2>&1; s=$?; cat {shlex.quote(str(report))}; exit $s"
        )
        name = commands.output.evidence.unused_name(f"integrity-{self._linter.name}", ".log")
        with commands.supervised(name) as (supervisor, _):
            status = supervisor.run(["/bin/sh", "-c", script], folder, variables, _SECONDS, label=shlex.join(command))
        if status is None:
            raise CannotVerify(f"it takes over {_SECONDS} s.", "")
        with report.open("rb") as file:
            return status, strip_ansi(file.read(_LONGEST_OUTPUT).decode(errors="replace"))

    def _project(self) -> Project:
        """That of the innermost suite around the tool's folder, since that may have an environment of its own."""
        suites = self._context.suites.suites if self._context.policy.tests.enabled else []
        own = (suite for suite in suites if suite.ecosystem is self._ecosystem)
        around = [suite for suite in own if self._loosening.folder.startswith(suite.prefix)]
        return self._context.commands.project(max(around, key=lambda suite: len(suite.prefix), default=None))

    def _variables(self, project: dict[str, str], folder: Path, top: Path) -> dict[str, str]:
        temp = self._context.commands.output.temp
        local = [str(each / "node_modules/.bin") for each in (folder, *folder.parents) if each.is_relative_to(top)]
        own = {name: value.format(temp=temp) for name, value in self._linter.variables.items()}
        return project | own | {"PATH": os.pathsep.join([*local, project["PATH"]])}


def _path(file: str, folder: Path, top: Path) -> str:
    return os.path.relpath(os.path.join(folder, file), top)


def _without(problems: list[Problem], others: list[Problem]) -> list[Problem]:
    """Lines move, so a problem is known by its file and its message."""
    known = Counter((problem.file, problem.message) for problem in others)
    remaining = []
    for problem in problems:
        known[problem.file, problem.message] -= 1
        if known[problem.file, problem.message] < 0:
            remaining.append(problem)
    return remaining
