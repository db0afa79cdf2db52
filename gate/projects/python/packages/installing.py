"""Installs a tree's dependencies into a virtualenv of the gate's, with the project's own package manager."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from gate.core.text import decode
from gate.projects.protocol import Installer
from gate.projects.python.interpreter import Interpreter
from gate.projects.python.packages.declared import Declared, Group
from gate.repo.ignored import ignored_files
from gate.system.files import remove_tree
from gate.system.git import Repository

VIRTUALENV = "venv"
SOURCE = "source"
"""The checkout that the project itself is installed from, as editable. The tests never import its code."""
BUILT_FILES = "built-files"
"""Lists what the install generated or compiled in that checkout."""


@dataclass(frozen=True)
class Plan:
    declared: Declared
    groups: list[Group]
    python: Interpreter | None
    """The user's, whose version the new environment gets."""
    search_path: str
    installs_project: bool
    undeclared_tools: tuple[str, ...]
    """Such as a pytest that the user added by hand."""

    def command(self) -> list[str]:
        """What would bring the user's own environment up to date, from the project's folder."""
        manager = self.declared.manager
        extras, groups = self._names("extra"), self._names("group")
        if manager == "uv":
            members = ["--all-packages"] if len(self.declared.own_names) > 1 else []
            others = [name for name in groups if name != "dev"]
            return ["uv", "sync", *members, *_each("--extra", extras), *_each("--group", others)]
        if manager == "poetry":
            return ["poetry", "install", *_each("--extras", extras), *_each("--with", groups)]
        if manager == "pdm":
            return ["pdm", "sync", *_each("--group", [*extras, *groups])]
        return [*(["uv"] if self._prefers_uv else []), "pip", "install", *self._pip_arguments()]

    def remedy(self, root: Path) -> str:
        """It names the user's environment, which their shell may not have activated."""
        command = shlex.join(self.command())
        if command.startswith("pip ") and (self.python is None or self.python.found_by == "PATH"):
            command = f"python3 -m venv .venv && .venv/bin/python -m {command}"
        elif self.python and command.startswith(("pip ", "uv pip ")):
            python = shlex.quote(self.python.executable.removeprefix(f"{root}/{self.declared.prefix}"))
            command = f"{command} --python {python}" if command.startswith("uv") else f"{python} -m {command}"
        where = f" in {self.declared.prefix}" if self.declared.prefix else ""
        return f"Run `{command}`{where}"

    def install(self, installer: Installer) -> None:
        source, virtualenv = installer.folder / SOURCE, installer.folder / VIRTUALENV
        installer.check_out(source)
        folder = source / self.declared.prefix
        program, *arguments = self.command()
        if program != "pip" and not shutil.which(program, path=self.search_path):
            raise installer.failure(f"`{program}` is not on PATH.")

        self._create(installer, virtualenv, folder)
        variables = _variables(virtualenv, self.search_path, allows_downloads=installer.allows_downloads)
        if program == "pip":
            installer.run([str(virtualenv / "bin/python"), "-m", "pip", *arguments], folder, variables)
        else:
            frozen = ["--frozen"] if self.declared.manager == "uv" else []
            installer.run([program, *arguments, *frozen], folder, variables)
        if self.undeclared_tools:
            pip = ["uv", "pip"] if program == "uv" else [str(virtualenv / "bin/python"), "-m", "pip"]
            installer.run([*pip, "install", *self.undeclared_tools], folder, variables)

        built = ignored_files(Repository.nested_at(source), ()).borrowed
        (installer.folder / BUILT_FILES).write_bytes(os.fsencode("\0".join(built)))
        remove_tree(source / ".git")

    def _create(self, installer: Installer, virtualenv: Path, folder: Path) -> None:
        python = self.python.executable if self.python else None
        if self.command()[0] == "uv":
            # Where the user has no environment, uv finds the Python that the project asks for.
            choice = ["--python", python] if python and self.python and self.python.found_by != "PATH" else []
            offline = [] if installer.allows_downloads else ["--offline"]
            installer.run(["uv", "venv", *offline, *choice, str(virtualenv)], folder, {"VIRTUAL_ENV": ""})
        elif python:
            needs_pip = self.declared.manager == "pip" or self.undeclared_tools
            installer.run([python, "-m", "venv", *([] if needs_pip else ["--without-pip"]), str(virtualenv)], folder)
        else:
            raise installer.failure("No Python was found.")

    def _names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(group.name for group in self.groups if group.kind == kind))

    def _pip_arguments(self) -> list[str]:
        arguments = _each("-r", self._names("file"))
        extras = ",".join(self._names("extra"))
        if self.installs_project:
            arguments += ["-e", f".[{extras}]" if extras else "."]
        listed = ("group", "wrapper") if self.installs_project else ("main", "extra", "group", "wrapper")
        requirements = [str(each) for group in self.groups if group.kind in listed for each in group.requirements]
        return [*arguments, *dict.fromkeys(requirements)]

    @property
    def _prefers_uv(self) -> bool:
        """uv made the user's environment, so it is uv's cache that has the packages."""
        if self.python is None or not self.python.is_virtual or self.python.found_by == "PATH":
            return False
        settings = decode(Path(self.python.prefix, "pyvenv.cfg").read_bytes())
        return "\nuv = " in settings and bool(shutil.which("uv", path=self.search_path))


def _variables(virtualenv: Path, search_path: str, *, allows_downloads: bool) -> dict[str, str]:
    """Each manager installs into this virtualenv, and no other."""
    variables = {
        "VIRTUAL_ENV": str(virtualenv),
        "PATH": os.pathsep.join([str(virtualenv / "bin"), search_path]),
        "UV_PROJECT_ENVIRONMENT": str(virtualenv),
        "UV_PYTHON": str(virtualenv / "bin/python"),
        "PDM_PYTHON": str(virtualenv / "bin/python"),
        "PDM_CHECK_UPDATE": "false",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "POETRY_NO_INTERACTION": "1",
    }
    if not allows_downloads:
        variables |= {"UV_OFFLINE": "1", "PIP_RETRIES": "0", "POETRY_REQUESTS_MAX_RETRIES": "0"}
    return variables


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]
