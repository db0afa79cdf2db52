"""What a function asserts, and how strictly."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gate.core.regex import regex
from gate.projects.python.code.module import Function, brief, dotted, last_name, literal, number, plain_values
from gate.projects.reading.matchers import LOSSY
from gate.projects.reading.model import Assertion, Bound, Strength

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
_POSITIVE_FORMS: dict[type, ast.cmpop] = {
    ast.NotEq: ast.Eq(),
    ast.IsNot: ast.Is(),
    ast.NotIn: ast.In(),
    ast.GtE: ast.Lt(),
    ast.LtE: ast.Gt(),
}
_EXPECTS_ERROR = regex(r"(?i)(assert_?)?(raises|warns)(_?regexp?)?|deprecated_call")
_VAGUE_CALLS = regex(r"assert(IsInstance|NotIsInstance|_called|_called_once|_awaited|HasAttr)")
_PARTIAL_CALLS = regex(r"assert(CountEqual|(Not)?Regex|_any_call|_has_calls)|fail|startswith|endswith|search|match")
_CHECKS = regex(r"_*(assert|check|verify|expect)|fail$")
_CATCHES_ASSERTIONS = {"AssertionError", "Exception", "BaseException", "failureException"}
_DEFAULT_TOLERANCE = 1e-6


def assertions_of(function: Function) -> list[Assertion]:
    return list(_Walker(function).block(function.body, frozenset(), swallowed=False))


def swallowing_blocks(function: Function) -> int:
    return sum(map(_swallows, ast.walk(function)))


def is_assertion_call(call: ast.Call) -> bool:
    return bool(_CHECKS.match(last_name(call)) or _EXPECTS_ERROR.fullmatch(last_name(call)))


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
                yield self._assertion(node, lines, part, self._strength(part), _tolerance(part))
        elif isinstance(node, ast.Raise) and node.exc and last_name(node.exc) == "AssertionError":
            yield self._assertion(node, lines, node.exc, Strength.PARTIAL)
        elif isinstance(node, ast.With | ast.AsyncWith):
            for call in (item.context_expr for item in node.items):
                if isinstance(call, ast.Call) and _EXPECTS_ERROR.fullmatch(last_name(call)):
                    yield _expected_error(node, lines, call)
        elif isinstance(node, ast.Expr):
            call = node.value.value if isinstance(node.value, ast.Await) else node.value
            if isinstance(call, ast.Call):
                yield from self._call(call, lines)

    def _call(self, call: ast.Call, lines: range) -> Iterator[Assertion]:
        name = last_name(call)
        if _EXPECTS_ERROR.fullmatch(name):
            yield _expected_error(call, lines, call)
        elif form := _as_condition(name, call.args):
            yield self._assertion(call, lines, form, self._strength(form), _tolerance(call))
        elif _CHECKS.match(name):
            vague, partial = _VAGUE_CALLS.fullmatch(name), _PARTIAL_CALLS.fullmatch(name)
            strength = Strength.VAGUE if vague else Strength.PARTIAL if partial else Strength.EXACT
            yield self._assertion(call, lines, call, strength, _tolerance(call))

    def _assertion(
        self, written: ast.AST, lines: range, form: ast.expr, strength: Strength, tolerance: float = 0.0
    ) -> Assertion:
        """`form` is the condition. unittest's methods are rewritten as the `assert` that they stand for."""
        comparison = form if isinstance(form, ast.Compare) else None
        is_membership = comparison is not None and isinstance(comparison.ops[-1], ast.In)
        return Assertion(
            text=brief(written),
            code=ast.unparse(form),
            lines=lines,
            strength=strength,
            expected=tuple(value for operand in self._expected(form) for value in plain_values(operand)),
            is_constant=_is_constant(form),
            tolerance=tolerance,
            bound=_bound(comparison) if comparison else None,
            choices=len(getattr(comparison.comparators[-1], "elts", ())) if comparison and is_membership else 0,
            lossy_steps=_lossy_steps(form),
        )

    def _expected(self, form: ast.expr) -> list[ast.expr]:
        """Every operand but the result, which is the first that is not written out."""
        if isinstance(form, ast.Compare):
            operands = [self._value(operand) for operand in (form.left, *form.comparators)]
        elif isinstance(form, ast.Call) and is_assertion_call(form):
            receiver = (
                [form.func.value] if last_name(form).startswith("assert_") and hasattr(form.func, "value") else []
            )
            operands = [self._value(operand) for operand in (*receiver, *form.args)]
        else:
            return []
        result = next((operand for operand in operands if literal(operand) is None), None)
        return [operand for operand in operands if operand is not result]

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
        return ast.unparse(self._value(node))

    def _value(self, node: ast.expr) -> ast.expr:
        for _ in range(3):
            node = self._values.get(node.id, node) if isinstance(node, ast.Name) else node
        return node


def _expected_error(written: ast.AST, lines: range, call: ast.Call) -> Assertion:
    patterns = [value for keyword in call.keywords for value in plain_values(keyword.value)]
    strength = _error_strength(call)
    return Assertion(brief(written), ast.unparse(call), lines, strength, tuple(patterns), expects_error=True)


def _is_constant(form: ast.expr) -> bool:
    if isinstance(form, ast.BoolOp | ast.Tuple):
        return False
    has_names = any(isinstance(node, ast.Name) for node in ast.walk(form))
    return not has_names or last_name(form) in ("fail", "AssertionError")


def _bound(comparison: ast.Compare) -> Bound | None:
    operator, limit = comparison.ops[-1], number(comparison.comparators[-1])
    if limit is None or not isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return None
    return Bound(isinstance(operator, ast.Lt | ast.LtE), limit)


def _lossy_steps(form: ast.expr) -> int:
    calls = sum(isinstance(node, ast.Call) and bool(LOSSY.fullmatch(last_name(node))) for node in ast.walk(form))
    return calls + sum(isinstance(node, ast.Slice) for node in ast.walk(form))


def is_always_true(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        claims = set(map(_signed, node.values))
        has_opposites = any((not holds, text) in claims for holds, text in claims)
        return has_opposites or any(map(is_always_true, node.values))
    if isinstance(node, ast.BoolOp):
        return all(map(is_always_true, node.values))
    if isinstance(node, ast.Tuple | ast.List):
        return bool(node.elts)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return literal(node.operand) in ("False", "0", "None")
    if isinstance(node, ast.Compare):
        if last_name(node.left) == "len" and isinstance(node.ops[0], ast.GtE) and number(node.comparators[0]) == 0:
            return True
        # A comparison of literals holds, or the test would have failed.
        return all(literal(side) is not None for side in (node.left, *node.comparators))
    return isinstance(node, ast.Constant) and bool(node.value)


def _signed(node: ast.expr) -> tuple[bool, str]:
    """`a != b` is the false form of `a == b`, as `not a` is that of `a`."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        holds, text = _signed(node.operand)
        return not holds, text
    if isinstance(node, ast.Compare) and type(node.ops[0]) in _POSITIVE_FORMS:
        positive = ast.Compare(node.left, [_POSITIVE_FORMS[type(node.ops[0])]], node.comparators)
        return False, ast.unparse(positive)
    return True, ast.unparse(node)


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
