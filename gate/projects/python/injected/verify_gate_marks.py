"""Adds statements to a module as it is imported, such as a mark that notes that the next statement ran.

It uses the built-in `_ast`, since a script's folder may hold an `ast.py` of its own.
"""

from __future__ import annotations

import _ast
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_PLACE = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_SCOPES = (_ast.FunctionDef, _ast.AsyncFunctionDef)
_CAN_HAVE_DOCSTRING = (_ast.Module, _ast.ClassDef, _ast.FunctionDef, _ast.AsyncFunctionDef)
_SourceFileLoader = sys.modules["_frozen_importlib_external"].SourceFileLoader
_rewrites: dict[str, list[Callable[[Any, str], None]]] = {}
_insisting: set[str] = set()


def rewrite_on_import(files: list[str], rewrite: Callable[[Any, str], None], insists: bool = False) -> None:
    """`rewrite` is given a module's syntax tree, which it alters, and its file."""
    plain_code = _SourceFileLoader.get_code

    def get_code(loader: Any, name: str) -> object:
        # Another loader, such as typeguard's, rewrites the module itself, and the suite may depend on that.
        if loader.path not in _rewrites or (type(loader) is not _SourceFileLoader and loader.path not in _insisting):
            return plain_code(loader, name)
        tree = rewritten_tree(loader.get_data(loader.path), loader.path)
        return compile(tree, loader.path, "exec", dont_inherit=True)  # It is never cached as bytecode.

    _insisting.update(files if insists else ())
    if files and not _rewrites:
        _SourceFileLoader.get_code = get_code
    for file in files:
        _rewrites.setdefault(file, []).append(rewrite)


def is_rewritten(file: str) -> bool:
    return file in _rewrites


def rewritten_tree(source: bytes, file: str) -> Any:
    tree = _parse(source, file)
    for rewrite in _rewrites.get(file, ()):
        rewrite(tree, file)
    return tree


def add_marks(tree: Any, file: str, statements: dict[int, int], hits_name: str) -> None:
    """`statements` gives each watched line's first line. A mark sets a key in the built-in dict `hits_name`."""
    marker = _Marker(file, statements, hits_name)
    for node in _nodes(tree):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if isinstance(block, list) and block:
                block[:] = marker.mark_block(node, block)


def insert_first(function: Any, code: str) -> None:
    """Puts a statement at the start of a function, after its docstring."""
    fixed = leading_statements(function, function.body)
    if fixed < len(function.body):
        function.body.insert(fixed, _in_place_of(function.body[fixed], code))


def pass_results_through(function: Any, name: str) -> None:
    """Turns each of the function's own `return x` into `return name(x)`."""
    inner = {id(part) for node in _nodes(function)[1:] if isinstance(node, _SCOPES) for part in _nodes(node)}
    for node in _nodes(function):
        if isinstance(node, _ast.Return) and node.value and id(node) not in inner:
            call = _in_place_of(node.value, f"{name}()").value
            call.args = [node.value]
            node.value = call


def _in_place_of(statement: Any, code: str) -> Any:
    """It takes the statement's place in the file, so that tracebacks and other tracers see no new line."""
    added = _parse(code, "").body[0]
    for part in _nodes(added):
        for attribute in set(_PLACE) & set(part._attributes):
            setattr(part, attribute, getattr(statement, attribute))
    return added


class _Marker:
    def __init__(self, file: str, statements: dict[int, int], hits_name: str) -> None:
        self._file = file
        self._statements = statements
        self._hits_name = hits_name

    def mark_block(self, owner: Any, block: list[Any]) -> list[Any]:
        # A docstring and `from __future__` must stay first, so their marks follow them.
        fixed = leading_statements(owner, block)
        waiting = [statement.lineno for statement in block[:fixed] if isinstance(statement, _ast.ImportFrom)]
        # Nothing can stand before `except` or `case`, so they are marked inside.
        if isinstance(owner, _ast.ExceptHandler):
            waiting.append(owner.lineno)
        elif hasattr(owner, "pattern"):
            waiting.append(owner.pattern.lineno)

        marked = [*block[:fixed], *self._marks(waiting, block[0])]
        for statement in block[fixed:]:
            decorators = [decorator.lineno for decorator in getattr(statement, "decorator_list", ())]
            marked += [*self._marks([*decorators, statement.lineno], statement), statement]
        return marked

    def _marks(self, lines: list[int], statement: Any) -> list[Any]:
        firsts = [self._statements[line] for line in lines if line in self._statements]
        return [_in_place_of(statement, f"{self._hits_name}[{self._file!r}, {first}] = True") for first in firsts]


def leading_statements(owner: Any, block: list[Any]) -> int:
    value = block[0].value if isinstance(block[0], _ast.Expr) else None
    is_text = isinstance(value, _ast.Constant) and isinstance(value.value, str)
    count = int(is_text and isinstance(owner, _CAN_HAVE_DOCSTRING))
    while count < len(block) and getattr(block[count], "module", None) == "__future__":
        count += 1
    return count


def _parse(source: bytes | str, file: str) -> Any:
    return compile(source, file, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def _nodes(tree: Any) -> list[Any]:
    nodes = [tree]
    for node in nodes:  # The list grows as it is read.
        for field in node._fields:
            value = getattr(node, field, None)
            children = value if isinstance(value, list) else [value]
            nodes += [child for child in children if isinstance(child, _ast.AST)]
    return nodes
