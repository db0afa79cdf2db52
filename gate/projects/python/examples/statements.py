"""Splits pasted Python into statements. It may be cut short, mixed with output, or written for Python 2."""

import ast
import builtins
import warnings
from collections.abc import Iterator
from typing import Any

from gate.core.regex import regex
from gate.projects.examples import Statement

_OLD_PRINT = regex(r"(?m)^([ \t]*)print +(?![(=])([^#\n]*[^#\s])")
_TIMING = regex(r"(?m)^%time(?:it)? ")
_GOES_ON = regex(r"[\s)\]}#]|$|(?:else|elif|except|finally)\b")
_MOST_LINES = 300
_MOST_PIECES = 12
_BUILT_IN = frozenset(dir(builtins))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_KINDS: dict[type, Any] = {
    **dict.fromkeys((ast.Import, ast.ImportFrom), "import"),
    **dict.fromkeys(_DEFINITIONS, "definition"),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), "assignment"),
    ast.Assert: "assertion",
    ast.Expr: "expression",
}


def read_statements(code: str) -> list[Statement]:
    if "\nreturn " in f"\n{code}":
        return []  # It is a piece of some function.
    code = _TIMING.sub("", code)
    statements = list(_in_source(code, 0) or _in_pieces(code.split("\n")[:_MOST_LINES]))
    # A test that is pasted into a report is meant to be run.
    called = {name for statement in statements for name in statement.reads}
    for statement in list(statements):
        for name in statement.binds - called:
            if name.startswith("test") and statement.code.startswith(f"def {name}()"):
                statements.append(Statement(f"{name}()", "expression", statement.lines, frozenset([name])))
    return statements


def _in_pieces(lines: list[str]) -> Iterator[Statement]:
    """Each piece begins at a line that is not indented. A statement is the fewest pieces that parse."""
    starts = [0, *(number for number, line in enumerate(lines) if number and not _GOES_ON.match(line)), len(lines)]
    at = 0
    while at < len(starts) - 1:
        for end in range(at + 1, min(at + 1 + _MOST_PIECES, len(starts))):
            source = "\n".join(lines[starts[at] : starts[end]])
            found = _in_source(source, starts[at]) or _in_source(_OLD_PRINT.sub(r"\1print(\2)", source), starts[at])
            if found:
                yield from found
                at = end - 1
                break
        at += 1


def _in_source(source: str, offset: int) -> list[Statement]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
            # Only the compiler refuses a stray `return`, which marks a piece of some function.
            compile(module, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    lines = [line.encode() for line in source.split("\n")]
    return [_statement(node, lines, offset) for node in _top_level(module)]


def _top_level(module: ast.Module) -> Iterator[ast.stmt]:
    for node in module.body:
        match node:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__")), body=body) if all(map(_is_simple, body)):
                yield from body
            case _:
                yield node


def _is_simple(node: ast.stmt) -> bool:
    return not hasattr(node, "body") and not isinstance(node, ast.Match)


def _statement(node: ast.stmt, lines: list[bytes], offset: int) -> Statement:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1
    last = node.end_lineno or node.lineno
    own = lines[first:last]
    rest = own[-1][node.end_col_offset :].decode().strip()
    own[-1] = own[-1][: node.end_col_offset]
    own[0] = own[0][node.col_offset :]
    reads, binds = _names(node)
    kind = _KINDS.get(type(node), "other")
    if isinstance(node, ast.Expr) and _is_display(node.value):
        kind = "literal"
    comment = rest[1:].strip() if rest.startswith("#") else ""
    return Statement(b"\n".join(own).decode(), kind, range(offset + first, offset + last), reads, binds, comment)


def _is_display(value: ast.expr) -> bool:
    """It only writes a value out, so it is more likely pasted output than code."""
    is_collection = isinstance(value, ast.Tuple | ast.List | ast.Set | ast.Dict)
    active = (ast.Call, ast.Attribute, ast.Subscript) if is_collection else (ast.Call, ast.Name)
    return not any(isinstance(part, active) for part in ast.walk(value))


def _names(node: ast.stmt) -> tuple[frozenset[str], frozenset[str]]:
    """What it reads from the top level, and what it binds there."""
    loaded, stored = set[str](), set[str]()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            (loaded if isinstance(part.ctx, ast.Load) else stored).add(part.id)
        elif isinstance(part, ast.arg):
            stored.add(part.arg)
        elif isinstance(part, ast.alias):
            stored.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, (*_DEFINITIONS, ast.ExceptHandler)) and part.name:
            stored.add(part.name)
    binds = _bound(node, stored)
    inner = stored - binds if isinstance(node, ast.Assign | ast.AnnAssign) else stored
    if isinstance(node, ast.AugAssign):
        return frozenset((loaded | stored) - _BUILT_IN), frozenset(binds)
    return frozenset(loaded - inner - _BUILT_IN), frozenset(binds)


def _bound(node: ast.stmt, stored: set[str]) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Assign):
        parts = (part for target in node.targets for part in ast.walk(target))
        return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    return set() if isinstance(node, ast.Expr | ast.Assert) else stored - {"*"}
