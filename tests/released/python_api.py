"""Prints the public names of `gate.api` and `gate.openhands`, with their parameters and fields."""

import ast
import dataclasses
import inspect
import json
from importlib.util import find_spec
from pathlib import Path

import gate.api


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [str(each.replace(annotation=inspect.Parameter.empty)) + f" ({each.kind.description})" for each in found]


def of_api():
    found = {}
    for name in gate.api.__all__:
        value = getattr(gate.api, name)
        found[f"gate.api.{name}"] = parameters(value) if inspect.isclass(value) else []
        members = vars(value) if inspect.isclass(value) else {}
        for member, content in members.items():
            if not member.startswith("_"):
                found[f"gate.api.{name}.{member}"] = parameters(content) if inspect.isfunction(content) else []
        for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
            found[f"gate.api.{name}.{field.name}"] = []
    return found


def of_openhands():
    """From the source, because the SDK that the module imports does not install on every Python."""
    module = ast.parse(Path(find_spec("gate.openhands").origin).read_text())
    found = {}
    for node in module.body:
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
                for argument in member.args.args:
                    argument.annotation = None
                found[f"gate.openhands.{node.name}.{member.name}"] = ast.unparse(member.args).split(", ")
            elif isinstance(member, ast.AnnAssign):
                found[f"gate.openhands.{node.name}.{member.target.id}"] = []
    return found


if __name__ == "__main__":
    print(json.dumps(of_api() | of_openhands(), indent=1))
