"""What a suite's result depends on outside the tree. A pass outlives the removal of a tool, but no change to one."""

import os
import shutil
from contextlib import suppress
from typing import NamedTuple

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.inputs.files import TreeInputs
from gate.projects.project import Project, stamps
from gate.projects.protocol import Suite
from gate.repo.ignored import holds_packages, is_environment
from gate.system.environment import stable_part

# These come and go with a toolchain.
_LOCATES_A_TOOL = regex(r"GO(?:ROOT|PATH|CACHE|MODCACHE)|NVM_\w+|(?:JAVA|CARGO|RUSTUP|PNPM|VOLTA)_HOME")


class Surroundings(NamedTuple):
    settings: str
    """A digest of the variables and the borrowed files."""
    installed: dict[str, str]
    """A digest for each tool and each folder of packages that is present."""
    search_path: str
    has_toolchain: bool

    def allow_pass_from(self, then: "Surroundings") -> bool:
        if self.settings != then.settings or not self.installed.items() <= then.installed.items():
            return False
        return not self.has_toolchain or _finds_nothing_new(self.search_path, then.search_path)


def surroundings_of(project: Project, suite: Suite, inputs: TreeInputs) -> Surroundings:
    machine, root = project.machine, project.repo.root
    variables = stable_part(project.inherited)
    search_path = variables.pop("PATH")
    installed: dict[str, object] = {
        name: variables.pop(name) for name in list(variables) if _LOCATES_A_TOOL.match(name)
    }

    sources = (path for path in project.repo.entries(machine.tree) if path.endswith(".py"))
    uses_python = not project.has_own_toolchain or any(inputs.includes(suite, path) for path in sources)
    programs_in = search_path
    if uses_python:
        with suppress(CannotVerify):  # The interpreter is gone.
            programs_in = project.variables["PATH"]
            installed["environments"] = [environment.fingerprint() for environment in project.environments]

    for word in " ".join([suite.command, *machine.policy.setup]).split():
        program = shutil.which(word, path=programs_in)
        if program and os.path.isabs(program):
            installed[f"program {digest(word)}"] = stamps(program, deep=False)
    for path in suite.ecosystem.user_settings:
        installed[f"~/{path}"] = stamps(os.path.expanduser(f"~/{path}"), deep=False)

    borrowed = []
    for path in machine.ignored.borrowed:
        if not inputs.includes(suite, path) or (is_environment(root / path) and not uses_python):
            continue
        if holds_packages(root / path):
            installed[path] = project.borrowed_stamps(path)
        else:
            borrowed.append(project.borrowed_stamps(path))

    present = {name: digest(value) for name, value in installed.items() if value is not None}
    program = suite.ecosystem.program
    has_toolchain = not program or shutil.which(program, path=programs_in) is not None
    return Surroundings(digest(variables, borrowed), present, search_path, has_toolchain)


def _finds_nothing_new(now: str, then: str) -> bool:
    """Whether each program on this PATH is the one that the earlier PATH gave."""
    return now == then or _programs(now).items() <= _programs(then).items()


def _programs(search_path: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in reversed(search_path.split(os.pathsep)):
        with suppress(OSError):
            found |= {name: os.path.join(folder, name) for name in os.listdir(folder)}
    return {name: os.path.realpath(file) for name, file in found.items()}
