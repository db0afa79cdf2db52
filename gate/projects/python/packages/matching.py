"""Decides which Python environment a tree is tested in: the user's, another of theirs, or one that the gate builds."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.projects.protocol import Installer, Mismatch
from gate.projects.python.detect import style_of_tests
from gate.projects.python.environment import OtherEnvironment, PythonEnvironment
from gate.projects.python.interpreter import Interpreter, describe
from gate.projects.python.packages.declared import Declared, declared_by
from gate.projects.python.packages.differences import (
    as_far_as_installed,
    chosen_groups,
    differences,
    undeclared_imports,
)
from gate.projects.python.packages.installed import Installed
from gate.projects.python.packages.installing import BUILT_FILES, SOURCE, VIRTUALENV, Plan
from gate.repo.changes import tree_of
from gate.system.environment import in_ci

_FETCHES_BY_ITSELF = regex(r"\buv run\b")


def find_mismatch(environment: PythonEnvironment, tree: str, before: str) -> Mismatch | None:
    project = environment.project
    declared = declared_by(project.repo, tree, project.settings.prefix)
    if not declared.lock_file and not declared.names:
        return None
    return _Matcher(environment, tree, tree_of(project.repo, before), declared).mismatch()


class _Matcher:
    def __init__(self, environment: PythonEnvironment, tree: str, old_tree: str, declared: Declared) -> None:
        self._environment = environment
        self._project = environment.project
        self._tree, self._old_tree = tree, old_tree
        self._declared = declared
        self._is_subject = tree == self._project.machine.tree
        self._before = declared
        if self._is_subject:
            try:
                self._before = declared_by(self._project.repo, old_tree, self._project.settings.prefix)
            except CannotVerify:
                self._before = declared  # This change may be what mends the lock file.

    def mismatch(self) -> Mismatch | None:
        python = self._environment.interpreter
        reason = self._why_unfit(python)
        if reason is None:
            return None
        for spare in self._environment.spare_interpreters():
            if self._why_unfit(spare) is None:
                return self._use_spare(reason, spare)

        plan = self._plan(python)
        remedy = plan.remedy(self._project.repo.root)
        if "does not declare" in reason:
            remedy = "Add that package to the project's dependencies, or stop importing it"
        entries = self._project.repo.entries(self._tree)
        contents = [(path, entries[path].oid) for path in self._declared.files]
        key = digest(contents, plan.command(), plan.undeclared_tools, python and python.version)
        return Mismatch(reason, remedy, key, lambda installer: self._install(plan, installer), self._open)

    def _why_unfit(self, python: Interpreter | None) -> str | None:
        declared = self._declared
        is_global = python is not None and python.found_by == "PATH"
        # In CI, a step before the gate may have installed the lock's packages into the machine's Python.
        if python is None or (is_global and declared.lock_file and not in_ci()):
            return "the project has no virtualenv"
        installed = Installed(python)
        reason = next(self._differences(installed), None)
        return f"the project has no virtualenv, and in {python.executable} {reason}" if reason and is_global else reason

    def _differences(self, installed: Installed) -> Iterator[str]:
        declared, before = self._declared, self._before
        if not self._is_subject and declared.lock_file:
            # A tree that mixes old tests with new code can have one side's pyproject.toml and the other's lock.
            yield from (text for text in differences(declared, installed, before) if "asks for it" in text)
            yield from differences(Declared("", declared.lock_file, declared.locked), installed, before)
            return
        yield from differences(declared, installed, before)
        if not installed.python.has_pytest and self._needs_pytest():
            yield "pytest is not installed"
        if self._is_subject and self._tree != self._old_tree:
            trees = self._old_tree, self._tree
            yield from undeclared_imports(self._project.repo, trees, (before, declared), installed)

    def _needs_pytest(self) -> bool:
        """Whether the tests are written for it, and a new environment would have it."""
        groups = [group for group in self._declared.groups if group.is_for_tests]
        if not any(each.name.startswith("pytest") for group in groups for each in group.requirements):
            return False
        style = style_of_tests(self._project.repo, self._tree)
        return style is not None and not style.unittest_searches

    def _plan(self, python: Interpreter | None) -> Plan:
        declared = self._declared
        installed = Installed(python) if python and python.found_by != "PATH" else None
        groups = chosen_groups(declared, installed)
        if python and not python.has_pytest:
            groups = [group for group in declared.groups if group in groups or group.is_for_tests]
        if installed and not declared.lock_file and (installed.python.has_pytest or not self._needs_pytest()):
            groups = [as_far_as_installed(group, installed, self._before) for group in groups]

        is_installed = installed is None or bool(declared.own_names & installed.versions.keys())
        installs_project = declared.is_installable and (is_installed or not declared.is_complete)
        names = {each.name for each in chain.from_iterable(group.requirements for group in groups)}
        tools: tuple[str, ...] = ()
        if installed and "pytest" in installed.versions and "pytest" not in {*names, *declared.locked}:
            tools = (f"pytest=={installed.versions['pytest']}",)
        return Plan(declared, groups, python, self._project.variables["PATH"], installs_project, tools)

    def _install(self, plan: Plan, installer: Installer) -> None:
        # The policy's own command would download whatever it lacks, so the user has allowed that.
        installer.allows_downloads |= bool(_FETCHES_BY_ITSELF.search(self._project.settings.command or ""))
        plan.install(installer)

    def _open(self, folder: Path) -> OtherEnvironment:
        project = self._project
        python = describe(str(folder / VIRTUALENV / "bin/python"), "the gate", project.repo.root, project.inherited)
        lock_file = self._declared.lock_file
        stale = next(differences(self._declared, Installed(python), self._declared), None)
        if stale and lock_file and self._is_subject:
            message = f"{lock_file} is out of date. With exactly its packages, {stale}."
            raise CannotVerify(message, f"Run `{self._declared.manager} lock`, and commit it.", "wrong-dependencies")
        built = tuple(filter(None, (folder / BUILT_FILES).read_text(errors="surrogateescape").split("\0")))
        return OtherEnvironment(self._environment, python, self._declared.prefix, folder / SOURCE, built)

    def _use_spare(self, reason: str, spare: Interpreter) -> Mismatch:
        environment = OtherEnvironment(self._environment, spare, self._declared.prefix)
        return Mismatch(f"{reason} (so the tests ran in {spare.found_by})", "", "spare", None, lambda _: environment)
