"""Values that can be worked out without running anything, however they are spelled."""

import ast
import operator
from collections import Counter
from collections.abc import Callable
from typing import Any

from gate.projects.python.code.module import Module

_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "frozenset": list,
    "set": list,
    "tuple": list,
    "chr": chr,
    "int": int,
    "bytes": lambda items: bytes(list(items)),
}
# Repetition, powers and shifts grow fast, and the code is untrusted.
_LARGEST_FACTOR = 256
_LONGEST = 2000
_DEEPEST = 6
_NOT_CONSTANT = (ValueError, TypeError, ArithmeticError, RecursionError)


class Constants:
    def __init__(self, module: Module) -> None:
        nodes = list(ast.walk(module.tree))
        bindings = Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        bindings.update(node.arg for node in nodes if isinstance(node, ast.arg))
        self._known: dict[str, Any] = {}
        self._named = {
            target.id: node.value
            for node in nodes
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name) and bindings[target.id] == 1
        }

    def text(self, node: ast.AST | None) -> str | None:
        """As `literal` gives it. None where the value depends on anything."""
        try:
            return repr(self._value(node, _DEEPEST))
        except _NOT_CONSTANT:
            return None

    def single_values(self, node: ast.AST | None) -> list[str]:
        """Collections taken apart, since a test may pass as separate arguments what the source compares as one."""
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            return [value for element in node.elts for value in self.single_values(element)]
        try:
            return _flat(self._value(node, _DEEPEST))
        except _NOT_CONSTANT:
            return []

    def _value_of(self, name: str) -> Any:
        """Worked out once, or names that repeat one another would take exponential time."""
        if name not in self._known:
            self._known[name] = ValueError  # Also what a name that refers to itself gets.
            self._known[name] = _small(self._value(self._named[name], _DEEPEST))
        if self._known[name] is ValueError:
            raise ValueError
        return self._known[name]

    def _value(self, node: ast.AST | None, depth: int) -> Any:
        def inner(part: ast.AST | None) -> Any:
            return self._value(part, depth - 1)

        match node if depth else None:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name) if name in self._named:
                return self._value_of(name)
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                return list(map(inner, items))
            case ast.Dict(keys=keys, values=values):
                return {_hashable(inner(key)): inner(value) for key, value in zip(keys, values, strict=True)}
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -inner(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _combined(inner(left), op, inner(right))
            case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _CONVERSIONS:
                return _CONVERSIONS[name](inner(argument))
        raise ValueError


def _combined(left: Any, op: ast.operator, right: Any) -> Any:
    factors = [right] if isinstance(op, ast.Pow | ast.LShift) else [n for n in (left, right) if isinstance(n, int)]
    repeats = isinstance(op, ast.Mult) and len(factors) == 1
    if (repeats or isinstance(op, ast.Pow | ast.LShift)) and abs(factors[0]) > _LARGEST_FACTOR:
        raise ValueError
    return _small(_OPERATORS[type(op)](_small(left), _small(right)))


def _small(value: Any) -> Any:
    if len(repr(value)) > _LONGEST:
        raise ValueError
    return value


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _flat(value: Any) -> list[str]:
    if isinstance(value, dict):
        return []  # A table is a suspect of its own.
    return [text for item in value for text in _flat(item)] if isinstance(value, list | tuple) else [repr(value)]
