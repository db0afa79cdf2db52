"""What it means to add, edit or remove each kind of unit, beyond what it does when it runs."""

import ast

from gate.projects.python.reach.differences import Difference
from gate.projects.python.reach.impact import Impact
from gate.projects.python.reach.outline import Code, Unit

_PLAIN_BASES = ("object", "ABC", "Generic", "Protocol")


def follow_edits(impact: Impact, path: str, difference: Difference) -> None:
    for code in difference.changed:
        if code.unit.kind == "docstring":
            _docstring(impact, path, code.unit)
            continue
        impact.then(impact.unit, path, code)
        if code.unit.kind in ("class", "signature"):
            _definition(impact, path, code, difference.is_new(code.unit))
        elif code.unit.kind == "import":
            _import(impact, path, code)
    for unit in difference.removed:
        _removal(impact, path, unit)


def _docstring(impact: Impact, path: str, unit: Unit) -> None:
    """A decorator or a base class may show it, as a command's help."""
    if not unit.qualified_name:
        impact.then(impact.name, path, "__doc__")
    for code in impact.modules.outline(path):
        is_its_header = code.unit.kind in ("class", "signature") and code.unit.qualified_name == unit.qualified_name
        if is_its_header and code.registering_decorators:
            impact.then(impact.unit, path, code)
    impact.then(impact.test_side_users, "__doc__")
    impact.then(impact.test_side_users, "getdoc")


def _definition(impact: Impact, path: str, code: Code, is_new: bool) -> None:
    unit = code.unit
    is_class = unit.kind == "class"
    if not is_class and impact.is_test(path, unit):
        return
    if unit.owner:
        if is_new or code.decorators:
            _member(impact, path, unit, is_registered=bool(code.registering_decorators))
        return
    if is_new:
        impact.then(impact.name, path, unit.names[0])
    if impact.is_test_side(path):
        return
    for receiver, *attributes in code.registering_decorators:
        if attributes or not _follow_own_decorator(impact, path, receiver):
            impact.then(impact.altered, path, receiver if attributes else "")
    if is_class and code.nodes:
        _subclass(impact, path, unit)


def _follow_own_decorator(impact: Impact, path: str, name: str) -> bool:
    """The map shows all that ran where it was used before, and so what it fills. False if it shows no such use."""
    at_import = impact.reach.at_import
    keys = [f"{origin}::{original}" for origin, original in impact.origins(path, name)]
    uses = {place for key in keys for place in at_import.get(key, ())}
    for key, places in at_import.items():
        if places & uses:
            impact.then(impact.stored_by, key)
    return bool(uses)


def _subclass(impact: Impact, path: str, unit: Unit) -> None:
    """Its base may keep a list of its subclasses."""
    impact.then(impact.attribute, "__subclasses__")
    for key in impact.reach.at_import:
        if key.endswith(".__init_subclass__") or any(file == path for file, _ in impact.reach.at_import[key]):
            impact.then(impact.stored_by, key)
    is_exported = any(unit.names[0] in code.literals for code in impact.modules.binders(path, "__all__"))
    if not (is_exported or impact.is_read(path, unit.names[0])):
        impact.doubts.append(f"nothing names the class {unit.names[0]} of {path}, so a framework may find it")


def _member(impact: Impact, path: str, unit: Unit, *, is_registered: bool = False) -> None:
    """A method that comes or goes may hide another, or be looked up by a computed name."""
    name, owner = unit.names[0], unit.owner.partition(".")[0]
    family = _with_bases(impact, path, owner)
    is_named = any(not impact.is_test_side(other) for other, _ in impact.modules.users(name))
    is_looked_up = family is None or (not is_named and any(b"getattr(" in impact.modules.sources[f] for f in family))
    if is_looked_up or is_registered or name.startswith("__"):
        impact.then(impact.whole_class, path, owner)
    if not name.startswith("__"):
        impact.then(impact.attribute, name)


def _with_bases(impact: Impact, path: str, name: str) -> set[str] | None:
    """The modules of a class and its bases. None if one is a library's, which may call any method of it."""
    classes = [(path, name)]
    for module, each in classes:  # The list grows as it is read.
        for code in impact.modules.binders(module, each):
            if not isinstance(code.definition, ast.ClassDef) or code.definition.keywords:
                return None
            for base in (ast.unparse(node).partition("[")[0] for node in code.definition.bases):
                origins = impact.origins(module, base)
                if not origins and base.rpartition(".")[2] not in _PLAIN_BASES:
                    return None
                classes += [origin for origin in origins if origin not in classes]
    return {module for module, _ in classes if module in impact.modules.sources}


def _import(impact: Impact, path: str, code: Code) -> None:
    if code.imported[0] == "__future__":
        impact.then(impact.everything_in, path)
    elif impact.modules.is_module(code) and not impact.is_read(path, code.unit.names[0]):
        impact.then(impact.altered, path, "")  # It is imported for what it does.


def _removal(impact: Impact, path: str, unit: Unit) -> None:
    impact.reloaded.add(path)
    if unit.kind == "annotations":
        return
    if unit.kind == "docstring":
        _docstring(impact, path, unit)
    elif unit.kind == "body":
        impact.then(impact.entered, f"{path}::{unit.qualified_name}")
    elif unit.kind == "signature" and impact.is_test(path, unit):
        impact.then(impact.test_side_users, unit.names[0])
    elif unit.kind == "signature" and unit.owner:
        _member(impact, path, unit)
    elif unit.owner:
        impact.then(impact.whole_class, path, unit.owner.partition(".")[0])
    elif unit.kind == "effect" or (unit.kind == "signature" and impact.is_test_side(path)):
        impact.then(impact.altered, path, "")  # The function may have been a fixture for every test.
    else:
        _unbound(impact, path, unit)


def _unbound(impact: Impact, path: str, unit: Unit) -> None:
    for name in unit.names:
        impact.then(impact.name, path, name)
        was_for_its_effect = unit.kind == "import" and impact.modules.has_module(name) and not impact.is_test_side(path)
        if was_for_its_effect or impact.is_setting(path, name):
            impact.then(impact.altered, path, "")
