"""A Python file as its definitions."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

Function = ast.FunctionDef | ast.AsyncFunctionDef
MAX_BYTES = 2_000_000


class Module:
    def __init__(self, content: bytes) -> None:
        """Raises SyntaxError, also for a file too large or too deep to judge."""
        if len(content) > MAX_BYTES:
            raise SyntaxError(f"over {MAX_BYTES:,} bytes")
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(content)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from error
        self.content = content

    @cached_property
    def functions(self) -> dict[str, Function]:
        """By `Class.name`. As in Python, the last definition of a name wins."""
        return {name: node for name, node in self.statements if isinstance(node, Function)}

    @cached_property
    def tests(self) -> dict[str, Function]:
        return {name: node for name, node in self.functions.items() if is_test(node)}

    @cached_property
    def statements(self) -> list[tuple[str, ast.stmt]]:
        """The module's and its classes'. A definition has its own dotted name, any other its class's."""
        return list(_statements(self.tree.body, ""))

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.tree)

    def definition(self, name: str) -> Function | None:
        """The function behind a test's `Class.name`, which the class may have inherited."""
        if name in self.functions:
            return self.functions[name]
        short = name.rpartition(".")[2]
        has_class = name.rpartition(".")[0] in self._classes
        inherited = self._by_short_name.get(short, []) if has_class else []
        return inherited[0] if len(inherited) == 1 else None

    @cached_property
    def _classes(self) -> set[str]:
        return {name for name, node in self.statements if isinstance(node, ast.ClassDef)}

    @cached_property
    def _by_short_name(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for node in self.functions.values():
            found.setdefault(node.name, []).append(node)
        return found

    def span(self, first: ast.stmt | ast.expr, last: ast.stmt | ast.expr) -> tuple[int, int]:
        """The bytes from the start of one node to the end of another."""
        start = self._line_starts[first.lineno - 1] + first.col_offset
        return start, self._line_starts[(last.end_lineno or 1) - 1] + (last.end_col_offset or 0)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate(map(len, self.content.splitlines(keepends=True)), initial=0))


@lru_cache(maxsize=256)
def parsed(content: bytes) -> Module:
    """Several parts of a check read the same file."""
    return Module(content)


def _statements(body: list[ast.stmt], owner: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, Function | ast.ClassDef):
            name = f"{owner}.{node.name}".removeprefix(".")
            yield name, node
            if isinstance(node, ast.ClassDef):
                yield from _statements(node.body, name)
        elif not is_docstring(node):
            yield owner, node


def is_test(node: Function) -> bool:
    return node.name.startswith("test") and not any("fixture" in dotted(mark) for mark in node.decorator_list)


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def code_of(function: Function) -> str:
    """The same for functions that differ only in name, layout, comments, docstring and annotations of the signature."""
    body = [node for node in function.body if not is_docstring(node)]
    arguments = [argument.arg for argument in ast.walk(function.args) if isinstance(argument, ast.arg)]
    parts = [*function.decorator_list, *function.args.defaults, *body]
    return "\n".join([type(function).__name__, " ".join(arguments), *map(ast.unparse, parts)])


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a name, an attribute or a call of one."""
    if isinstance(node, ast.Call):
        return dotted(node.func)
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def words_in(tree: ast.AST) -> set[str]:
    """Every identifier that the code mentions, also inside strings, as in a patch target or an option's name."""
    words: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            words.add(last_name(node))
        elif isinstance(node, ast.arg | ast.keyword) and node.arg:
            words.add(node.arg)
        elif isinstance(node, ast.alias):
            words.update(node.name.split("."))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and " " not in node.value:
            words.update(re.findall(r"[A-Za-z_]\w*", node.value.lstrip("-").replace("-", "_")))
    return words


def literal(node: ast.AST | None) -> str | None:
    """A literal's value as text, by which equal values compare equal. None for anything else."""
    if not isinstance(node, ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Set | ast.UnaryOp):
        return None
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        return None
    return repr(list(value) if isinstance(value, tuple) else value)


def literals_in(tree: ast.AST) -> set[str]:
    return {value for node in ast.walk(tree) if (value := literal(node)) is not None}


def plain_values(tree: ast.AST) -> Iterator[str]:
    """Each number, string and other constant, as often as it is written."""
    negated = {id(node.operand) for node in ast.walk(tree) if isinstance(node, ast.UnaryOp) and number(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            yield f"-{node.value!r}" if id(node) in negated else repr(node.value)


def number(node: ast.AST | None) -> float | None:
    try:
        return float(literal(node) or "")
    except ValueError:
        return None


def brief(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]
