"""Python's `ExampleRunner`."""

import shlex
import shutil
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from gate.core.errors import CannotVerify
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.examples import ExampleRunner, Order, Statement, Trial, free_names
from gate.projects.python.environment import PythonEnvironment
from gate.projects.python.examples.names import Bindings, module_names, search_for
from gate.projects.python.examples.statements import read_statements
from gate.projects.python.startup import INJECTED
from gate.projects.sandboxed import SandboxedTree

_PYTHON = regex(r"(?:.*/)?python[\d.]*$")
# Below this many files, compiling them on each run costs less than keeping their bytecode.
_MANY_FILES = 150
_NEVER_PROVIDED = {"self", "cls", "_"}
_MOST_KEPT = 10_000
_COMPILE_SECONDS = 120


class PythonExamples(ExampleRunner):
    language = "python"
    fences = ("python", "py", "python3", "py3", "pycon", "ipython", "python-repl", "doctest")
    comment_mark = "#"

    def statements(self, code: str) -> list[Statement]:
        return read_statements(code)

    def of_command(self, words: Sequence[str]) -> list[Statement]:
        if tuple(words[:2]) in (("uv", "run"), ("poetry", "run"), ("pdm", "run")):
            words = words[2:]
        match list(words):
            case [python, "-c", code, *_] if _PYTHON.match(python):
                return read_statements(code)
            case [python, "-m", module, *arguments] if _PYTHON.match(python) and module in self._modules.values():
                start = ["module", module]
            case [python, file, *arguments] if _PYTHON.match(python) and self._is_source(file):
                start = ["file", file]
            case [program, *arguments] if program in self._scripts:
                start = [self._scripts[program], program]
            case _:
                return []
        return [Statement(f"$ {shlex.join(words)}", "command", words=(*start, *arguments))]

    def prepare(self, pair: Sequence[SandboxedTree], orders: Sequence[Order], seconds: float) -> Trial:
        commands = {side: [_python_of(side), "-B", str(INJECTED / "verify_gate_example.py")] for side in pair}
        roots = {path.rpartition(name.replace(".", "/"))[0] for path, name in self._modules.items()}
        settings = {"choices": self._choices(free_names(orders) - _NEVER_PROVIDED), "roots": sorted(roots)}
        readable = [INJECTED]
        if len(self.sources) > _MANY_FILES:
            bytecode = self._compile(pair[0], commands[pair[0]], sorted(roots))
            return Trial(commands, {**settings, "bytecode": str(bytecode)}, orders, [*readable, bytecode], seconds)
        return Trial(commands, settings, orders, readable, seconds)

    def _choices(self, names: set[str]) -> dict[str, list[str]]:
        if not names:
            return {}
        lines = self.lines_like(self.layout.new_tree, search_for(names))
        bindings = Bindings(lines, self._modules, self.changed_sources)
        return {name: bindings.choices(name) for name in sorted(names | bindings.makers)}

    def _compile(self, base: SandboxedTree, command: list[str], roots: list[str]) -> Path:
        """Keeps the bytecode of what the base's packages import, by content. No task's code can write there."""
        folder = self.layout.repo.state_dir / "bytecode"
        if folder.is_dir() and sum(1 for _ in folder.iterdir()) > _MOST_KEPT:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        packages = [name for path, name in self._modules.items() if path.endswith("__init__.py") and "." not in name]
        path = ":".join(str(base.top / root) for root in roots)
        base.run([*command, "--compile", path, *packages], folder, _COMPILE_SECONDS, readable=[INJECTED])
        return folder

    def _is_source(self, file: str) -> bool:
        return self.layout.suite.prefix + file.removeprefix("./") in self.sources

    @cached_property
    def _modules(self) -> dict[str, str]:
        return module_names(self.sources, self.layout.suite.prefix)

    @cached_property
    def _scripts(self) -> dict[str, str]:
        """The programs that the project installs, each with its `module:function`."""
        content = self.layout.read(self.layout.new, f"{self.layout.suite.prefix}pyproject.toml") or b""
        try:
            settings = tomllib.loads(decode(content))
            scripts = settings.get("project", {}).get("scripts") or settings["tool"]["poetry"]["scripts"]
            return {name: target for name, target in scripts.items() if isinstance(target, str) and ":" in target}
        except (ValueError, KeyError, TypeError, AttributeError):
            return {}


def _python_of(side: SandboxedTree) -> str:
    python = side.project.environment(PythonEnvironment).interpreter
    if python is None:
        raise CannotVerify("The project has no Python to run the task's example with.", "Run `verify-gate doctor`.")
    return side.program(python.executable)
