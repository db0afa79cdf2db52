"""A Python file as the functions and values that it defines."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from gate.projects.calls.replayer import Definition, Parameter
from gate.projects.calls.values import Call, Form, Plain, Statement
from gate.projects.python.calls.samples import Samples
from gate.projects.python.code.module import Function, Module, is_docstring, last_name


def definitions_of(path: str, module: Module, module_name: str) -> list[Definition]:
    samples = Samples(module, module_name)
    found = []
    for name, node in module.statements:
        if isinstance(node, Function) and not _is_overload(node):
            found.append(_function(path, name, node, samples))
        elif isinstance(node, ast.ClassDef):
            found.append(_class(path, name, node))
        elif not isinstance(node, Function):
            found += [_value(path, f"{name}.{bound}".removeprefix("."), node) for bound in _bound_by(node)]
    return found


def _function(path: str, name: str, node: Function, samples: Samples) -> Definition:
    body = [statement for statement in node.body if not is_docstring(statement)]
    defaults = [default for default in (*node.args.defaults, *node.args.kw_defaults) if default]
    # Type hints and the docstring change nothing that a call does.
    code, mentions, constants = _read([*node.decorator_list, *defaults, *body])
    decorators = set(map(ast.unparse, node.decorator_list))
    has_receiver = "." in name and "staticmethod" not in decorators
    parameters = tuple(_parameters(node.args, samples))[has_receiver:]
    is_special = node.name.endswith("__")
    call = None if is_special else _empty_call(f"{path}::{name}", name, decorators, samples)
    return Definition(
        path=path,
        name=name,
        lines=range(min(each.lineno for each in (node, *node.decorator_list)), _lines(node).stop),
        code=repr([parameter.name for parameter in parameters]) + code,
        mentions=mentions,
        constants=constants,
        parameters=parameters,
        is_public=is_special or not node.name.startswith("_"),
        is_implicit=is_special,
        empty_call=_awaited(call) if call and isinstance(node, ast.AsyncFunctionDef) else call,
    )


def _empty_call(function_id: str, name: str, decorators: set[str], samples: Samples) -> Call | None:
    owner, _, method = name.rpartition(".")
    if not owner or decorators & {"staticmethod", "classmethod"}:
        imports = (f"from {samples.module_name} import {name.partition('.')[0]}",)
        return (Statement(Form((f"{name}(", ")"), imports=imports, function=function_id)),)
    instance = samples.instance(owner)
    if instance is None or any(decorator.endswith(".setter") for decorator in decorators):
        return None
    is_property = any(decorator.endswith("property") for decorator in decorators)
    pieces = (f"it.{method}",) if is_property else (f"it.{method}(", ")")
    return Statement(instance, binds="it"), Statement(Form(pieces, function=function_id), receiver="it")


def _awaited(call: Call) -> Call:
    *setup, last = call
    pieces = f"asyncio.run({last.form.pieces[0]}", "))"
    form = replace(last.form, pieces=pieces, imports=("import asyncio", *last.form.imports))
    return *setup, replace(last, form=form)


def _class(path: str, name: str, node: ast.ClassDef) -> Definition:
    heading = _read([*node.decorator_list, *node.bases, *node.keywords])
    return Definition(path, name, range(node.lineno, node.lineno + 1), *heading)


def _value(path: str, name: str, node: ast.stmt) -> Definition:
    return Definition(path, name, _lines(node), *_read([getattr(node, "value", None) or node]))


def _bound_by(node: ast.stmt) -> list[str]:
    """The names that a statement binds. An import binds none here, since it holds no code."""
    changed = [each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
    return sorted(set(changed) - {"__all__", "__version__"})


def _parameters(taken: ast.arguments, samples: Samples) -> Iterator[Parameter]:
    positional = [*taken.posonlyargs, *taken.args]
    defaults = [None] * (len(positional) - len(taken.defaults)) + list(taken.defaults)
    for argument, default in zip([*positional, *taken.kwonlyargs], [*defaults, *taken.kw_defaults], strict=True):
        is_named = argument in taken.kwonlyargs or (default is not None and argument not in taken.posonlyargs)
        values = samples.for_parameter(argument.annotation, default)
        yield Parameter(argument.arg, is_optional=default is not None, is_named=is_named, samples=values)


def _is_overload(node: Function) -> bool:
    return any(ast.unparse(decorator).endswith("overload") for decorator in node.decorator_list)


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _read(parts: list[ast.AST]) -> tuple[str, frozenset[str], tuple[Plain, ...]]:
    """The code without its layout, the names in it, and its constants. One pass gets all three, for speed."""
    code: list[object] = []
    names = set()
    constants: list[Plain] = []
    waiting: list[tuple[object, bool]] = [(part, False) for part in parts]
    for node, is_in_raise in waiting:  # The list grows as it is read.
        if isinstance(node, ast.Constant):
            code.append(node.value)
            # No input is compared with the words of an error message.
            if isinstance(node.value, int | float | str | bytes) and not is_in_raise:
                constants.append(node.value)
        elif isinstance(node, ast.AST):
            code.append(type(node).__name__)
            is_in_raise = is_in_raise or isinstance(node, ast.Raise)
            waiting += [(getattr(node, field, None), is_in_raise) for field in node._fields if field != "ctx"]
        elif isinstance(node, list):
            code.append(len(node))
            waiting += [(item, is_in_raise) for item in node]
        else:
            code.append(node)
        if isinstance(node, ast.Name | ast.Attribute):
            names.add(last_name(node))
    return repr(code), frozenset(names), tuple(constants)
