"""A module as a list of units: the parts that can change, and be reached, on their own."""

import ast
import hashlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

from gate.core.regex import regex

Kind = Literal["import", "variable", "effect", "condition", "class", "signature", "annotations", "body", "docstring"]
"""A function is a signature with its decorators, its annotations, and a body. An effect is any other statement."""

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = {ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef}
_DOTTED_NAME = regex(r"[A-Za-z_][\w.:]{0,200}")
_CACHE = regex(r"(?i)cache|memo|lazy|once|singleton")
_MUTATORS = {"append", "add", "update", "setdefault", "extend", "insert", "register"}
_PLAIN_DECORATORS = {
    *("property", "cached_property", "setter", "getter", "deleter", "staticmethod", "classmethod", "abstractmethod"),
    *("cache", "lru_cache", "wraps", "contextmanager", "asynccontextmanager", "total_ordering", "dataclass"),
    *("overload", "override", "final", "runtime_checkable", "no_type_check", "deprecated", "unique", "fixture"),
}


class Unit(NamedTuple):
    """It holds no literal of the source, so it can be stored."""

    kind: Kind
    owner: str
    """The dotted name of the class around it, or ""."""
    names: tuple[str, ...]
    """What it binds."""
    lines: tuple[int, int]
    digest: str = ""

    @property
    def qualified_name(self) -> str:
        return ".".join(filter(None, [self.owner, *self.names[:1]]))


@dataclass(frozen=True, eq=False)
class Code:
    """A unit with its syntax."""

    unit: Unit
    nodes: Sequence[ast.AST]
    definition: _Function | ast.ClassDef | None = None

    def with_digest(self) -> Unit:
        text = repr([_facts(node) for node in self._walked])
        return self.unit._replace(digest=hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest())

    @cached_property
    def _walked(self) -> list[ast.AST]:
        nodes = list(self.nodes)
        are_annotations_kept = self.unit.kind != "body"  # A local variable's is never evaluated, but a field's is.
        for node in nodes:  # The list grows as it is read. This is several times quicker than `ast.walk`.
            are_annotations_kept |= type(node) in _DEFINITIONS
            for field in _child_fields(node.__class__.__name__):
                value = getattr(node, field, None) if are_annotations_kept or field != "annotation" else None
                if isinstance(value, list):
                    nodes += [child for child in value if isinstance(child, ast.AST)]
                elif isinstance(value, ast.AST):
                    nodes.append(value)
        return nodes

    @cached_property
    def names_read(self) -> set[str]:
        return {node.id for node in self._walked if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)}

    @cached_property
    def parameters(self) -> set[str]:
        return {node.arg for node in self._walked if isinstance(node, ast.arg)}

    @cached_property
    def attributes(self) -> set[str]:
        """Also what a function imports, and the names in a text such as "shop.cart.LIMIT"."""
        found: set[str] = set()
        for node in self._walked:
            if isinstance(node, ast.Attribute):
                found.update(() if isinstance(node.ctx, ast.Store) and self.unit.kind == "body" else [node.attr])
            elif isinstance(node, ast.alias) and self.unit.kind == "body":
                found.add(node.name)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _DOTTED_NAME.fullmatch(node.value):
                found.update(node.value.replace(":", ".").split("."))
        return set() if self.unit.names == ("__all__",) else found

    @property
    def literals(self) -> list[object]:
        return [node.value for node in self._walked if isinstance(node, ast.Constant)]

    @cached_property
    def imported(self) -> tuple[str, str]:
        """For an import: the module, with a dot for each level up, and the name that is taken from it, if any."""
        node = self.nodes[0]
        if isinstance(node, ast.ImportFrom):
            return "." * node.level + (node.module or ""), node.names[0].name
        return (node.names[0].name if isinstance(node, ast.Import) else ""), ""

    @cached_property
    def decorators(self) -> list[list[str]]:
        """Each as the parts of its dotted name."""
        return [_parts(node) for node in self.definition.decorator_list] if self.definition else []

    @property
    def registering_decorators(self) -> list[list[str]]:
        """Those that may do more than wrap it: enter it in a table, or act on its docstring or annotations."""
        return [parts for parts in self.decorators if parts[-1] not in _PLAIN_DECORATORS]

    @property
    def fixture_names(self) -> list[str]:
        """The names by which a test may ask for it, if it is a fixture."""
        if not any("fixture" in parts[-1] for parts in self.decorators):
            return []
        name = self._decorator_option("name")
        return [*self.unit.names, *([str(name.value)] if isinstance(name, ast.Constant) else [])]

    @property
    def is_autouse(self) -> bool:
        return self._decorator_option("autouse") is not None

    def _decorator_option(self, name: str) -> ast.expr | None:
        calls = [node for node in getattr(self.definition, "decorator_list", ()) if isinstance(node, ast.Call)]
        return next((option.value for call in calls for option in call.keywords if option.arg == name), None)

    @property
    def is_cached(self) -> bool:
        """A decorator keeps its result, so a later caller does not enter it."""
        return any(_CACHE.search(parts[-1]) for parts in self.decorators)

    @cached_property
    def stores(self) -> list[list[str]]:
        """For a body: the dotted names of what it fills that outlives the call, such as a global or `cls.instance`."""
        assert isinstance(self.definition, _Function)
        declared = {name for node in self._walked if isinstance(node, ast.Global) for name in node.names}
        bound = {node.id for node in self._walked if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        parameters = {node.arg for node in ast.walk(self.definition.args) if isinstance(node, ast.arg)}
        local = bound | parameters | self.parameters | {""}
        stores = [[name] for name in declared]
        for parts in map(_parts, _filled(self._walked)):
            is_own_cache = parts[0] == "self" and len(parts) > 1 and _CACHE.search(parts[1])
            is_kept_by_object = is_own_cache and self.unit.names != ("__init__",)
            if parts[0] not in local or is_kept_by_object or (parts[0] == "cls" and len(parts) > 1):
                stores.append(parts)
        return stores

    @property
    def receiver(self) -> str:
        """For an effect such as `app.add(x)` or `TABLE[k] = v`: the name of the object that it alters, or ""."""
        node = self.nodes[0]
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            parts = _parts(node.value.func)
            return parts[0] if len(parts) > 1 else ""
        return _parts(node.targets[0])[0] if isinstance(node, ast.Assign) else ""


def outline(source: bytes, *, is_checked: bool = False) -> list[Code] | None:
    """None if this Python cannot parse it. `is_checked` also looks for the errors that only the compiler finds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            if is_checked:
                compile(tree, "", "exec", dont_inherit=True)
        return list(_block(tree.body, "", has_docstring=True))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _block(body: list[ast.stmt], owner: str, *, has_docstring: bool = False) -> Iterator[Code]:
    if has_docstring and body and _is_text(body[0]):
        yield Code(Unit("docstring", owner, (), _lines(body[0])), body[:1])
    for node in body:
        if isinstance(node, _Function):
            yield from _function(node, owner)
        elif isinstance(node, ast.ClassDef):
            header = [*node.decorator_list, *node.bases, *node.keywords, *getattr(node, "type_params", ())]
            yield Code(Unit("class", owner, (node.name,), _header_lines(node)), header, node)
            yield from _block(node.body, f"{owner}.{node.name}".lstrip("."), has_docstring=True)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imports(node, owner)
        elif isinstance(node, ast.If | ast.Try):
            yield from _branches(node, owner)
        elif not (_is_text(node) or isinstance(node, ast.Pass)):
            is_assignment = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Delete)
            names = _bound_names(node)
            kind: Kind = "variable" if names and is_assignment else "effect"
            yield Code(Unit(kind, owner, names, _lines(node)), [node])


def _function(node: _Function, owner: str) -> Iterator[Code]:
    docstring = node.body[:1] if _is_text(node.body[0]) else []
    taken, annotations = node.args, [node.returns]
    for parameter in filter(None, [*taken.posonlyargs, *taken.args, taken.vararg, *taken.kwonlyargs, taken.kwarg]):
        annotations.append(parameter.annotation)
        parameter.annotation = None
    header = [*node.decorator_list, node.args, ast.Constant(type(node).__name__)]
    yield Code(Unit("signature", owner, (node.name,), _header_lines(node)), header, node)
    hints = [each or ast.Constant(None) for each in annotations]
    yield Code(Unit("annotations", owner, (node.name,), _header_lines(node)), hints, node)
    if docstring:
        yield Code(Unit("docstring", owner, (node.name,), _lines(docstring[0])), docstring, node)
    yield Code(Unit("body", owner, (node.name,), _lines(node)), node.body[len(docstring) :], node)


def _imports(node: ast.Import | ast.ImportFrom, owner: str) -> Iterator[Code]:
    for alias in node.names:
        single = (
            ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], node.level)
        )
        yield Code(Unit("import", owner, (alias.asname or alias.name.partition(".")[0],), _lines(node)), [single])


def _branches(node: ast.If | ast.Try, owner: str) -> Iterator[Code]:
    if isinstance(node, ast.If):
        condition: list[ast.AST] = [node.test]
        is_main = ast.unparse(node.test) == "__name__ == '__main__'"  # It never runs on import.
        blocks = [[] if is_main else node.body, node.orelse]
    else:
        condition = [handler.type for handler in node.handlers if handler.type]
        blocks = [node.body, *(handler.body for handler in node.handlers), node.orelse, node.finalbody]
    yield Code(Unit("condition", owner, (), _lines(node)), condition)
    for number, block in enumerate(blocks):
        for code in _block(block, owner):  # A statement that moves to another branch has changed.
            yield Code(code.unit, [*code.nodes, ast.Constant(number)], code.definition)


@cache
def _child_fields(kind: str) -> tuple[str, ...]:
    is_leaf = kind in ("Name", "Constant")
    return () if is_leaf else tuple(field for field in getattr(ast, kind)._fields if field != "ctx")


def _facts(node: ast.AST) -> list[object]:
    """All that it holds besides its children and its place. Those of a whole walk describe the code exactly."""
    facts: list[object] = [type(node).__name__]
    for field in node._fields:
        value = getattr(node, field, None)
        if isinstance(value, list):
            facts.append([isinstance(each, ast.AST) or each for each in value])
        elif type(value) is int:
            facts.append([hex(value)])  # Python refuses to write a very long number in decimal.
        else:
            facts.append(isinstance(value, ast.AST) or value)
    return facts


def _bound_names(node: ast.stmt) -> tuple[str, ...]:
    parts = list(ast.walk(node))
    loops = (part.target for part in parts if isinstance(part, ast.comprehension))
    local = {id(name) for target in loops for name in ast.walk(target)}
    names = [part for part in parts if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load)]
    return tuple(dict.fromkeys(name.id for name in names if id(name) not in local))


def _filled(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield node
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
            yield node.func.value


def _parts(node: ast.expr) -> list[str]:
    """`a.b[0].c()` gives a, b and c. The first is "" if the expression does not start with a name."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(parts)]


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _lines(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "end_lineno", 0)


def _header_lines(node: _Function | ast.ClassDef) -> tuple[int, int]:
    first = min(part.lineno for part in (node, *node.decorator_list))
    return first, max(node.lineno, node.body[0].lineno - 1)
