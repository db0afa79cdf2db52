"""Python's `Replayer`. The calls are recorded inside the suite's own run."""

from collections.abc import Container, Iterator
from contextlib import AbstractContextManager, suppress
from json import dumps
from math import isfinite
from pathlib import Path
from typing import Any

from gate.core.errors import CannotVerify
from gate.projects.calls.replayer import Definition, Expectation, Recording, Seed
from gate.projects.calls.values import Group, Plain, call_from_json
from gate.projects.python.calls import pinning
from gate.projects.python.calls.definitions import definitions_of
from gate.projects.python.code.module import parsed
from gate.projects.python.environment import PythonEnvironment
from gate.projects.python.startup import INJECTED
from gate.projects.python.syntax import COMPILERS
from gate.projects.sandboxed import SandboxedTree
from gate.system.sandbox.base import Process

_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "set": ("{", "}"), "map": ("{", "}")}
# Libraries that start a thread for each core would not survive the worker's forks.
_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}


class PythonReplayer:
    language = "python"

    def __init__(self) -> None:
        self._roots: dict[str, None] = {}
        """The folders that the project's modules are imported from, from the top of the repository."""

    def definitions(self, path: str, content: bytes, files: Container[str]) -> list[Definition]:
        module = parsed(content)
        if any(name.encode() in content for name in COMPILERS) and COMPILERS & module.words:
            raise SyntaxError("a library compiles its functions")
        root, name = _import_name(path, files)
        self._roots[root] = None
        return definitions_of(path, module, name)

    def recorded_calls(self, recording: Recording) -> Iterator[Seed]:
        run = recording.run
        calls = run.result.calls if run.result else []
        for root in {data["root"] for _, data in calls}:
            with suppress(ValueError):
                self._roots[str(Path(root).relative_to(run.folder))] = None
        for test, data in calls:
            yield Seed(call_from_json(data["statements"]), test, data["is_direct"], data["reaches_the_change"])

    def plain(self, value: Plain) -> str:
        if isinstance(value, float) and not isfinite(value):
            return f"float('{value}')"
        return repr(value)

    def group(self, group: Group, parts: list[str]) -> str:
        if group.kind == "set" and not parts:
            return "set()"
        start, end = _BRACKETS[group.kind]
        comma = "," if group.kind == "tuple" and len(parts) == 1 else ""
        return f"{start}{', '.join(parts)}{comma}{end}"

    def assignment(self, variable: str, expression: str) -> str:
        return f"{variable} = {expression}"

    def with_test(self, path: str, text: str, code: str, expected: Expectation) -> str:
        return pinning.with_test(text, code, expected)

    def start_worker(self, tree: SandboxedTree, orders: dict[str, Any]) -> AbstractContextManager[Process]:
        python = tree.project.environment(PythonEnvironment).interpreter
        if python is None:
            raise CannotVerify("No Python was found.", "Create .venv, or set `tests.python`.", "no-runner")
        roots = [str(folder) for folder in (*(tree.top / root for root in sorted(self._roots)), tree.folder)]
        scratch = tree.new_scratch()
        file = scratch / "orders.json"
        file.write_text(dumps({**orders, "roots": roots}))
        command = [tree.program(python.executable), str(INJECTED / "verify_gate_replay.py"), str(file)]
        variables = {**_VARIABLES, "PYTHONHASHSEED": str(orders["seed"])}
        return tree.start(command, scratch, variables, readable=[INJECTED])


def _import_name(path: str, files: Container[str]) -> tuple[str, str]:
    """The folder that a file is imported from, and its module's name."""
    *folders, file = path.removesuffix(".py").split("/")
    packages = [depth for depth in range(len(folders)) if "/".join([*folders[: depth + 1], "__init__.py"]) in files]
    # A package needs no __init__.py.
    below_src = folders.index("src") + 1 if "src" in folders else 0
    start = packages[0] if packages else below_src
    names = [*folders[start:], *[file] * (file != "__init__")]
    if not all(name.isidentifier() for name in names):
        start, names = len(folders), [file]
    return "/".join(folders[:start]), ".".join(names)
