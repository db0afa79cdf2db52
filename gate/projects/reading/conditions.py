"""How strict a condition is, such as the one in `assert!(total > 0)` or in `if got != want { t.Fail() }`."""

from typing import NamedTuple

from tree_sitter import Node

from gate.core.regex import regex
from gate.projects.reading.matchers import LOSSY, WILDCARD, meaning_of
from gate.projects.reading.model import Bound, Strength
from gate.projects.reading.outline import Outline, code_of
from gate.projects.reading.trees import text_of

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "&&": "||", "||": "&&"}
_OPPOSITE_METHODS = {"is_err": "is_ok", "is_none": "is_some"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_ERROR_NAME = regex(r"err|\w+Err")
_SIZE = regex(r"len \(.*|.* \. (?:length|size|len|size \( \)|len \( \))")
_EQUALITY_CALL = regex(r"(?i)(?:deep)?(?:strict)?(?:eq|equals?)|is")


class Claim(NamedTuple):
    """What an assertion says of its operands."""

    strength: Strength
    operands: list[Node]
    bound: Bound | None = None
    tolerance: float = 0.0
    expects_error: bool = False
    is_by_helper: bool = False
    is_lossy: bool = False
    """The matcher itself looks at only a part, such as the length."""


class Conditions:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline

    def claims(self, node: Node, *, holds: bool, plain: Strength = Strength.PARTIAL) -> list[Claim]:
        """One for each part that must hold. `plain` is the strength of a condition that compares nothing."""
        outline = self._outline
        node = outline.unwrapped(node)
        if outline.kind(node) == "negation":
            return self.claims(outline.part(node, "operand"), holds=not holds, plain=plain)
        operator = self._operator(node, holds=holds)
        if operator is None:
            return [self._predicate(node, holds=holds, plain=plain)]

        left, right = outline.part(node, "left"), outline.part(node, "right")
        if operator not in ("&&", "||"):
            return [self.comparison(left, operator, right)]
        parts = [*self.claims(left, holds=holds, plain=plain), *self.claims(right, holds=holds, plain=plain)]
        if operator == "&&":
            return parts
        strength = min(Strength.PARTIAL, *(part.strength for part in parts))
        if self._are_opposites(left, right):
            strength = Strength.NONE
        return [Claim(strength, [operand for part in parts for operand in part.operands])]

    def comparison(self, left: Node, operator: str, right: Node) -> Claim:
        operands = [left, right]
        if self.is_constant(left) and self.is_constant(right):
            return Claim(Strength.NONE, operands)  # It holds, or the test would have failed.
        if operator == "!=":
            return Claim(Strength.VAGUE, operands, expects_error=bool(_ERROR_NAME.fullmatch(text_of(left))))
        if operator == "==":
            return Claim(self._equality(left, right), operands)

        if self._outline.number(left) is not None:
            left, operator, right = right, _MIRRORED[operator], left
        limit = self._outline.number(right)
        if operator == ">=" and limit == 0 and _SIZE.fullmatch(code_of(left)):
            return Claim(Strength.NONE, operands)
        return Claim(Strength.PARTIAL, operands, None if limit is None else Bound("<" in operator, limit))

    def is_constant(self, node: Node) -> bool:
        has_names = any(self._outline.inside(node, "identifier", "call", "member", "type"))
        return not has_names and bool(self._outline.literals(node))

    def lossy_steps(self, operands: list[Node]) -> int:
        steps = (step for operand in operands for step in self._outline.inside(operand, "call", "member"))
        # A method is both a call and a member, with one name.
        names = {self._outline.part(step, "name").id: self._outline.name(step) for step in steps}
        type_checks = sum(text_of(operand).startswith("typeof ") for operand in operands)
        return type_checks + sum(bool(LOSSY.fullmatch(name)) for name in names.values())

    def _equality(self, left: Node, right: Node) -> Strength:
        outline = self._outline
        if code_of(left) == code_of(right) and outline.kind(outline.unwrapped(left)) == "identifier":
            return Strength.NONE
        left, right = outline.resolved(left), outline.resolved(right)
        if code_of(left) == code_of(right) and outline.kind(left) != "constant":
            return Strength.VAGUE  # It may still test that a call is repeatable.
        for side in (left, right):
            for step in outline.inside(side, "call", "member"):
                if WILDCARD.fullmatch(outline.name(step)):
                    is_whole = step == side and outline.name(step).lower().startswith("any")
                    return Strength.VAGUE if is_whole else Strength.PARTIAL
        return Strength.EXACT

    def _predicate(self, node: Node, *, holds: bool, plain: Strength) -> Claim:
        outline = self._outline
        if outline.kind(node) == "constant":
            is_false = text_of(node) in ("false", "0", "null")
            return Claim(Strength.PARTIAL if is_false == holds else Strength.NONE, [node])
        if outline.kind(node) != "call":
            return Claim(plain, [node])

        name = outline.name(node)
        receiver = outline.optional_part(node, "receiver")
        arguments = outline.chain(node)[-1].arguments or []
        operands = arguments if len(arguments) > 1 or receiver is None else [receiver, *arguments]
        if _EQUALITY_CALL.fullmatch(name) and len(operands) == 2:
            return self.comparison(operands[0], "==" if holds else "!=", operands[1])
        if name in ("is_ok", "is_some", "is_err", "isPresent"):
            return Claim(Strength.VAGUE, [node], expects_error=name == "is_err")
        if meaning_of([name]) == "partial":
            return Claim(Strength.PARTIAL, operands)
        return Claim(plain, [node])

    def _operator(self, node: Node, *, holds: bool) -> str | None:
        if self._outline.kind(node) != "operation":
            return None
        operator = text_of(self._outline.part(node, "operator"))[:2]  # `===` is `==`.
        if operator not in _OPPOSITES:
            return None
        return operator if holds else _OPPOSITES[operator]

    def _are_opposites(self, left: Node, right: Node) -> bool:
        """As in `ok || !ok`, and in `a == b || a != b`."""
        return self._signed(left, holds=True) == self._signed(right, holds=False)

    def _signed(self, node: Node, *, holds: bool) -> tuple[object, ...]:
        outline = self._outline
        node = outline.unwrapped(node)
        if outline.kind(node) == "negation":
            return self._signed(outline.part(node, "operand"), holds=not holds)
        if operator := self._operator(node, holds=holds):
            return code_of(outline.part(node, "left")), operator, code_of(outline.part(node, "right"))
        code = code_of(node)
        for negative, positive in _OPPOSITE_METHODS.items():
            if code.endswith(f". {negative} ( )"):
                return not holds, code.replace(negative, positive)
        return holds, code
