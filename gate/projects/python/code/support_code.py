"""Edits to what surrounds the tests: imports, constants, helpers, fixtures and hooks."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator

from gate.core.regex import regex
from gate.projects.python.code.interface import bound_names
from gate.projects.python.code.module import Function, Module, code_of, dotted, is_test, last_name

# Names that the runner acts on without any test mentioning them.
_IMPLICIT = regex(r"pytest|collect_ignore|(?i:(async)?(set_?up|tear_?down))|load_tests|run$|assert|fail|__|_call")
OUTCOME_HOOKS = regex(r"pytest_(runtest_(makereport|call|protocol|logreport)|pyfunc_call|runtestloop)")


def only_adds(old: Module | None, new: Module, names_in_use: set[str]) -> bool:
    """Whether the tests that were there must behave as before, as far as this file's other code goes."""
    before, now = _counted_support(old), _counted_support(new)
    if before - now:
        return False
    # A second definition of a class replaces the first. Only a class's key ends in a bracket.
    if any(now[key] > before[key] and key[1].endswith("]") for key in before):
        return False

    old_classes = {name for name, node in old.statements if isinstance(node, ast.ClassDef)} if old else set()
    for (owner, text), node in _support(new):
        is_in_new_class = owner and owner not in old_classes
        if (owner, text) in before or is_in_new_class:
            continue
        names = _names_added_by(node, text, old)
        if names is None or _could_reach_old_tests(names, names_in_use):
            return False
    return True


def _counted_support(module: Module | None) -> Counter[tuple[str, str]]:
    return Counter(key for key, _ in _support(module)) if module else Counter()


def _names_added_by(node: ast.stmt, text: str, old: Module | None) -> set[str] | None:
    """None for a statement that does more than define names."""
    if isinstance(node, Function | ast.ClassDef):
        is_automatic = any("autouse" in ast.unparse(mark) for mark in node.decorator_list)
        return None if is_automatic else {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        imported = text.rpartition(" ")[2].partition(".")[0]
        return {imported} - {"pytest"} - _imported_modules(old)
    if isinstance(node, ast.Assign | ast.AnnAssign) and not any(stubs_in(node)):
        return set(bound_names(node)) or None
    return None


def _could_reach_old_tests(names: set[str], names_in_use: set[str]) -> bool:
    return "*" in names or bool(names & names_in_use) or any(map(_IMPLICIT.match, names))


def stubs_in(tree: ast.AST) -> Iterator[str]:
    """The names that this code replaces by patching or assignment."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and re.search(r"(patch|patch\.object|setattr)$", dotted(node)):
            texts = [arg.value for arg in node.args[:2] if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
            yield from (text.rpartition(".")[2] for text in texts[:1])
        elif isinstance(node, ast.Call) and re.search(r"(patch\.dict|setitem)$", dotted(node)) and node.args:
            table = node.args[0]
            yield (str(table.value) if isinstance(table, ast.Constant) else dotted(table)).rpartition(".")[2]
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) and "." in dotted(node.value):
            yield last_name(node.value)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and dotted(node.value) != "self":
            yield last_name(node)


def overrides_in(module: Module) -> Iterator[str]:
    """The methods of this file's subclasses."""
    for node in ast.walk(module.tree):
        if isinstance(node, ast.ClassDef) and node.bases:
            yield from (member.name for member in node.body if isinstance(member, Function))


def rebound_imports(old: Module, new: Module, is_source: Callable[[str], bool]) -> set[str]:
    """Names that the file used to take from the project, and now defines itself or takes from a new place."""
    before, now = (
        {
            alias.asname or alias.name: is_source("." * getattr(node, "level", 0) + origin)
            for node in ast.walk(module.tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
            for origin in [(node.module or "") if isinstance(node, ast.ImportFrom) else alias.name]
        }
        for module in (old, new)
    )
    defined = _defined(new) - _defined(old)
    return {name for name, was_ours in before.items() if was_ours and (name in defined or now.get(name) is False)}


def _defined(module: Module) -> set[str]:
    names = {node.name for node in ast.walk(module.tree) if isinstance(node, Function | ast.ClassDef)}
    return names | {n.id for n in ast.walk(module.tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _imported_modules(module: Module | None) -> set[str]:
    nodes = [node for _, node in module.statements if isinstance(node, ast.Import)] if module else []
    return {name for node in nodes for name in bound_names(node)}


def _support(module: Module) -> Iterator[tuple[tuple[str, str], ast.stmt]]:
    """Each statement that is not a test, keyed by its class and its code."""
    for name, node in module.statements:
        owner = name.rpartition(".")[0]
        if isinstance(node, Function):
            if not is_test(node):
                yield (owner, f"{node.name} {code_of(node)}"), node
        elif isinstance(node, ast.ClassDef):
            yield (owner, f"{node.name} {[ast.unparse(part) for part in (*node.bases, *node.decorator_list)]}"), node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            origin = "." * getattr(node, "level", 0) + (getattr(node, "module", "") or "")
            yield from (((name, f"{origin} {ast.unparse(alias)}"), node) for alias in node.names)
        else:
            yield (name, ast.unparse(node)), node
