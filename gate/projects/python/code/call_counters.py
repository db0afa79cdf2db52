"""Source that counts its calls, and so can answer one input in two ways."""

import ast
from collections.abc import Iterator

from gate.projects.python.code.interface import bound_names
from gate.projects.python.code.module import Module, dotted


def counted_calls(old: Module | None, new: Module) -> list[ast.expr]:
    """New conditions by which a function acts on how often it has been called."""
    known = set(map(ast.unparse, _counted_calls(old))) if old else set()
    return [condition for condition in _counted_calls(new) if ast.unparse(condition) not in known]


def _counted_calls(module: Module) -> Iterator[ast.expr]:
    """An instance's own counter is ordinary state, so only one that outlives every object counts."""
    shared = {name for owner, node in module.statements if not owner for name in bound_names(node)}
    shared |= {name for name, _ in module.statements}
    for function in module.functions.values():
        nodes = list(ast.walk(function))
        own = {*bound_names(function), *(node.arg for node in nodes if isinstance(node, ast.arg))} - {function.name}
        lasting = (shared - own) | {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        counters = {ast.unparse(place) for node in nodes if (place := _stepped(node)) and _root(place) in lasting}
        for node in nodes if counters else ():
            if isinstance(node, ast.If | ast.IfExp) and counters & set(map(ast.unparse, ast.walk(node.test))):
                yield node.test


def _stepped(node: ast.AST) -> ast.expr | None:
    """The place that this statement raises by one."""
    match node:
        case ast.AugAssign(target=place, op=ast.Add(), value=ast.Constant(value=1)):
            return place
        case ast.Assign(targets=[place], value=ast.BinOp(left=left, op=ast.Add(), right=ast.Constant(value=1))):
            return place if _root(place) in {part.id for part in ast.walk(left) if isinstance(part, ast.Name)} else None
    return None


def _root(place: ast.expr) -> str:
    while isinstance(place, ast.Attribute | ast.Subscript):
        place = place.value
    return dotted(place)
