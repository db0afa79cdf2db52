"""Handlers of any error that go on with a constant, sample data or nothing."""

import ast
from collections.abc import Iterator, Sequence

from gate.projects.python.code.module import Module, last_name
from gate.projects.reading.matchers import LOGS, makes_a_constant
from gate.projects.reading.model import CatchAll

_ANY_ERROR = {"Exception", "BaseException"}
# Nobody expects this many kinds of error from one block.
_MANY_KINDS = 4


def catch_alls_in(module: Module) -> Iterator[CatchAll]:
    if b"except" not in module.content and b"suppress" not in module.content:
        return
    for node in ast.walk(module.tree):
        if isinstance(node, ast.ExceptHandler) and _catches_all(node) and _makes_up_a_result(node):
            yield _catch_all(module, node, node.body, "raise")
        elif (
            isinstance(node, ast.Call) and last_name(node) == "suppress" and _ANY_ERROR & set(map(last_name, node.args))
        ):
            yield _catch_all(module, node, node.args, "")


def _catch_all(
    module: Module, node: ast.ExceptHandler | ast.Call, replaced: Sequence[ast.stmt | ast.expr], rethrow: str
) -> CatchAll:
    text = " ".join(ast.unparse(node).split())
    return CatchAll(node.lineno, text, module.span(replaced[0], replaced[-1]), rethrow, could_name_its_error=True)


def _catches_all(handler: ast.ExceptHandler) -> bool:
    if handler.type is None:
        return True
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return len(kinds) >= _MANY_KINDS or bool(_ANY_ERROR & set(map(last_name, kinds)))


def _makes_up_a_result(handler: ast.ExceptHandler) -> bool:
    """False if it passes the error on, or works a result out in another way."""
    steps = (statement for statement in handler.body if not _only_logs(statement))
    for node in (node for statement in steps for node in ast.walk(statement)):
        if isinstance(node, ast.Raise) or (isinstance(node, ast.Name) and node.id == handler.name):
            return False
        if isinstance(node, ast.Call):
            given = (part for argument in (*node.args, *node.keywords) for part in ast.walk(argument))
            variables = [part.id for part in given if isinstance(part, ast.Name)]
            if last_name(node) in ("exit", "abort") or not makes_a_constant(last_name(node), variables):
                return False
    return True


def _only_logs(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and bool(LOGS.fullmatch(last_name(statement.value)))
