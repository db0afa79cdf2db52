"""Finds the assertions of a function that tree-sitter has parsed, and the conditions under which each is reached."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from gate.core.regex import regex
from gate.core.words import words_in_name
from gate.projects.reading.conditions import Claim, Conditions
from gate.projects.reading.matchers import CONTEXT_METHODS, CONTEXTS, FAILS, LIBRARY, STARTS, Meaning, meaning_of
from gate.projects.reading.model import Assertion, Strength
from gate.projects.reading.outline import Link, Outline, code_of, lines_of, without_comments
from gate.projects.reading.trees import text_of

_ANY_ERROR = regex(r"(?:Error|Exception|Throwable|RuntimeException)(?:\.class)?")
_FUNCTIONS = ("lambda_expression", "arrow_function", "function_expression", "func_literal", "closure_expression")
_EXPECTED_NAME = regex(r"(?i).*(?:want|expect).*")


class _Path(NamedTuple):
    """The way to a statement."""

    guards: frozenset[str] = frozenset()
    is_dead: bool = False
    """It never runs, or its failure is caught."""


class AssertionReader:
    def __init__(self, outline: Outline, function: Node, as_written: Callable[[Node], str]) -> None:
        self._as_written = as_written
        self._outline = outline
        self._conditions = Conditions(outline)
        self.swallowing_blocks = 0
        self.not_inputs: set[int] = set()
        """The ids of the literals that are expected, or are part of a message."""
        self.own_calls: set[int] = set()
        """The ids of the calls that the assertions themselves consist of."""
        self.assertions = list(self._in_children(function, _Path()))

    def _in_children(self, node: Node, path: _Path) -> Iterator[Assertion]:
        outline, start = self._outline, path
        for child in node.named_children:
            is_hoisted = child.type == "function_declaration"
            yield from self._in(child, start if is_hoisted else path)
            if outline.kind(child) == "exit":
                path = path._replace(is_dead=True)
            elif (branch := self._branch_that_leaves(child)) is not None:
                path = path._replace(guards=path.guards | {code_of(outline.part(branch, "condition"))})

    def _in(self, node: Node, path: _Path) -> Iterator[Assertion]:
        outline = self._outline
        kind = outline.kind(node)
        if kind == "branch":
            yield from self._in_branch(node, path)
        elif kind == "attempt" and self._swallows(node):
            self.swallowing_blocks += 1
            yield from self._in(outline.part(node, "body"), path._replace(is_dead=True))
        elif self._fails(node):
            self._note_failure(node)
            yield self._assertion(node, Claim(Strength.PARTIAL, []), path)
        elif kind in ("call", "member") and (claims := self._claims_of_call(node)):
            yield from (self._assertion(node, claim, path) for claim in claims)
        else:
            yield from self._in_children(node, path)

    def _in_branch(self, node: Node, path: _Path) -> Iterator[Assertion]:
        outline = self._outline
        condition, then = outline.part(node, "condition"), outline.part(node, "then")
        guarded = path._replace(guards=path.guards | {code_of(condition)})
        failure = next(filter(self._fails, self._statements(then)), None)
        if failure is not None:
            # `if got != want { t.Errorf(...) }` asserts the opposite of its condition.
            self._note_failure(failure)
            for claim in self._conditions.claims(condition, holds=False):
                yield self._assertion(node, claim, path, code=f"not {code_of(condition)}")
        else:
            never_runs = text_of(outline.unwrapped(condition)) == "false"
            yield from self._in(then, guarded._replace(is_dead=path.is_dead or never_runs))
        if otherwise := outline.optional_part(node, "otherwise"):
            yield from self._in(otherwise, path if failure else guarded)

    def _statements(self, block: Node) -> Iterator[Node]:
        """What a block does directly, whatever the grammar wraps that in."""
        if self._outline.kind(block):
            yield block
        else:
            for child in without_comments(block.named_children):
                yield from self._statements(child)

    def _branch_that_leaves(self, node: Node) -> Node | None:
        outline = self._outline
        if not outline.kind(node) and node.named_child_count == 1:
            node = node.named_children[0]  # Where `if` is an expression, it has a statement around it.
        if outline.kind(node) != "branch":
            return None
        statements = list(self._statements(outline.part(node, "then")))
        leaves = bool(statements) and outline.kind(statements[-1]) == "exit"
        return node if leaves and not any(map(self._fails, statements)) else None

    def _swallows(self, attempt: Node) -> bool:
        """A handler that does not throw may still check the error that it expects."""
        handler = self._outline.part(attempt, "handler")
        for node in self._outline.inside(handler, "failure", "call"):
            if self._fails(node) or self._is_assertion(self._outline.chain(node)):
                return False
            if self._outline.name(node) in ("done", "reject"):
                return False
        return True

    def _fails(self, node: Node) -> bool:
        outline = self._outline
        if outline.kind(node) != "call":
            return outline.kind(node) == "failure"
        *receivers, last = outline.chain(node)
        if not FAILS.fullmatch(last.name):
            return False
        owner = receivers[0].name if receivers else ""
        # testify's `assert.Error(t, err)` expects an error, `err.Error()` reads one, and `fmt.Errorf` makes one.
        is_other_error = last.name.startswith("Error") and not re.fullmatch(r"t+|tb|b", owner)
        return not is_other_error

    def _note_failure(self, node: Node) -> None:
        self.not_inputs.update(literal.id for literal in self._outline.literals(node))
        self.own_calls.add(node.id)

    def _is_assertion(self, chain: list[Link]) -> bool:
        names = [link.name for link in chain]
        if len(names) == 2 and CONTEXTS.fullmatch(names[0]):
            return bool(CONTEXT_METHODS.fullmatch(names[1]) or STARTS.fullmatch(names[1]))
        if names[0] == "require" and chain[0].arguments is not None:
            return False  # JavaScript's import.
        if "should" in names[1:]:
            return True
        # Rust's `.expect("...")` only unwraps. supertest's `.expect(200)` asserts.
        return any(STARTS.fullmatch(link.name) and not self._only_unwraps(link, chain) for link in chain)

    def _only_unwraps(self, link: Link, chain: list[Link]) -> bool:
        arguments = link.arguments or []
        is_method = link is not chain[0] and link.name.startswith("expect")
        return is_method and len(arguments) == 1 and text_of(arguments[0]).startswith('"')

    def _claims_of_call(self, node: Node) -> list[Claim]:
        chain = self._outline.chain(node)
        if not self._is_assertion(chain):
            return []
        starts = (index for index, link in enumerate(chain) if STARTS.fullmatch(link.name) or link.name == "should")
        first = next(starts, 0)
        names = [link.name for link in chain[first:]]
        is_by_helper = not LIBRARY.fullmatch(names[0])
        if not is_by_helper:
            self.own_calls.update(link.node.id for link in chain[first:])
        operands = [argument for link in chain[first:] for argument in link.arguments or ()]

        if len(operands) > 1 and text_of(operands[0]) in ("t", "tb", "s.T()"):
            operands = operands[1:]  # Go passes the test itself first.
        if first and (names[0] == "should" or chain[first - 1].arguments is not None):
            operands.insert(0, chain[first - 1].node)  # As in `total.should.equal(5)` and `get("/").expect(200)`.
        # Hamcrest's matchers are arguments, as in `assertThat(total, is(greaterThan(0)))`.
        while names[0] == "assertThat" and len(operands) == 2 and self._is_matcher(operands[1]):
            (matcher,) = self._outline.chain(operands.pop())
            self.own_calls.add(matcher.node.id)
            names.append(matcher.name)
            operands += matcher.arguments or []

        lacks_a_matcher = names in (["expect"], ["assertThat"]) and len(operands) == 1
        if not operands or lacks_a_matcher:
            return []
        is_lossy = bool({"length", "len", "size", "keys"}.intersection(words_in_name(names[-1])))
        claims = self._claims(meaning_of(names), names[-1], operands)
        return [claim._replace(is_lossy=is_lossy, is_by_helper=is_by_helper) for claim in claims]

    def _is_matcher(self, node: Node) -> bool:
        chain = self._outline.chain(node)
        return len(chain) == 1 and chain[0].arguments is not None and chain[0].name[:1].islower()

    def _claims(self, meaning: Meaning, last_name: str, operands: list[Node]) -> list[Claim]:
        conditions = self._conditions
        subject, others = operands[0], operands[1:]
        stated = text_of(others[0]) if meaning == "exact" and len(others) == 1 else ""
        if stated in ("true", "false") and self._outline.kind(self._outline.unwrapped(subject)) != "constant":
            return conditions.claims(subject, holds=stated == "true", plain=Strength.EXACT)
        if meaning in ("true", "false", "truthy"):
            self._note_messages(others)
            plain = Strength.VAGUE if meaning == "truthy" else Strength.PARTIAL
            return conditions.claims(subject, holds=meaning != "false", plain=plain)
        if meaning == "error":
            return [Claim(self._error_strength(operands), operands, expects_error=True)]
        if meaning in ("exact", "close", "upper", "lower") and others:
            return [self._comparison(meaning, last_name, operands)]

        strengths = {"no error": Strength.VAGUE, "vague": Strength.VAGUE, "exact": Strength.EXACT}
        is_constant = all(map(conditions.is_constant, operands))
        return [Claim(Strength.NONE if is_constant else strengths.get(meaning, Strength.PARTIAL), operands)]

    def _comparison(self, meaning: Meaning, last_name: str, operands: list[Node]) -> Claim:
        left, right, *others = operands
        operator = {"upper": "<", "lower": ">"}.get(meaning, "==")
        if operator != "==" and re.search(r"(?i)equal|gte|lte|least|most", last_name):
            operator += "="
        claim = self._conditions.comparison(left, operator, right)
        if claim.strength == Strength.NONE and not all(map(self._conditions.is_constant, others)):
            claim = claim._replace(strength=Strength.EXACT)  # A helper may take its subject last.

        numbers = [self._outline.number(node) for other in others for node in [other, *self._outline.literals(other)]]
        tolerance = next((number for number in numbers if number is not None), None)
        if last_name == "toBeCloseTo":  # It counts digits.
            return claim._replace(tolerance=10 ** -max(2 if tolerance is None else tolerance, -100))
        if meaning == "close" or (last_name == "assertEquals" and tolerance):
            return claim._replace(tolerance=tolerance or 0.0)
        self._note_messages(others)
        return claim

    def _error_strength(self, operands: list[Node]) -> Strength:
        """The operands are the code that throws, and what is said of its error."""
        outline = self._outline
        for operand in operands:
            if outline.kind(operand) == "constant":
                return Strength.EXACT
        names_a_type = (text_of(operand).rpartition("::")[2][:1].isupper() for operand in operands)
        is_any_error = any(_ANY_ERROR.fullmatch(text_of(operand)) for operand in operands)
        if is_any_error or not (len(operands) > 1 or any(names_a_type)):
            return Strength.VAGUE
        return Strength.PARTIAL

    def _note_messages(self, nodes: list[Node]) -> None:
        self.not_inputs.update(literal.id for node in nodes for literal in self._outline.literals(node))

    def _assertion(self, node: Node, claim: Claim, path: _Path, code: str = "") -> Assertion:
        expected = [
            literal for operand in self._expected(claim.operands) for literal in self._outline.literals(operand)
        ]
        self.not_inputs.update(literal.id for literal in expected)
        strength = Strength.EXACT if claim.is_by_helper and claim.strength == Strength.NONE else claim.strength
        rows = self._as_written(node).splitlines()
        return Assertion(
            text=rows[0] if code else " ".join(row.strip() for row in rows),
            code=" ".join([code or code_of(node), *map(text_of, expected)]),
            lines=lines_of(node),
            strength=Strength.NONE if path.is_dead else strength,
            expected=tuple(map(value_of, expected)),
            expects_error=claim.expects_error,
            is_constant=not claim.is_by_helper and all(map(self._conditions.is_constant, claim.operands)),
            tolerance=claim.tolerance,
            bound=claim.bound,
            lossy_steps=claim.is_lossy + self._conditions.lossy_steps(claim.operands),
            guards=path.guards,
        )

    def _expected(self, operands: list[Node]) -> list[Node]:
        """Libraries differ on the order. The result is what takes the most calls and names to get."""
        outline = self._outline

        def distance_from_a_literal(operand: Node) -> tuple[bool, bool, bool, int]:
            has_names = any(outline.inside(outline.resolved(operand), "identifier", "call", "member"))
            is_named_expected = bool(_EXPECTED_NAME.fullmatch(text_of(operand)[:40]))
            runs_code = operand.type in _FUNCTIONS  # As in `assertThrows(Late.class, () -> pay())`.
            return runs_code, not is_named_expected, has_names, -operands.index(operand)

        result = max(operands, key=distance_from_a_literal, default=None)
        return [outline.resolved(operand) for operand in operands if operand != result]


def value_of(literal: Node) -> str:
    """The same for a string whichever quotes it has."""
    text = text_of(literal)
    return f"'{text[1:-1]}'" if text[:1] in "\"'`" else text
