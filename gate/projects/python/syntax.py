"""Python source, through `ast`. coverage.py says what a statement is."""

import ast
import tokenize
import warnings
from collections.abc import Container, Iterator
from importlib.util import decode_source
from itertools import islice

from gate.projects.python.code.interface import bound_names
from gate.projects.python.code.module import Module, parsed
from gate.projects.python.code.mutants import mutants_of
from gate.projects.python.code.source import PythonFile
from gate.projects.reading.model import SourceFile
from gate.projects.syntax import NOT_A_FEATURE, Mutant, Syntax, Unmeasurable

# These compile a function's bytecode themselves, so no tracer sees it run.
COMPILERS = {"numba", "njit", "jit", "triton", "cython", "taichi"}
_NEVER_RUNS = (r"if (t\.)?TYPE_CHECKING:", r"""if __name__ == ['"]__main__['"]:""")


class PythonSyntax(Syntax):
    def definitions(self, path: str, text: str) -> set[str]:
        try:
            statements = parsed(text.encode(errors="surrogateescape")).statements
        except SyntaxError:
            return set()
        definitions = (node for _, node in statements if not isinstance(node, ast.Import | ast.ImportFrom))
        return {name for node in definitions for name in islice(bound_names(node), 1)} - NOT_A_FEATURE

    def read(self, path: str, text: str) -> SourceFile:
        return PythonFile(parsed(text.encode(errors="surrogateescape")))

    def statements(self, content: bytes) -> dict[int, int]:
        from coverage.config import DEFAULT_EXCLUDE
        from coverage.exceptions import CoverageException
        from coverage.misc import join_regex
        from coverage.parser import PythonParser

        try:
            if COMPILERS & Module(content).words:
                raise Unmeasurable
            # An empty text would make the parser look for a file.
            parser = PythonParser(decode_source(content) or "\n", exclude=join_regex([*DEFAULT_EXCLUDE, *_NEVER_RUNS]))
            with warnings.catch_warnings(action="ignore"):
                parser.parse_source()
        except (SyntaxError, UnicodeError, tokenize.TokenError, CoverageException) as error:
            raise Unmeasurable from error

        first_lines = {line: line for line in parser.statements} | parser.multiline_map
        return {line: first for line, first in first_lines.items() if first in parser.statements}

    def mutants(self, content: bytes, lines: Container[int]) -> Iterator[Mutant]:
        return mutants_of(Module(content), lines)
