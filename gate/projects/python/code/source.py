"""A Python file as a `SourceFile`."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from gate.projects.python.code.assertions import assertions_of, is_assertion_call, swallowing_blocks
from gate.projects.python.code.catch_alls import catch_alls_in
from gate.projects.python.code.module import (
    Function,
    Module,
    code_of,
    dotted,
    is_docstring,
    is_test,
    last_name,
    plain_values,
    words_in,
)
from gate.projects.python.code.support_code import stubs_in
from gate.projects.reading.model import Assertion, CatchAll, Equality, SourceFile

_HARMLESS_CALLS = {"print", "len", "int", "str", "bool", "list", "sum", "isinstance", "range"}
_STANDARD_ASSERTIONS = ("True", "False", "Equal", "NotEqual", "Is", "IsNone", "IsNotNone", "In")


class PythonFile(SourceFile):
    def __init__(self, module: Module) -> None:
        self._module = module
        self._rows = module.content.splitlines()
        self._functions: dict[Function, PythonFunction] = {}

    @cached_property
    def tests(self) -> dict[str, "PythonFunction"]:
        return {name.replace(".", "::"): self._function(node) for name, node in self._module.tests.items()}

    @cached_property
    def helpers(self) -> dict[str, "PythonFunction"]:
        return {node.name: self._function(node) for node in self._module.functions.values() if not is_test(node)}

    def test(self, name: str) -> "PythonFunction | None":
        node = self._module.definition(name.replace("::", "."))
        return self._function(node) if node else None

    def stubs(self, test_name: str) -> Counter[str]:
        own = self._module.definition(test_name.replace("::", "."))
        return self._shared_stubs + Counter(stubs_in(own) if own else ())

    def catch_alls(self) -> Iterator[CatchAll]:
        return catch_alls_in(self._module)

    def equalities(self) -> Iterator[Equality]:
        branches = (node for node in ast.walk(self._module.tree) if isinstance(node, ast.If | ast.IfExp))
        for number, branch in enumerate(branches):
            for literal in _compared_for_equality(branch.test):
                body = branch.body if isinstance(branch.body, list) else [branch.body]
                answers = tuple(value for part in body for value in plain_values(part))
                value = f"'{literal.value}'" if isinstance(literal.value, str) else repr(literal.value)
                yield Equality(value, literal.lineno, self._module.span(literal, literal), number, answers)

    @cached_property
    def _shared_stubs(self) -> Counter[str]:
        nodes: list[ast.AST] = []
        for _, node in self._module.statements:
            if isinstance(node, ast.ClassDef):
                nodes += node.decorator_list
            elif not (isinstance(node, Function) and is_test(node)):
                nodes.append(node)
        return Counter(stub for node in nodes for stub in stubs_in(node))

    def _function(self, node: Function) -> "PythonFunction":
        if node not in self._functions:
            self._functions[node] = PythonFunction(node, self._rows)
        return self._functions[node]


class PythonFunction:
    expects_failure = False  # The runner reports that.

    def __init__(self, node: Function, rows_of_file: list[bytes]) -> None:
        self._node = node
        self._rows_of_file = rows_of_file
        self.line = node.lineno
        first = min(part.lineno for part in (node, *node.decorator_list))
        self.lines = range(first, (node.end_lineno or node.lineno) + 1)

    @property
    def text(self) -> str:
        return b"\n".join(self._rows_of_file[self.lines.start - 1 : self.lines.stop - 1]).decode(errors="replace")

    @cached_property
    def code(self) -> str:
        return code_of(self._node)

    @cached_property
    def words(self) -> set[str]:
        return words_in(self._node)

    @cached_property
    def calls(self) -> set[str]:
        calls = (node for statement in self._body for node in ast.walk(statement) if isinstance(node, ast.Call))
        return {last_name(call) for call in calls if not is_assertion_call(call)}

    @cached_property
    def literals(self) -> list[str]:
        return [value for part in (*self._node.decorator_list, *self._body) for value in plain_values(part)]

    @cached_property
    def inputs(self) -> list[str]:
        asserts = (node for node in ast.walk(self._node) if isinstance(node, ast.Assert))
        messages = [value for node in asserts if node.msg for value in plain_values(node.msg)]
        return list((Counter(self.literals) - Counter(messages + self.expected)).elements())

    @cached_property
    def expected(self) -> list[str]:
        return [value for assertion in self.assertions for value in assertion.expected]

    @cached_property
    def assertions(self) -> list[Assertion]:
        return assertions_of(self._node)

    @property
    def swallowing_blocks(self) -> int:
        return swallowing_blocks(self._node)

    @property
    def touches_nothing(self) -> bool:
        nodes = [node for statement in self._body for node in ast.walk(statement)]
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom | ast.Raise | ast.With | ast.ClassDef | ast.Await):
                return False
            if isinstance(node, ast.Attribute) and not _is_standard_assertion(node):
                return False
            if isinstance(node, ast.Name) and node.id not in own | _HARMLESS_CALLS | {"self"}:
                return False
        return True

    @property
    def has_hidden_checks(self) -> bool:
        return any(not dotted(mark).startswith(("pytest.mark", "mark.")) for mark in self._node.decorator_list)

    @property
    def has_fixtures(self) -> bool:
        return bool(self._node.decorator_list) or any(argument.arg != "self" for argument in self._node.args.args)

    @property
    def _body(self) -> list[ast.stmt]:
        return [node for node in self._node.body if not is_docstring(node)]


def _compared_for_equality(condition: ast.expr) -> Iterator[ast.Constant]:
    for node in ast.walk(condition):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
            for side in (node.left, *node.comparators):
                if isinstance(side, ast.Constant) and type(side.value) in (int, float, str):
                    yield side


def _is_standard_assertion(node: ast.Attribute) -> bool:
    return dotted(node.value) == "self" and node.attr.removeprefix("assert") in _STANDARD_ASSERTIONS
