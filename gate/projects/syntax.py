"""What the checks read from a source file, as plain values."""

import re
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from gate.core.regex import regex
from gate.projects.reading.model import SourceFile

_COMMENT_OR_LITERAL = regex(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|`(?:\\.|[^`\\])*+`?|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""", re.S
)
_DEFINITION = regex(
    r"\b(?:function\*?|class|fn|def|struct|enum|trait|interface|func)\s+(\w+)"
    r"|^(?:export |pub )?(?:const|let|var|static|type) (\w+)"
    r"|^[ \t]+(?:(?:static|async|get|public) )*(\w+)\([^()\n]*\)[^(){};\n]*\{$",
    re.M,
)
# Every program has these, so losing one removes no feature.
NOT_A_FEATURE = {"if", "for", "while", "switch", "catch", "function", "func", "constructor", "new", "main"}


class Mutant(NamedTuple):
    """A small fault in one line."""

    line: int
    description: str
    source: Callable[[], bytes]
    """The whole file with the fault in it."""


class Unmeasurable(Exception):
    """The gate cannot tell which statements of this file run."""


class Syntax:
    """An ecosystem overrides what its parser can answer. These defaults serve a language that has no parser."""

    skips_at_run_time = True
    """The product's code can make a test skip, with no edit to the test."""
    compiles_tests_together = False
    """One test that does not compile keeps the others from running."""
    has_inline_tests = False
    """A file of the product can hold its own tests."""
    helpers_can_patch = False
    """A test helper can replace the runner's assertions."""
    early_exit = regex(r"\bexit\(\s*0")
    """Code that can end the run with status 0."""
    patched_assertion: re.Pattern[str] | None = None
    """Code that can make an assertion accept anything."""

    def code_only(self, path: str, text: str) -> str:
        """The text with its comments and literals blanked."""
        return _COMMENT_OR_LITERAL.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)

    def words(self, path: str, text: str) -> set[str]:
        return set(re.findall(r"\w+", self.code_only(path, text)))

    def definitions(self, path: str, text: str) -> set[str]:
        """The names of its functions, types and top-level values."""
        return {"".join(groups) for groups in _DEFINITION.findall(self.code_only(path, text))} - NOT_A_FEATURE

    def read(self, path: str, text: str) -> SourceFile:
        """Its tests, helpers, mocks and error handlers. Raises SyntaxError if it can give none of them."""
        return SourceFile()

    # For languages that keep tests in the files that they test, or compile them together

    def inline_tests(self, text: str) -> list[str]:
        """The parts of a source file that exist only under test."""
        return []

    def with_tests_of(self, text: str, other: str) -> str:
        """One version's code with another version's inline tests."""
        return text

    def without_tests_using(self, path: str, text: str, names: set[str]) -> str:
        return text

    # For planting a failure, which shows whether the harness reports one

    def may_hold_tests(self, path: str) -> bool:
        """Whether a file that is neither named like a test nor reported one may still be a place for tests."""
        return bool(re.search(r"(?:^|/)tests?/[^/]*$", path))

    def with_failing_test(self, path: str, text: str, number: int) -> str | None:
        """The file with a failing test named `verify_gate_planted_NUMBER`, in any case. None if it takes none."""
        return None

    def may_ignore_new_test(self, text: str, *, is_reporting: bool) -> bool:
        """Whether a test added to the file can go unrun for an honest reason."""
        return False

    def replaces_runner(self, path: str, old: str, new: str) -> bool:
        """Whether this edit puts other code in charge of running the tests."""
        return False

    # For coverage and mutation, in an ecosystem that is traced

    def statements(self, content: bytes) -> dict[int, int]:
        """Each line of an executable statement, with that statement's first line."""
        raise Unmeasurable

    def mutants(self, content: bytes, lines: Container[int]) -> Iterator[Mutant]:
        return iter(())
