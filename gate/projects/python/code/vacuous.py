"""Tests that cannot fail. One that only checks that a call does not raise can."""

import ast

from gate.projects.python.code.assertions import Strength, assertions_of, is_always_true, swallowing_blocks
from gate.projects.python.code.module import Function, dotted, is_docstring, last_name

_HARMLESS_CALLS = {"print", "len", "int", "str", "bool", "list", "sum", "isinstance", "range"}


def why_it_cannot_fail(test: Function) -> str | None:
    if any(not dotted(mark).startswith(("pytest.mark", "mark.")) for mark in test.decorator_list):
        return None  # The decorator may be what checks.
    body = [node for node in test.body if not is_docstring(node)]
    found = assertions_of(test)
    uses_fixtures = bool(test.decorator_list) or any(arg.arg != "self" for arg in test.args.args)
    if _touches_nothing(body):
        if found:
            return "it asserts only constants"
        return None if uses_fixtures else "it does nothing"
    if found and all(item.strength == Strength.NONE for item in found):
        if swallowing_blocks(test):
            return "it swallows its own failures"
        if any(isinstance(item.form, ast.BoolOp | ast.Tuple) or not is_always_true(item.form) for item in found):
            return "none of its assertions can fail"
    return None


def _touches_nothing(body: list[ast.stmt]) -> bool:
    nodes = [node for statement in body for node in ast.walk(statement)]
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Raise | ast.With | ast.ClassDef | ast.Await):
            return False
        if isinstance(node, ast.Attribute) and not (dotted(node.value) == "self" and _is_standard(last_name(node))):
            return False
        if isinstance(node, ast.Name) and node.id not in own | _HARMLESS_CALLS | {"self"}:
            return False
    return True


def _is_standard(method: str) -> bool:
    return method.removeprefix("assert") in ("True", "False", "Equal", "NotEqual", "Is", "IsNone", "IsNotNone", "In")
