"""Whether the suites and commands could start, found without running any of the project's code."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.projects.invocation import Invocation
from gate.projects.project import Machine, Project
from gate.projects.protocol import Suite


def examine_suite(machine: Machine, suite: Suite) -> Iterator[tuple[str, str]]:
    """Facts by topic, until the first trouble, which it raises as `CannotVerify`."""
    project = Project(machine, suite)
    if not project.has_own_toolchain:
        for environment in project.environments:
            yield from environment.describe().items()

    runner = suite.ecosystem.choose_runner(project, suite, machine.tree)
    repo = machine.repo
    invocation = Invocation(suite, runner, repo, machine.tree, repo.root, project.variables, Path(os.devnull))
    suite.ecosystem.check_environment(invocation)
    if suite.settings.command:
        require_program(suite.settings.command, project, suite.folder)

    if suite.manifest:
        yield "tests", f"{runner.display} (from {suite.manifest})"
    elif suite.prefix:
        yield "tests", f"{runner.display} (in {suite.folder})"
    else:
        yield "tests", runner.display


def require_program(command: str, project: Project, folder: str = ".") -> None:
    """Raises if the command plainly begins with a program that is missing."""
    program = command.split()[0] if command.strip() else ""
    if not re.fullmatch(r"[\w./-]+", program):
        return
    look_up = ["/bin/sh", "-c", 'command -v "$0"', program]
    found = subprocess.run(look_up, cwd=project.repo.root / folder, env=project.variables, capture_output=True)
    if found.returncode:
        raise CannotVerify(f"`{program}` is not installed, and `{command}` needs it.", "Install it.")
