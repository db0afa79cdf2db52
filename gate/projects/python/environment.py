"""The project's interpreter and its installed packages."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gate.core.errors import CannotVerify
from gate.core.nested import dig
from gate.core.text import load_json
from gate.projects.project import Project, source_stamps, stamps
from gate.projects.protocol import Isolation, Mismatch
from gate.projects.python.interpreter import Interpreter, find_in_environments, find_on_path

if TYPE_CHECKING:
    from gate.repo.workspace import Workspace

# The standard library, and the folders that installers copy packages into.
_INSTALLED = re.compile(r"/lib(?:64)?/(?:python|pypy)[\d.t]*(?:\.zip|/.*)?$|/(?:site|dist)-packages$")


class PythonEnvironment:
    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def interpreter(self) -> Interpreter | None:
        project = self.project
        try:
            found = find_in_environments(
                project.checkouts, project.settings, project.inherited, project.machine.installed_in
            )
        except CannotVerify:
            if project.awaits_setup:
                return None
            raise
        if found is None and self._may_run_python():
            return find_on_path(project.repo.root, project.inherited)
        return found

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
        return None

    def isolate(self, workspace: "Workspace") -> Isolation:
        from gate.projects.python.imports import plan_imports

        return plan_imports(self, workspace)

    def is_source(self, file: str) -> bool:
        """Whether a path lies in one of the user's checkouts, and not in an environment kept there."""
        in_checkout = any(Path(file).is_relative_to(checkout) for checkout in self.project.checkouts)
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
