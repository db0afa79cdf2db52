"""Notes which of the changed statements run. It needs no coverage tool, and leaves the project's own undisturbed."""

from __future__ import annotations

import ast
import builtins
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

_HITS = "__verify_gate_hits__"
_TOOL = 4  # Not one of those that Python reserves for debuggers, coverage and profilers.


class Lines:
    def __init__(self, watched: dict[str, dict[str, int]]) -> None:
        """`watched` has, for each file, the lines to watch and the statement that each belongs to."""
        self._watched = {file: {int(line): first for line, first in lines.items()} for file, lines in watched.items()}
        self._hits: dict[tuple[str, int], bool] = {}
        self._monitoring: Any = getattr(sys, "monitoring", None)
        if self._monitoring and self._monitoring.get_tool(_TOOL) is None:
            self._monitor()
        else:
            self._monitoring = None
            self._instrument()

    def take(self, *, rearm: bool) -> list[tuple[str, int]]:
        """What has run since the last call."""
        hits = list(self._hits)
        self._hits.clear()
        if rearm and self._monitoring:
            self._monitoring.restart_events()
        return hits

    def _monitor(self) -> None:
        monitoring = self._monitoring

        def on_start(code: CodeType, _: int) -> object:
            if code.co_filename in self._watched:
                monitoring.set_local_events(_TOOL, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            if line in self._watched[code.co_filename]:
                self._hits[code.co_filename, self._watched[code.co_filename][line]] = True
            return monitoring.DISABLE

        monitoring.use_tool_id(_TOOL, "verify-gate")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_start)
        monitoring.register_callback(_TOOL, monitoring.events.LINE, on_line)
        monitoring.set_events(_TOOL, monitoring.events.PY_START)

    def _instrument(self) -> None:
        """Before Python 3.12, a trace function would slow every call and displace pytest-cov's. So mark on import."""
        original = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if loader.path not in self._watched:
                return original(loader, name)
            tree = ast.parse(loader.get_data(loader.path), loader.path)
            _mark(tree, loader.path, set(self._watched[loader.path].values()))
            return compile(tree, loader.path, "exec", dont_inherit=True)  # Never cached as bytecode.

        setattr(builtins, _HITS, self._hits)
        SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def _mark(tree: ast.AST, file: str, statements: set[int]) -> None:
    for node in list(ast.walk(tree)):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list):
                block[:] = [part for statement in block for part in _marked(statement, file, statements)]


def _marked(statement: ast.stmt, file: str, statements: set[int]) -> list[ast.stmt]:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    if statement.lineno not in statements or is_docstring:
        return [statement]
    mark = ast.parse(f"{_HITS}[{file!r}, {statement.lineno}] = True").body[0]
    for part in ast.walk(mark):
        ast.copy_location(part, statement)
    return [mark, statement]
