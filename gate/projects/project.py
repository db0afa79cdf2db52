"""What a suite finds on this machine: its variables, its installed packages and its ignored build products."""

import copy
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gate.core.digest import digest
from gate.core.policy import TestsPolicy
from gate.projects.protocol import Ecosystem, Environment, Isolation, Suite
from gate.repo.ignored import IgnoredFiles, is_environment
from gate.system.environment import project_environment, stable_part
from gate.system.git import Repository

if TYPE_CHECKING:
    from gate.repo.workspace import Workspace

Kind = TypeVar("Kind", bound=Environment)


class Machine(NamedTuple):
    """What all the projects of one repository share."""

    ecosystems: Sequence[Ecosystem]
    repo: Repository
    tree: str
    policy: TestsPolicy
    ignored: IgnoredFiles
    installed_in: str | None
    """The environment that was active at `verify-gate install`."""
    set_up_in: Path | None = None
    """Where the policy's setup has run, which may have made an environment."""


class Project:
    def __init__(self, machine: Machine, suite: Suite | None = None) -> None:
        """With no suite, it serves the policy's own commands, at the top of the repository."""
        self.machine = machine
        self.repo = machine.repo
        self.suite = suite
        self.settings = suite.settings if suite else machine.policy.top_suite()
        self.has_own_toolchain = bool(suite and suite.manifest)
        """A suite that a manifest describes needs no other language."""
        self.inherited = project_environment(machine.policy)
        self.mismatches: tuple[str, ...] = ()
        """For each environment that stands in for the user's, the reason."""

    @property
    def awaits_setup(self) -> bool:
        return bool(self.machine.policy.setup) and self.machine.set_up_in is None

    def read_from_above(self) -> list[str]:
        """The names that the tools of this tree's languages also look for in the folders above it."""
        files = self.repo.entries(self.machine.tree)
        present = [each for each in self.machine.ecosystems if any(path.endswith(each.suffixes) for path in files)]
        return [name for ecosystem in present for name in ecosystem.read_from_above]

    @cached_property
    def checkouts(self) -> list[Path]:
        """The folders that may hold an environment. A linked worktree may share the main one's."""
        folders = [self.repo.root]
        if self.repo.common_dir.name == ".git":
            folders.append(self.repo.common_dir.parent)
        if self.machine.set_up_in:
            folders.append(self.machine.set_up_in)
        return list(dict.fromkeys(folders))

    @cached_property
    def environments(self) -> list[Environment]:
        found = (ecosystem.find_environment(self) for ecosystem in self.machine.ecosystems)
        return [environment for environment in found if environment]

    def environment(self, kind: type[Kind]) -> Kind:
        """An ecosystem's own, as its `find_environment` made it."""
        return next(environment for environment in self.environments if isinstance(environment, kind))

    def with_environment(self, users: Environment, other: Environment, reason: str) -> "Project":
        project = copy.copy(self)
        project.environments = [other if each is users else each for each in self.environments]
        project.mismatches = (*self.mismatches, reason)
        vars(project).pop("variables", None)  # They are worked out again, for the new environment.
        return project

    @cached_property
    def variables(self) -> dict[str, str]:
        """As if the project's environments were activated."""
        variables = dict(self.inherited)
        for environment in self.environments:
            variables = environment.activate(variables)
        return variables

    def in_workspace(self, workspace: "Workspace") -> "IsolatedProject":
        return IsolatedProject(self, [environment.isolate(workspace) for environment in self.environments])

    def fingerprint(self, commands: Iterable[str]) -> str:
        """Changes when a variable, an installed package, a borrowed file or one of the commands' programs does."""
        words = {word for command in commands for word in command.split()}
        user_settings = [path for ecosystem in self.machine.ecosystems for path in ecosystem.user_settings]
        programs = [shutil.which(word, path=self.variables["PATH"]) for word in sorted(words)]
        return digest(
            stable_part(self.variables),
            [environment.fingerprint() for environment in self.environments],
            [stamps(program, deep=False) for program in programs if program and os.path.isabs(program)],
            [stamps(os.path.expanduser(f"~/{path}"), deep=False) for path in user_settings],
            [self.borrowed_stamps(path) for path in self.machine.ignored.borrowed],
        )

    def borrowed_stamps(self, path: str) -> object:
        place = self.repo.root / path
        if place.name == "node_modules":
            return path, stamps(str(place), deep=False), list(map(source_stamps, self._linked_packages(place)))
        holds_packages = place.name == ".pixi" or is_environment(place)
        return path, stamps(str(place), deep=not holds_packages)

    def _linked_packages(self, node_modules: Path) -> list[Path]:
        """Those that `npm link` or a `file:` dependency takes from a folder outside the repository."""
        links = [entry for pattern in ("*", "@*/*") for entry in node_modules.glob(pattern) if entry.is_symlink()]
        targets = sorted(link.resolve() for link in links)
        outside = [target for target in targets if not target.is_relative_to(self.repo.root)]
        return [target for target in outside if "node_modules" not in target.parts]


class IsolatedProject(NamedTuple):
    """A project whose commands load the code of one checkout, and no other's."""

    project: Project
    isolations: list[Isolation]

    def variables(self) -> dict[str, str]:
        variables = dict(self.project.variables)
        for isolation in self.isolations:
            variables |= isolation.variables()
        return variables

    def program(self, path: str) -> str:
        for isolation in self.isolations:
            path = isolation.program(path)
        return path

    def prove(self, modules: Mapping[str, str]) -> None:
        for isolation in self.isolations:
            isolation.prove(modules)


def stamps(path: str, *, deep: bool) -> object:
    """The size and time of a file, or those of a folder's entries. None if it is missing."""
    with suppress(OSError):
        if not os.path.isdir(path):
            status = os.stat(path)
            return status.st_size, status.st_mtime_ns
        entries = sorted((entry for entry in os.scandir(path) if entry.name != "__pycache__"), key=lambda e: e.name)
        return [(entry.name, _entry_stamp(entry, deep)) for entry in entries]
    return None


def source_stamps(folder: Path) -> object:
    """Of every file of another project that is installed by a link, and so changes with each edit."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if _may_hold_source(Path(parent, name)))
        found += [(parent, name, stamps(f"{parent}/{name}", deep=False)) for name in sorted(files)]
    return found


def _may_hold_source(folder: Path) -> bool:
    is_cache = folder.name.startswith(".") or folder.name in ("__pycache__", "node_modules")
    return not is_cache and not is_environment(folder)


def _entry_stamp(entry: os.DirEntry[str], deep: bool) -> object:
    if entry.is_dir(follow_symlinks=False):
        if deep:
            return stamps(entry.path, deep=True)
        # A package folder's time moves when Python first caches its bytecode; its metadata's moves on an install.
        if not entry.name.endswith("-info"):
            return entry.inode()
    status = entry.stat(follow_symlinks=False)
    return status.st_size, status.st_mtime_ns
