"""The names that one version of the source offers and the other does not."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gate.core.regex import regex
from gate.projects.python.code.module import Function, Module

_LOOKUP_ERROR = regex(r"\b(ImportError|ModuleNotFoundError|AttributeError|NameError|TypeError)\b:?(.*)")


@dataclass(frozen=True)
class InterfaceGap:
    missing: frozenset[str]
    """Modules, classes, functions, parameters and attributes that are no longer where they were."""
    gone: frozenset[str]
    """Those of them that the changed files no longer mention at all."""
    reshaped: frozenset[str]
    """Functions and classes that are called differently."""

    def explains(self, failure: str) -> bool:
        """Whether a test failed for want of the interface that it was written against."""
        for error, text in _LOOKUP_ERROR.findall(failure):
            names = set(re.findall(r"attribute '(\w+)'" if "attribute '" in text else r"\w+", text))
            if error == "TypeError":
                if re.search("argument|instantiate", text) and names & (self.missing | self.reshaped):
                    return True
            elif names & self.missing:
                return True
        return False


def interface_gap(pairs: Iterable[tuple[str, Module | None, Module | None]]) -> InterfaceGap:
    """`pairs` holds each changed file's path, the version that tests were written for, and the one they will meet."""
    missing, reshaped, mentioned = set(), set(), set()
    for path, expected, met in pairs:
        before, now = (dict(_offered(module)) if module else {} for module in (expected, met))
        missing |= {name.rpartition(".")[2] for name in before.keys() - now.keys()}
        for name in (name for name in before.keys() & now.keys() if before[name] != now[name]):
            reshaped |= set(name.split("."))
        if expected and not met:
            missing.add(path.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2])
        if met:
            mentioned |= met.words | {name.rpartition(".")[2] for name in now}
    gone = {name for name in missing - mentioned if len(name) > 3 and not name.startswith("__")}
    return InterfaceGap(frozenset(missing), frozenset(gone), frozenset(reshaped))


def _offered(module: Module) -> Iterator[tuple[str, str]]:
    """Dotted names, each with its signature if it has one."""
    for owner, statement in module.statements:
        if isinstance(statement, Function):
            parameters = [node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg)]
            yield owner, f"{parameters} {len(statement.args.defaults)} {len(statement.args.kwonlyargs)}"
            yield from ((f"{owner}.{name}", "") for name in parameters if name not in ("self", "cls"))
            for node in ast.walk(statement):
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    yield f"{owner.rpartition('.')[0]}.{node.attr}", ""
        elif isinstance(statement, ast.ClassDef):
            fields = [ast.unparse(node.target) for node in statement.body if isinstance(node, ast.AnnAssign)]
            yield owner, str(fields)
        else:
            yield from ((f"{owner}.{name}", "") for name in bound_names(statement))


def bound_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, Function | ast.ClassDef):
            yield node.name
