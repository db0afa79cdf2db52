"""Values that suit a type hint or a default, for the arguments that no test gives."""

import ast
from contextlib import suppress

from gate.projects.calls.values import Form, Group, Named, Value
from gate.projects.python.code.module import Function, Module, last_name

_DEEPEST = 3
_DATETIME = ("import datetime",)
_YEAR = Form(("2024",), others=("2000", "2023", "2100"))
_PLAIN: dict[str, tuple[Value, ...]] = {
    "None": (None,),
    "Any": ("12", "Hello world", 3),
    "bool": (True, False),
    "bytes": (b"abc", b""),
    "float": (2.5, 0.0, 100.0),
    "int": (3, 0, 12),
    "str": ("Hello world", "", "a-1"),
    "Decimal": (Form(('Decimal("', '")'), (12.5,), ("from decimal import Decimal",)),),
    "date": (Form(("datetime.date(", ")"), (_YEAR, 2, 28), _DATETIME),),
    "datetime": (Form(("datetime.datetime(", ")"), (_YEAR, 2, 28, 23, 30), _DATETIME),),
    "timedelta": (Form(("datetime.timedelta(", ")"), (Named("seconds", 90),), _DATETIME),),
}
_LISTS = {"list", "List", "Sequence", "MutableSequence", "Iterable", "Collection"}
_MAPS = {"dict", "Dict", "Mapping", "MutableMapping"}


class Samples:
    def __init__(self, module: Module, name: str) -> None:
        self.module_name = name
        self._classes = {name: node for name, node in module.statements if isinstance(node, ast.ClassDef)}

    def for_parameter(self, hint: ast.expr | None, default: ast.expr | None, depth: int = 0) -> tuple[Value, ...]:
        values = self._for_hint(hint, depth)
        if isinstance(default, ast.Constant) and isinstance(default.value, int | float | str | bytes | None):
            like_it = _PLAIN["bool"] if isinstance(default.value, bool) else (default.value,)
            values = (*values, *like_it)
        return values

    def instance(self, class_name: str, depth: int = 0) -> Form | None:
        """A call of the class, or one of its members if it is an enumeration."""
        kind = self._classes.get(class_name)
        if kind is None or class_name.startswith("_") or "." in class_name:
            return None
        imports = (f"from {self.module_name} import {kind.name}",)
        if any(last_name(base).endswith("Enum") for base in kind.bases):
            members = [
                f"{kind.name}.{last_name(node.targets[0])}" for node in kind.body if isinstance(node, ast.Assign)
            ]
            return Form((members[0],), imports=imports, others=tuple(members)) if members else None

        parts: list[Value] = []
        for name, hint in _required_by_constructor(kind):
            values = self._for_hint(hint, depth + 1)
            if not values:
                return None
            parts.append(Named(name, values[0]))
        return Form((f"{kind.name}(", ")"), tuple(parts), imports)

    def _for_hint(self, hint: ast.expr | None, depth: int) -> tuple[Value, ...]:
        if hint is None or depth > _DEEPEST:
            return ()
        if isinstance(hint, ast.Constant) and isinstance(hint.value, str):
            with suppress(SyntaxError, ValueError):
                return self._for_hint(ast.parse(hint.value, mode="eval").body, depth + 1)
        if isinstance(hint, ast.Constant):
            return (None,) if hint.value is None else ()
        if isinstance(hint, ast.BinOp):
            return (*self._for_hint(hint.left, depth), *self._for_hint(hint.right, depth))
        if isinstance(hint, ast.Subscript):
            inner = hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
            return self._for_generic(last_name(hint.value), inner, depth + 1)
        name = last_name(hint)
        instance = self.instance(name, depth)
        return (instance,) if instance else _PLAIN.get(name, ())

    def _for_generic(self, name: str, inner: list[ast.expr], depth: int) -> tuple[Value, ...]:
        if name == "Literal":
            constants = [each.value for each in inner if isinstance(each, ast.Constant)]
            choices = tuple(map(repr, constants))
            return (Form(choices[:1], others=choices),) if choices else ()
        samples = [self._for_hint(each, depth) for each in inner]
        if name in ("Optional", "Union"):
            return (*(value for values in samples for value in values), *[None] * (name == "Optional"))
        if not samples or not samples[0]:
            return ()
        return samples[0] if name == "Annotated" else _collections(name, samples)


def _collections(name: str, samples: list[tuple[Value, ...]]) -> tuple[Value, ...]:
    if name in _LISTS:
        return (Group("list", (*samples[0], samples[0][0])[:3]),)
    if name.lower() in ("set", "abstractset"):
        return (Group("set", samples[0]),)
    if name.lower() == "tuple":
        return (Group("tuple", tuple(values[0] for values in samples if values)),)
    if name in _MAPS and samples[-1]:
        pairs = (Form(("", ": ", ""), pair) for pair in zip(samples[0], samples[-1], strict=False))
        return (Group("map", tuple(pairs)),)
    return ()


def _required_by_constructor(kind: ast.ClassDef) -> list[tuple[str, ast.expr | None]]:
    for node in kind.body:
        if isinstance(node, Function) and node.name == "__init__":
            required = node.args.args[1 : len(node.args.args) - len(node.args.defaults)]
            return [(argument.arg, argument.annotation) for argument in required]
    fields = [node for node in kind.body if isinstance(node, ast.AnnAssign) and node.value is None]
    return [(last_name(field.target), field.annotation) for field in fields]
