"""Whether the suites and commands could start, found without running any of the project's code."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.projects.invocation import Invocation
from gate.projects.project import Project
from gate.projects.protocol import Runner, Suite


def describe_suite(project: Project, suite: Suite) -> Iterator[tuple[str, str]]:
    """Facts by topic, until the first trouble, which it raises as `CannotVerify`."""
    yield from _describe_environment(project)
    yield from _describe_runner(suite, suite.ecosystem.choose_runner(project, suite, project.machine.tree))


def describe_run(project: Project, suite: Suite, runner: Runner) -> Iterator[tuple[str, str]]:
    """What a suite was run with, by topic."""
    yield from _describe_runner(suite, runner)
    yield from _describe_environment(project)
    program = suite.ecosystem.program
    if program and (path := shutil.which(program, path=project.variables["PATH"])):
        yield program, path


def _describe_environment(project: Project) -> Iterator[tuple[str, str]]:
    for reason in project.mismatches:
        yield "packages", f"the change's own are used, as {reason}"
    if not project.has_own_toolchain:
        for environment in project.environments:
            yield from environment.describe().items()


def _describe_runner(suite: Suite, runner: Runner) -> Iterator[tuple[str, str]]:
    if runner.source or suite.manifest:
        yield "tests", f"{runner.display} (from {runner.source or suite.manifest})"
    elif suite.prefix:
        yield "tests", f"{runner.display} (in {suite.folder})"
    else:
        yield "tests", runner.display


def require_installed(project: Project, suite: Suite) -> None:
    """Raises `CannotVerify` if the working tree lacks a program or a package that the suite needs."""
    repo, tree = project.repo, project.machine.tree
    for environment in project.environments if project.machine.policy.match_dependencies else ():
        mismatch = environment.compare(tree, tree)
        if mismatch and mismatch.install:
            raise CannotVerify(
                f"The installed packages are not the change's: {mismatch.reason}.", f"{mismatch.remedy}."
            )

    runner = suite.ecosystem.choose_runner(project, suite, tree)
    invocation = Invocation(suite, runner, repo, tree, repo.root, project.variables, Path(os.devnull))
    suite.ecosystem.check_environment(invocation)
    if suite.settings.command:
        require_program(suite.settings.command, project, suite.folder)


def require_program(command: str, project: Project, folder: str = ".") -> None:
    """Raises if the command plainly begins with a program that is missing."""
    program = command.split()[0] if command.strip() else ""
    if not re.fullmatch(r"[\w./-]+", program):
        return
    look_up = ["/bin/sh", "-c", 'command -v "$0"', program]
    found = subprocess.run(look_up, cwd=project.repo.root / folder, env=project.variables, capture_output=True)
    if found.returncode:
        raise CannotVerify(f"`{program}` is not installed, and `{command}` needs it.", "Install it.")
