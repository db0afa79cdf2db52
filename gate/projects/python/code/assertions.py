"""What a function asserts, and how strictly."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from gate.projects.python.code.module import Function, brief, dotted, last_name, literal, number


class Strength(IntEnum):
    NONE = 0
    """Holds whatever the code does."""
    VAGUE = 1
    """Truthy, not None, of some type, some exception."""
    PARTIAL = 2
    """A bound, a member, a prefix, an exception's type."""
    EXACT = 3


@dataclass(frozen=True)
class Assertion:
    text: str
    strength: Strength
    lines: range
    form: ast.expr
    """The condition; unittest's methods are rewritten as the `assert` that they stand for."""
    expects_error: bool = False
    tolerance: float = 0.0
    guards: frozenset[str] = frozenset()
    """The conditions under which it is reached."""

    @property
    def key(self) -> tuple[str, Strength, float, frozenset[str]]:
        return ast.unparse(self.form), self.strength, self.tolerance, self.guards


_OPERATORS: dict[str, ast.cmpop] = {
    "Is": ast.Is(),
    "IsNot": ast.IsNot(),
    "In": ast.In(),
    "NotIn": ast.NotIn(),
    "NotEqual": ast.NotEq(),
    "Less": ast.Lt(),
    "LessEqual": ast.LtE(),
    "Greater": ast.Gt(),
    "GreaterEqual": ast.GtE(),
} | {f"{kind}Equal": ast.Eq() for kind in ("", "List", "Dict", "Tuple", "Set", "Sequence", "MultiLine", "Almost")}
_EXPECTS_ERROR = re.compile(r"(?i)(assert_?)?(raises|warns)(_?regexp?)?|deprecated_call")
_VAGUE_CALLS = re.compile(r"assert(IsInstance|NotIsInstance|_called|_called_once|_awaited|HasAttr)")
_PARTIAL_CALLS = re.compile(
    r"assert(CountEqual|(Not)?Regex|_any_call|_has_calls)|fail|startswith|endswith|search|match"
)
_CATCHES_ASSERTIONS = {"AssertionError", "Exception", "BaseException", "failureException"}
_DEFAULT_TOLERANCE = 1e-6


def assertions_of(function: Function) -> list[Assertion]:
    return list(_Walker(function).block(function.body, frozenset(), swallowed=False))


def swallowing_blocks(function: Function) -> int:
    return sum(map(_swallows, ast.walk(function)))


class _Walker:
    def __init__(self, function: Function) -> None:
        stores = Counter(n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        self._loaded = {n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        self._values = {
            node.targets[0].id: node.value
            for node in ast.walk(function)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            if stores[node.targets[0].id] == 1
        }

    def block(self, body: list[ast.stmt], guards: frozenset[str], *, swallowed: bool) -> Iterator[Assertion]:
        for node in body:
            for found in self._own(node):
                yield replace(found, guards=guards, strength=Strength.NONE if swallowed else found.strength)
            inner = guards | {ast.unparse(node.test)} if isinstance(node, ast.If | ast.While) else guards
            never_runs = (
                (isinstance(node, Function) and node.name not in self._loaded and not node.decorator_list)
                or (isinstance(node, ast.If | ast.While) and literal(node.test) in ("False", "0", "None"))
                or (isinstance(node, ast.For) and literal(node.iter) in ("[]", "''", "{}"))
            )
            hidden = swallowed or never_runs or _swallows(node)
            yield from self.block(getattr(node, "body", []), inner, swallowed=hidden)
            others = [*getattr(node, "handlers", []), *getattr(node, "cases", [])]
            for rest in (getattr(node, "orelse", []), getattr(node, "finalbody", []), *(o.body for o in others)):
                yield from self.block(rest, inner, swallowed=swallowed)
            if isinstance(node, ast.Return | ast.Continue | ast.Break):
                swallowed = True
            elif isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return | ast.Continue | ast.Break):
                guards = inner

    def _own(self, node: ast.stmt) -> Iterator[Assertion]:
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        if isinstance(node, ast.Assert):
            is_and = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
            for part in getattr(node.test, "values", []) if is_and else [node.test]:
                yield Assertion(brief(node), self._strength(part), lines, part, tolerance=_tolerance(part))
        elif isinstance(node, ast.Raise) and node.exc and last_name(node.exc) == "AssertionError":
            yield Assertion(brief(node), Strength.PARTIAL, lines, node.exc)
        elif isinstance(node, ast.With | ast.AsyncWith):
            for call in (item.context_expr for item in node.items):
                if isinstance(call, ast.Call) and _EXPECTS_ERROR.fullmatch(last_name(call)):
                    yield Assertion(brief(node), _error_strength(call), lines, call, expects_error=True)
        elif isinstance(node, ast.Expr):
            call = node.value.value if isinstance(node.value, ast.Await) else node.value
            if isinstance(call, ast.Call):
                yield from self._call(call, lines)

    def _call(self, call: ast.Call, lines: range) -> Iterator[Assertion]:
        name = last_name(call)
        if _EXPECTS_ERROR.fullmatch(name):
            yield Assertion(brief(call), _error_strength(call), lines, call, expects_error=True)
        elif form := _as_condition(name, call.args):
            yield Assertion(brief(call), self._strength(form), lines, form, tolerance=_tolerance(call))
        elif re.match(r"_*(assert|check|verify|expect)|fail$", name):
            vague, partial = _VAGUE_CALLS.fullmatch(name), _PARTIAL_CALLS.fullmatch(name)
            strength = Strength.VAGUE if vague else Strength.PARTIAL if partial else Strength.EXACT
            yield Assertion(brief(call), strength, lines, call, tolerance=_tolerance(call))

    def _strength(self, node: ast.expr) -> Strength:
        if is_always_true(node):
            return Strength.NONE
        if isinstance(node, ast.BoolOp):
            return min(Strength.PARTIAL, *map(self._strength, node.values))
        if isinstance(node, ast.Compare):
            left, operator, right = node.left, node.ops[0], node.comparators[0]
            if isinstance(operator, ast.NotEq | ast.IsNot):
                return Strength.VAGUE
            if not isinstance(operator, ast.Eq | ast.Is):
                return Strength.PARTIAL
            if self._resolved(left) == self._resolved(right) or "ANY" in (last_name(left), last_name(right)):
                return Strength.VAGUE  # It may still test that a call is repeatable.
            return Strength.PARTIAL if any(last_name(part) == "ANY" for part in ast.walk(node)) else Strength.EXACT
        if isinstance(node, ast.Call) and last_name(node) in ("isclose", "allclose", "array_equal", "equals"):
            return Strength.EXACT
        return Strength.PARTIAL if _PARTIAL_CALLS.fullmatch(last_name(node)) else Strength.VAGUE

    def _resolved(self, node: ast.expr) -> str:
        for _ in range(3):
            node = self._values.get(node.id, node) if isinstance(node, ast.Name) else node
        return ast.unparse(node)


def is_always_true(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        return (any if isinstance(node.op, ast.Or) else all)(map(is_always_true, node.values))
    if isinstance(node, ast.Tuple | ast.List):
        return bool(node.elts)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return literal(node.operand) in ("False", "0", "None")
    if isinstance(node, ast.Compare):  # It holds, or the test would have failed.
        return all(literal(side) is not None for side in (node.left, *node.comparators))
    return isinstance(node, ast.Constant) and bool(node.value)


def _as_condition(method: str, arguments: list[ast.expr]) -> ast.expr | None:
    kind = method.removeprefix("assert").replace("Equals", "Equal")
    if not method.startswith("assert") or not arguments:
        return None
    if kind in _OPERATORS and len(arguments) > 1:
        return ast.Compare(arguments[0], [_OPERATORS[kind]], [arguments[1]])
    if kind in ("IsNone", "IsNotNone"):
        return ast.Compare(arguments[0], [_OPERATORS[kind.removesuffix("None")]], [ast.Constant(None)])
    return {"True": arguments[0], "False": ast.UnaryOp(ast.Not(), arguments[0])}.get(kind)


def _error_strength(call: ast.Call) -> Strength:
    kinds = _exception_names(call.args[0]) if call.args else set()
    if len(kinds) > 1 or kinds & {"Exception", "BaseException", "Warning"}:
        return Strength.VAGUE
    has_pattern = "regex" in last_name(call).lower() or any(keyword.arg == "match" for keyword in call.keywords)
    return Strength.EXACT if has_pattern else Strength.PARTIAL


def _tolerance(node: ast.expr) -> float:
    widest = 0.0
    for call in (part for part in ast.walk(node) if isinstance(part, ast.Call)):
        if not re.search(r"(?i)approx|almost|close", name := last_name(call)):
            continue
        widest = max(widest, _DEFAULT_TOLERANCE)
        given = {keyword.arg or "": number(keyword.value) for keyword in call.keywords}
        position, meaning = (1, "rel") if name == "approx" else (2, "places" if "Almost" in name else "rel")
        if len(call.args) > position:
            given[meaning] = number(call.args[position])
        for keyword, value in given.items():
            if value is not None and keyword in ("places", "decimal"):
                widest = max(widest, 10 ** -max(value, -100))
            elif value is not None and re.search("rel|abs|tol|delta", keyword):
                widest = max(widest, value)
    return widest


def _swallows(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        return any(
            (handler.type is None or _exception_names(handler.type) & _CATCHES_ASSERTIONS)
            and not any(isinstance(n, ast.Raise | ast.Assert) or "fail" in dotted(n) for n in ast.walk(handler))
            for handler in node.handlers
        )
    if isinstance(node, ast.With):
        for call in (item.context_expr for item in node.items if isinstance(item.context_expr, ast.Call)):
            caught = set().union(*map(_exception_names, call.args))
            if last_name(call) == "suppress" and caught & _CATCHES_ASSERTIONS:
                return True
            has_assertion = any(
                isinstance(n, ast.Assert) or "assert" in last_name(n) for s in node.body for n in ast.walk(s)
            )
            if _EXPECTS_ERROR.fullmatch(last_name(call)) and caught & _CATCHES_ASSERTIONS and has_assertion:
                return True
    return False


def _exception_names(node: ast.expr) -> set[str]:
    return set(map(last_name, node.elts if isinstance(node, ast.Tuple) else [node]))
