"""A `SourceFile` for any language that has tree-sitter queries."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node, QueryCursor

from gate.core.regex import regex
from gate.projects.reading.assertions import AssertionReader, value_of
from gate.projects.reading.handlers import makes_up_a_result
from gate.projects.reading.matchers import STARTS
from gate.projects.reading.model import Assertion, CatchAll, Equality, SourceFile
from gate.projects.reading.outline import Outline, code_of, lines_of
from gate.projects.reading.trees import Grammar, Match, encode, text_of

# In a table of cases, the fields that the code under test is not given.
_EXPECTED = regex(r"(?i).*(?:want|expect).*|out(?:put)?")
_TITLE = regex(r"(?i)name|title|desc(?:ription)?")
_LONGEST_SETTING = 400
_LONGEST_ANSWER = 400
_BRANCH = regex(r"if_\w+|ternary_expression|match_arm|\w+_case|switch_(?:rule|block_statement_group)")


class ParsedFile(SourceFile):
    """Reads these queries, besides `outline.scm`:

    - `tests.scm` captures each `@test` and each `@group` of tests with its `@name`, and as `@inverted` whatever
      makes a test expect a failure.
    - `helpers.scm` captures each `@function` with its `@name`, each shared value as `@setting`, and as `@fixture`
      whatever runs for every test.
    - `stubs.scm` captures as `@stub` each name that is replaced or defined again.
    - `equalities.scm` captures each `@literal` that a condition or a `case` compares a value with.
    - `catch_alls.scm` captures each `@handler` of any error, and the `@result` that it goes on with. Its pattern sets
      `with` to the code that lets the error through, which takes the place of `@replaced` or follows `@after`.
    """

    def __init__(self, grammar: Grammar, text: str, parsed_as: str | None = None) -> None:
        """`parsed_as` is a text that parses better, with every token in the same place."""
        self.grammar = grammar
        self.content = encode(text)
        self.root = grammar.parse(parsed_as or text)

    @cached_property
    def candidates(self) -> list["ParsedFunction"]:
        """Whatever the runner may report as a test."""
        found: dict[int, ParsedFunction] = {}
        for match in (match for match in self._test_matches if "test" in match):
            node = match["test"][0]
            if node.id not in found or "inverted" in match:
                found[node.id] = ParsedFunction(self, node, match["name"][0], is_inverted="inverted" in match)
        return sorted(found.values(), key=lambda function: function.node.start_byte)

    @cached_property
    def tests(self) -> dict[str, "ParsedFunction"]:
        """By the names of the groups around them, and their own."""
        groups = {match["group"][0]: text_of(match["name"][0]) for match in self._test_matches if "group" in match}
        tests = {}
        for function in self.candidates:
            around = [groups[node] for node in _ancestors(function.node) if node in groups] if groups else []
            tests["::".join([*reversed(around), function.name])] = function
        return tests

    @cached_property
    def helpers(self) -> dict[str, "ParsedFunction"]:
        matches = (match for match in self._helper_matches if "function" in match)
        functions = (ParsedFunction(self, match["function"][0], match["name"][0]) for match in matches)
        tests = {test.node for test in self.candidates}
        return {function.name: function for function in functions if function.node not in tests}

    @cached_property
    def has_fixtures(self) -> bool:
        return any("fixture" in match for match in self._helper_matches)

    @cached_property
    def settings(self) -> list[Match]:
        """The outline of the values that all its tests share, such as a tolerance."""
        nodes = (match["setting"][0] for match in self._helper_matches if "setting" in match)
        short = (node for node in nodes if node.end_byte - node.start_byte <= _LONGEST_SETTING)
        return [match for node in short for match in self.grammar.matches("outline", node)]

    def name_of(self, reported: str) -> str:
        """A suite of testify's reports each of its methods as a case."""
        function, _, case = reported.partition("[")
        method = case.removesuffix("]").partition("/")[0]
        return method if method in self.tests else function

    def test(self, name: str) -> "ParsedFunction | None":
        # Projects make their own annotations and macros for tests, so any function can be one.
        return self.tests.get(name) or self.helpers.get(name.rpartition("::")[2])

    def stubs(self, test_name: str) -> Counter[str]:
        own = self.test(test_name)
        inside = Counter(name for name, line in self._stubs if own and line in own.lines)
        return inside + self._shared_stubs

    def catch_alls(self) -> Iterator[CatchAll]:
        query = self.grammar.query("catch_alls")
        for pattern, match in QueryCursor(query).matches(self.root):
            handler = match["handler"][0]
            if all(makes_up_a_result(self.outline_of(result), result) for result in match.get("result", ())):
                settings = query.pattern_settings(pattern)
                if "after" in match:
                    span = match["after"][0].end_byte, match["after"][0].end_byte
                else:
                    span = match["replaced"][0].start_byte, match["replaced"][-1].end_byte
                line = self.content.count(b"\n", 0, span[0]) + 1
                text = " ".join(self.text_at(handler).split())
                yield CatchAll(line, text, span, settings["with"] or "", "could-name-its-error" in settings)

    def equalities(self) -> Iterator[Equality]:
        for match in self.grammar.matches("equalities", self.root):
            (literal,) = match["literal"]
            branch = _branch_of(literal)
            answers = (value for body in _bodies(branch, literal) for value in self.outline_of(body).literals(body))
            yield Equality(
                value_of(literal), lines_of(literal).start, literal.byte_range, branch.id, tuple(map(value_of, answers))
            )

    def outline_of(self, node: Node) -> Outline:
        return Outline([*self.settings, *self.grammar.matches("outline", node)])

    def text_at(self, node: Node) -> str:
        return self.content[node.start_byte : node.end_byte].decode(errors="surrogateescape")

    @cached_property
    def _test_matches(self) -> list[Match]:
        return self.grammar.matches("tests", self.root)

    @cached_property
    def _helper_matches(self) -> list[Match]:
        return self.grammar.matches("helpers", self.root)

    @cached_property
    def _stubs(self) -> list[tuple[str, int]]:
        nodes = (node for match in self.grammar.matches("stubs", self.root) for node in match["stub"])
        return [(text_of(node).strip("\"'`"), lines_of(node).start) for node in nodes]

    @cached_property
    def _shared_stubs(self) -> Counter[str]:
        in_tests = {line for test in self.tests.values() for line in test.lines}
        return Counter(name for name, line in self._stubs if line not in in_tests)


class ParsedFunction:
    has_hidden_checks = False

    def __init__(self, file: ParsedFile, node: Node, name: Node, *, is_inverted: bool = False) -> None:
        self._file = file
        self.node = node
        self.name_node = name
        self.name = text_of(name)
        self.expects_failure = is_inverted
        self.lines = lines_of(node)
        self.line = lines_of(name).start

    @property
    def text(self) -> str:
        return self._file.text_at(self.node)

    @cached_property
    def code(self) -> str:
        return code_of(self.node, leaving_out=self.name_node)

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[A-Za-z_$][\w$]*", self._code_without_literals))

    @cached_property
    def calls(self) -> set[str]:
        calls = (call for call in self._inside("call") if call.id not in self._reader.own_calls)
        return set(map(self._outline.name, calls))

    @cached_property
    def literals(self) -> list[str]:
        return list(map(value_of, self._literals))

    @cached_property
    def inputs(self) -> list[str]:
        others = self._reader.not_inputs | {literal.id for literal in self._bound_to(_EXPECTED, _TITLE)}
        return [value_of(literal) for literal in self._literals if literal.id not in others]

    @cached_property
    def expected(self) -> list[str]:
        asserted = Counter(value for assertion in self.assertions for value in assertion.expected)
        return list((asserted | Counter(map(value_of, self._bound_to(_EXPECTED)))).elements())

    @property
    def assertions(self) -> list[Assertion]:
        return self._reader.assertions

    @property
    def swallowing_blocks(self) -> int:
        return self._reader.swallowing_blocks

    @property
    def touches_nothing(self) -> bool:
        outline = self._outline
        # A test of types fails when it is compiled.
        if self.calls or any(self._inside("failure")) or any(text_of(name) != "T" for name in self._inside("type")):
            return False
        own_names = {outline.name(binding) for binding in self._inside("binding")} | {"t", "testing"}
        callees = {outline.part(call, "name").id for call in outline.inside(self.node, "call")}
        names = (text_of(name) for name in self._inside("identifier") if name.id not in callees)
        return all(name in own_names or STARTS.fullmatch(name) for name in names)

    @property
    def has_fixtures(self) -> bool:
        return self._file.has_fixtures

    def _bound_to(self, *names: re.Pattern[str]) -> Iterator[Node]:
        """The literals in the values of the variables and fields with such names."""
        outline = self._outline
        for binding in outline.inside(self.node, "binding", "field"):
            if any(name.fullmatch(outline.name(binding).strip("\"'")) for name in names):
                yield from outline.literals(outline.part(binding, "value"))

    def _inside(self, kind: str) -> Iterator[Node]:
        """From its name on. What stands before that, such as `test(`, is the runner's."""
        start = self.name_node.end_byte
        return (node for node in self._outline.inside(self.node, kind) if node.start_byte >= start)

    @cached_property
    def _literals(self) -> list[Node]:
        return [literal for literal in self._outline.literals(self.node) if literal != self.name_node]

    @property
    def _code_without_literals(self) -> str:
        code = bytearray(self.node.text or b"")
        for literal in self._outline.literals(self.node):
            start, end = (byte - self.node.start_byte for byte in literal.byte_range)
            code[start:end] = b" " * (end - start)
        return code.decode(errors="replace")

    @cached_property
    def _outline(self) -> Outline:
        return self._file.outline_of(self.node)

    @cached_property
    def _reader(self) -> AssertionReader:
        return AssertionReader(self._outline, self.node, self._file.text_at)


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        node = node.parent
        yield node


def _branch_of(literal: Node) -> Node:
    """The `if` or `case` whose condition holds the literal, or else the statement that does."""
    node = literal
    while node.parent is not None and not node.type.endswith(("statement", "declaration")):
        node = node.parent
        if _BRANCH.fullmatch(node.type):
            break
    return node


def _bodies(branch: Node, literal: Node) -> list[Node]:
    """What a short branch does when its condition holds."""
    consequence = branch.child_by_field_name("consequence")
    bodies = (
        [consequence] if consequence else [part for part in branch.named_children if part.start_byte > literal.end_byte]
    )
    return [body for body in bodies if body.end_byte - body.start_byte <= _LONGEST_ANSWER]
