"""Compiles a module with a mark before each watched statement. The mark notes that the statement ran."""

from __future__ import annotations

import ast
from types import CodeType


def compile_marked(source: bytes, file: str, statements: dict[int, int], hits_name: str) -> CodeType:
    """`statements` gives each watched line's first line. A mark sets a key in the built-in dict `hits_name`."""
    tree = ast.parse(source, file)
    marker = _Marker(file, statements, hits_name)
    for node in list(ast.walk(tree)):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list) and block:
                block[:] = marker.mark_block(node, block)
    return compile(tree, file, "exec", dont_inherit=True)  # It is never cached as bytecode.


class _Marker:
    def __init__(self, file: str, statements: dict[int, int], hits_name: str) -> None:
        self._file = file
        self._statements = statements
        self._hits_name = hits_name

    def mark_block(self, owner: ast.AST, block: list[ast.stmt]) -> list[ast.stmt]:
        # A docstring and `from __future__` must stay first, so their marks follow them.
        fixed = _leading_statements(owner, block)
        waiting = [statement.lineno for statement in block[:fixed] if isinstance(statement, ast.ImportFrom)]
        # Nothing can stand before `except` or `case`, so they are marked inside.
        if isinstance(owner, ast.ExceptHandler):
            waiting.append(owner.lineno)
        elif hasattr(owner, "pattern"):
            waiting.append(owner.pattern.lineno)

        marked = [*block[:fixed], *self._marks(waiting, block[0])]
        for statement in block[fixed:]:
            decorators = [decorator.lineno for decorator in getattr(statement, "decorator_list", ())]
            marked += [*self._marks([*decorators, statement.lineno], statement), statement]
        return marked

    def _marks(self, lines: list[int], place: ast.stmt) -> list[ast.stmt]:
        marks = []
        for line in lines:
            if line in self._statements:
                mark = ast.parse(f"{self._hits_name}[{self._file!r}, {self._statements[line]}] = True").body[0]
                for part in ast.walk(mark):
                    ast.copy_location(part, place)
                marks.append(mark)
        return marks


def _leading_statements(owner: ast.AST, block: list[ast.stmt]) -> int:
    can_have_docstring = isinstance(owner, (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef))
    count = int(can_have_docstring and ast.get_docstring(owner, clean=False) is not None)  # type: ignore[arg-type]
    while count < len(block) and getattr(block[count], "module", None) == "__future__":
        count += 1
    return count
