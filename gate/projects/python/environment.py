"""The project's interpreter and its installed packages."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.regex import regex
from gate.core.text import load_json
from gate.projects.project import Project, source_stamps, stamps
from gate.projects.protocol import Isolation, Mismatch
from gate.projects.python.interpreter import Interpreter, find_in_environments, find_on_path

if TYPE_CHECKING:
    from gate.repo.workspace import Workspace

# The standard library, and the folders that installers copy packages into.
_INSTALLED = regex(r"/lib(?:64)?/(?:python|pypy)[\d.t]*(?:\.zip|/.*)?$|/(?:site|dist)-packages$")
_DECLARES_PACKAGES = regex(r"(?:pyproject|hatch|tox)\.toml$|requirements.*\.txt$|tox\.ini$|noxfile\.py$")
_MOST_SPARES = 8

Paths = tuple[str, ...]


class PythonEnvironment:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.checkouts = project.checkouts
        """The folders from which an editable install may take the project's code."""

    @cached_property
    def interpreter(self) -> Interpreter | None:
        project = self.project
        try:
            found = next(self._in_environments(), None)
        except CannotVerify:
            if project.awaits_setup:
                return None
            raise
        if found is None and self._may_run_python():
            return find_on_path(project.repo.root, project.inherited)
        return found

    def spare_interpreters(self) -> Iterator[Interpreter]:
        """Those of the user's other environments, such as the ones that tox has made."""
        with suppress(CannotVerify):
            yield from islice(self._in_environments(), 1, _MOST_SPARES)

    def _in_environments(self) -> Iterator[Interpreter]:
        project, machine = self.project, self.project.machine
        known = []
        if machine.installed_in:
            known.append((Path(machine.installed_in), "the virtualenv active at `verify-gate install`"))
        for path in machine.ignored.borrowed:
            is_near = f"{path.rpartition('/')[0]}/".removeprefix("/") in ("", project.settings.prefix)
            if is_near and (project.repo.root / path / "pyvenv.cfg").exists():
                known.append((project.repo.root / path, path))
        return find_in_environments(project.checkouts, project.settings, project.inherited, known)

    def activate(self, variables: dict[str, str]) -> dict[str, str]:
        python = self.interpreter
        if python is None or python.found_by == "PATH":
            return variables
        folders = [os.path.dirname(python.executable), *variables["PATH"].split(os.pathsep)]
        activated = variables | {"PATH": os.pathsep.join(dict.fromkeys(folders))}
        if python.is_virtual:
            activated["VIRTUAL_ENV"] = python.prefix
        return activated

    def fingerprint(self) -> object:
        python = self.interpreter
        if python is None:
            return None
        installed = [stamps(folder, deep=False) for folder in python.search_path if not self.is_source(folder)]
        editable = [source_stamps(folder) for folder in self._editable_elsewhere(python)]
        return python.executable, python.version, installed, editable

    def describe(self) -> dict[str, str]:
        python = self.interpreter
        if python is None:
            return {}
        return {"python": f"{python.executable} ({python.version}; chosen by: {python.found_by})"}

    def compare(self, tree: str, before: str) -> Mismatch | None:
        project, python = self.project, self.interpreter
        if project.has_own_toolchain or not self._declares_packages(tree):
            return None
        if project.suite and project.suite.ecosystem.is_opaque and not self._is_used_by_command(python, tree):
            return None
        from gate.projects.python.packages.matching import find_mismatch

        return find_mismatch(self, tree, before)

    def _declares_packages(self, tree: str) -> bool:
        """A quick look, which spares other projects the import of the parsers."""
        return any(map(_DECLARES_PACKAGES.search, self.project.repo.entries(tree)))

    def _is_used_by_command(self, python: Interpreter | None, tree: str) -> bool:
        """A command that the gate does not know may bring an environment of its own, as tox and containers do."""
        from gate.projects.tasks import INSTALLS, RUNNERS, follow, local_steps

        if python is None or python.found_by == "PATH":
            return False
        settings = self.project.settings
        command = settings.command or ""
        if follow(self.project.repo, tree, settings.prefix, command).is_safe:
            return True
        # A container for the database does not move the tests there.
        local_command = local_steps(command)
        script = local_steps(follow(self.project.repo, tree, settings.prefix, local_command).script)
        # The gate keeps `uv run` from syncing, so that brings no packages.
        texts = [text for text in (local_command, script) if not INSTALLS.search(text)]
        return any("uv run" in text or RUNNERS["python"].search(text) for text in texts)

    def isolate(self, workspace: "Workspace") -> Isolation:
        from gate.projects.python.imports import plan_imports

        return plan_imports(self, workspace)

    def installed_folders(self) -> list[Path]:
        from gate.system.sandbox.toolchains import program_paths

        python = self.interpreter
        if python is None:
            return []
        packages = [Path(folder) for folder in python.search_path if _INSTALLED.search(folder)]
        return [*program_paths(python.executable), *packages, *self._editable_elsewhere(python)]

    def is_source(self, file: str) -> bool:
        """Whether a path lies in one of the user's checkouts, and not in an environment kept there."""
        in_checkout = any(Path(file).is_relative_to(checkout) for checkout in self.checkouts)
        return in_checkout and "site-packages" not in file and not self._in_environment(file)

    def _editable_elsewhere(self, python: Interpreter) -> list[Path]:
        """The folders of other projects that Python imports from in place: by PYTHONPATH, a .pth file or a finder."""
        folders = [entry for entry in python.search_path if not _INSTALLED.search(entry)]
        for site in filter(_INSTALLED.search, python.search_path):
            folders += _editable_installs(Path(site))
        # A folder above the checkout, such as the home folder, would take too long to look through.
        root = self.project.repo.root
        others = {Path(folder).resolve() for folder in folders}
        return sorted(
            folder for folder in others if not self.is_source(str(folder)) and not root.is_relative_to(folder)
        )

    def _in_environment(self, file: str) -> bool:
        if self.interpreter is None:
            return False
        prefix = Path(self.interpreter.prefix)
        return Path(file).is_relative_to(prefix) and not self.project.repo.root.is_relative_to(prefix)

    def _may_run_python(self) -> bool:
        """Another toolchain's suite has no use for the machine's Python, unless there is Python code to start."""
        project = self.project
        files = project.repo.entries(project.machine.tree)
        return not project.has_own_toolchain or any(path.endswith(".py") for path in files)


class OtherEnvironment(PythonEnvironment):
    """One that stands in for the user's usual environment, whose packages do not suit the tree."""

    def __init__(
        self, usual: PythonEnvironment, python: Interpreter, prefix: str, source: Path | None = None, built: Paths = ()
    ) -> None:
        """`source` is the checkout that the gate installed the project from, which generated the files in `built`."""
        super().__init__(usual.project)
        self.interpreter = python
        self._virtualenv = Path(python.executable).parent.parent
        self._source, self._built = source, built
        if source:
            self.checkouts = [source, *self.checkouts]

        # A Makefile may name the usual virtualenv by its path.
        self._links = {f"{prefix}.venv"}
        root = self.project.repo.root
        if usual.interpreter and Path(usual.interpreter.prefix).is_relative_to(root):
            self._links = {os.path.relpath(usual.interpreter.prefix, root)} - {"."}

    def isolate(self, workspace: "Workspace") -> Isolation:
        from gate.repo.checkout import lend

        links = [path for path in self._links if path not in workspace.repo.entries(workspace.tree)]
        for link in (workspace.folder / path for path in links):
            if link.is_symlink():
                link.unlink()
            if link.parent.is_dir() and not link.exists():
                link.symlink_to(self._virtualenv)
        if self._source:
            lend(self._source, workspace.folder, self._built)
        return super().isolate(replace(workspace, borrowed=(*workspace.borrowed, *links, *self._built)))


def _editable_installs(site: Path) -> list[str]:
    """An installer records where each one is (PEP 610)."""
    folders = []
    with suppress(OSError):
        for name in os.listdir(site):
            if name.endswith(".dist-info"):
                with suppress(OSError, ValueError):
                    origin = load_json((site / name / "direct_url.json").read_bytes())
                    if dig(origin, "dir_info", "editable"):
                        folders.append(unquote(str(dig(origin, "url")).removeprefix("file://")))
    return folders
