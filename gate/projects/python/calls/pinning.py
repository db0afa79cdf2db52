"""An example as a test, in the style of the file that it joins: a function for pytest, or a class for unittest."""

import ast
import re
from itertools import count
from textwrap import indent

from gate.projects.calls.replayer import Expectation
from gate.projects.python.code.module import Function, Module

_INDENT = "    "


def with_test(text: str, code: str, expected: Expectation) -> str:
    """Raises SyntaxError if the file or the example does not parse."""
    file = Module(text.encode())
    *steps, last = ast.parse(code).body
    imports = [ast.unparse(step) for step in steps if isinstance(step, ast.Import | ast.ImportFrom)]
    setup = [ast.unparse(step) for step in steps if not isinstance(step, ast.Import | ast.ImportFrom)]
    is_unittest = "TestCase" in text and not any("." not in name for name in file.tests)
    check, needs = (_for_unittest if is_unittest else _for_pytest)(ast.unparse(last), expected)
    if expected.kind == "error" and expected.module:
        imports.append(f"from {expected.module} import {expected.text}")

    name = _unused_name(last, text)
    body = indent("\n".join([*setup, check]), _INDENT)
    test = f"def {name}():\n{body}\n"
    if is_unittest:
        method = indent(f"def {name}(self):\n{body}\n", _INDENT)
        test = f"class {name.title().replace('_', '')}(unittest.TestCase):\n{method}"
    return _joined(text, file, [*needs, *imports], test)


def _for_pytest(expression: str, expected: Expectation) -> tuple[str, list[str]]:
    if expected.kind == "error":
        return f"with pytest.raises({expected.text}):\n{_INDENT}{expression}", ["import pytest"]
    actual, wanted = _compared(expression, expected)
    return f"assert {actual} {'is' if wanted in ('None', 'True', 'False') else '=='} {wanted}", []


def _for_unittest(expression: str, expected: Expectation) -> tuple[str, list[str]]:
    if expected.kind == "error":
        return f"with self.assertRaises({expected.text}):\n{_INDENT}{expression}", ["import unittest"]
    return f"self.assertEqual({', '.join(_compared(expression, expected))})", ["import unittest"]


def _compared(expression: str, expected: Expectation) -> tuple[str, str]:
    node = ast.parse(expression, mode="eval").body
    if expected.kind == "shown":
        return f"repr({expression})", repr(expected.text)
    is_operation = isinstance(node, ast.Compare | ast.BoolOp)
    return f"({expression})" if is_operation else expression, ast.unparse(ast.parse(expected.text, mode="eval"))


def _unused_name(statement: ast.stmt, text: str) -> str:
    called = re.search(r"(\w+)\(", ast.unparse(statement).removeprefix("asyncio.run("))
    stem = f"test_{called[1].lower().strip('_') if called else 'behaviour'}_example"
    names = (f"{stem}_{number}".removesuffix("_1") for number in count(1))
    return next(name for name in names if f"def {name}(" not in text)


def _joined(text: str, file: Module, imports: list[str], test: str) -> str:
    """The missing imports follow the file's own. The test comes last, or before `if __name__ == "__main__"`."""
    statements = file.tree.body
    own = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    present = {line for node in own for line in _one_by_one(node)}
    missing = [f"{line}\n" for line in dict.fromkeys(imports) if line not in present]

    lines = [f"{line}\n" for line in text.split("\n")] if text else []
    is_script = statements and not isinstance(statements[-1], Function) and "__main__" in ast.unparse(statements[-1])
    end = statements[-1].lineno - 1 if is_script and isinstance(statements[-1], ast.If) else len(lines)
    first_definition = next((node.lineno for node in statements if isinstance(node, Function | ast.ClassDef)), end + 1)
    start = max((node.end_lineno or 0 for node in own if node.lineno < first_definition), default=0)
    head = "".join([*lines[:start], *missing, *lines[start:end]]).rstrip("\n")
    tail = "".join(lines[end:]).rstrip("\n")
    return f"{head}\n\n\n{test}" + (f"\n\n{tail}\n" if tail else "")


def _one_by_one(node: ast.Import | ast.ImportFrom) -> list[str]:
    start = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
    return [f"{start} {ast.unparse(alias)}" for alias in node.names]
