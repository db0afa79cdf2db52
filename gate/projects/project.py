"""The project's own environment: its variables, its interpreter and its ignored build products."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gate.core.digest import digest
from gate.core.errors import CannotVerify
from gate.core.policy import SuitePolicy, TestsPolicy
from gate.projects.python.interpreter import Interpreter, find_interpreter
from gate.repo.ignored import IgnoredFiles, is_environment
from gate.system.environment import project_environment, stable_part
from gate.system.git import Repository


class Project:
    def __init__(
        self,
        repo: Repository,
        policy: TestsPolicy,
        suite: SuitePolicy,
        ignored: IgnoredFiles,
        installed_in: str | None,
        set_up_in: Path | None = None,
    ) -> None:
        """`set_up_in` is where the policy's setup has run, which may have made the environment."""
        self._awaits_setup = bool(policy.setup) and set_up_in is None
        self._repo = repo
        self._suite = suite
        self._installed_in = installed_in
        self._inherited = project_environment(policy)
        self.ignored = ignored
        main = [repo.common_dir.parent] if repo.common_dir.name == ".git" else []
        self.checkouts: list[Path] = list(dict.fromkeys([repo.root, *main, set_up_in or repo.root]))

    @cached_property
    def interpreter(self) -> Interpreter | None:
        try:
            return find_interpreter(self.checkouts, self._suite, self._inherited, self._installed_in)
        except CannotVerify:
            if self._awaits_setup:
                return None
            raise

    @cached_property
    def variables(self) -> dict[str, str]:
        """As if the project's environment were activated."""
        env = dict(self._inherited)
        if self.interpreter and self.interpreter.found_by != "PATH":
            folders = [os.path.dirname(self.interpreter.executable), *env["PATH"].split(os.pathsep)]
            env["PATH"] = os.pathsep.join(dict.fromkeys(folders))
            if self.interpreter.is_virtual:
                env["VIRTUAL_ENV"] = self.interpreter.prefix
        return env

    def fingerprint(self, commands: Iterable[str]) -> str:
        """Changes when a variable, an installed package, a borrowed file or one of the commands' programs does."""
        python = self.interpreter
        folders = [entry for entry in python.search_path if not self.is_source(entry)] if python else []
        words = {word for command in commands for word in command.split()}
        programs = [shutil.which(word, path=self.variables["PATH"]) for word in sorted(words)]
        return digest(
            stable_part(self.variables),
            python and (python.executable, python.version),
            [_stamps(folder, deep=False) for folder in folders],
            [_stamps(program, deep=False) for program in programs if program and os.path.isabs(program)],
            [self._borrowed_stamps(path) for path in self.ignored.borrowed],
        )

    def is_source(self, file: str) -> bool:
        """Whether a path lies in one of the user's checkouts, and not in an environment kept there."""
        in_checkout = any(Path(file).is_relative_to(checkout) for checkout in self.checkouts)
        return in_checkout and "site-packages" not in file and not self._in_environment(file)

    def _in_environment(self, file: str) -> bool:
        prefix = Path(self.interpreter.prefix) if self.interpreter else None
        return bool(prefix and Path(file).is_relative_to(prefix) and not self._repo.root.is_relative_to(prefix))

    def _borrowed_stamps(self, path: str) -> object:
        place = self._repo.root / path
        return path, _stamps(str(place), deep=not (place.name in ("node_modules", ".pixi") or is_environment(place)))


def _stamps(path: str, *, deep: bool) -> object:
    with suppress(OSError):
        if not os.path.isdir(path):
            status = os.stat(path)
            return status.st_size, status.st_mtime_ns
        entries = sorted((entry for entry in os.scandir(path) if entry.name != "__pycache__"), key=lambda e: e.name)
        return [(entry.name, _entry_stamp(entry, deep)) for entry in entries]
    return None


def _entry_stamp(entry: os.DirEntry[str], deep: bool) -> object:
    if entry.is_dir(follow_symlinks=False):
        if deep:
            return _stamps(entry.path, deep=True)
        # A package folder's time moves when Python first caches its bytecode; its metadata's moves on an install.
        if not entry.name.endswith("-info"):
            return entry.inode()
    status = entry.stat(follow_symlinks=False)
    return status.st_size, status.st_mtime_ns
