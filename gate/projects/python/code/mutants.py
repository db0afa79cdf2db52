"""Small faults, one at a time, in chosen lines of a Python file."""

import ast
import copy
from collections.abc import Container, Iterator
from functools import partial
from typing import Any

from gate.projects.python.code.module import Module, brief, is_docstring
from gate.projects.syntax import Mutant

_SWAPS: dict[type, Any] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.Mult,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


def mutants_of(module: Module, lines: Container[int]) -> Iterator[Mutant]:
    for node in ast.walk(module.tree):
        if not isinstance(node, ast.expr | ast.stmt) or node.lineno not in lines:
            continue
        if other := _altered(node):
            ast.copy_location(other, node)
            yield Mutant(node.lineno, f"`{brief(node)}` to `{brief(other)}`", partial(_replace, module, node, other))


def _replace(module: Module, original: ast.AST, replacement: ast.AST) -> bytes:
    tree = copy.deepcopy(module.tree, {id(original): replacement})
    return ast.unparse(ast.fix_missing_locations(tree)).encode()


def _altered(node: ast.expr | ast.stmt) -> ast.AST | None:
    other = copy.copy(node)
    if isinstance(other, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(other.op) in _SWAPS:
        other.op = _SWAPS[type(other.op)]()
    elif isinstance(other, ast.Compare):
        other.ops = [_SWAPS[type(other.ops[0])](), *other.ops[1:]]
    elif isinstance(other, ast.UnaryOp) and isinstance(other.op, ast.Not):
        return other.operand
    elif isinstance(other, ast.Constant) and isinstance(other.value, int | float):
        other.value = not other.value if isinstance(other.value, bool) else other.value + 1
    elif isinstance(other, ast.Return) and other.value and brief(other.value) != "None":
        other.value = ast.Constant(None)
    elif isinstance(other, ast.Raise) or (isinstance(other, ast.Expr) and not is_docstring(other)):
        return ast.Pass()
    else:
        return None
    return other
