"""The lines of source that a change adds or edits, and the Python statements that they belong to."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from gate.checks.integrity.python.syntax import Module, is_docstring
from gate.checks.integrity.sides import TOOLING, Sides
from gate.core.policy import CoveragePolicy, SuitePolicy
from gate.projects.results import SuiteResult
from gate.projects.trials import Lab
from gate.system.patterns import Patterns

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.M)
_NEVER_RUNS = re.compile(r"(typing\.|t\.)?TYPE_CHECKING|__name__ == '__main__'")
# These compile a function's bytecode themselves, and would trip over a mark in it.
_COMPILERS = {"numba", "njit", "jit", "triton", "cython", "taichi"}
_MOST_FILES = 500


class ChangedLines:
    def __init__(self, lab: Lab, policy: CoveragePolicy) -> None:
        self.sides = Sides(lab, SuitePolicy(), SuiteResult())
        excluded = Patterns(policy.exclude)
        source = (path for path in self.sides.changed_source if path in self.sides.new and self.sides.old)
        paths = [path for path in source if not TOOLING.search(path) and not excluded.match(path)]
        self.paths, self.beyond_limit = paths[:_MOST_FILES], paths[_MOST_FILES:]
        self.modules: dict[str, Module] = {}
        self.unmeasurable: list[str] = []

    def added(self, path: str) -> set[int]:
        sides = self.sides
        options = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--inter-hunk-context=0")
        patch = sides.repo.run(
            "--literal-pathspecs", "diff-tree", "-p", *options, sides.old_tree, sides.new_tree, "--", path
        )
        hunks = ((int(start), int(length or 1)) for start, length in _HUNK.findall(patch))
        return {line for start, length in hunks for line in range(start, start + length)}

    @cached_property
    def statements(self) -> dict[str, dict[int, int]]:
        """For each Python file: every line of a changed statement, with that statement's first line."""
        found = {}
        for path in (path for path in self.paths if path.endswith(".py")):
            try:
                module = Module(self.sides.read(self.sides.new, path) or b"")
            except SyntaxError:
                self.unmeasurable.append(path)
                continue
            if _COMPILERS & module.words:
                self.unmeasurable.append(path)
                continue
            added, text = self.added(path), module.content.splitlines()
            spans = [(first, span) for first, span in _spans(module.tree.body, text) if not added.isdisjoint(span)]
            if spans:
                self.modules[path] = module
                found[path] = {line: first for first, span in spans for line in span}
        return found


def _spans(body: list[ast.stmt], text: list[bytes]) -> Iterator[tuple[int, range]]:
    """Each statement that leaves a trace when it runs, with its lines less those of the blocks inside it."""
    for node in body:
        is_declaration = isinstance(node, ast.Global | ast.Nonlocal) or (
            isinstance(node, ast.AnnAssign) and not node.value
        )
        if is_declaration or is_docstring(node) or getattr(node, "module", "") == "__future__":
            continue
        if b"pragma: no cover" in text[node.lineno - 1] or (
            isinstance(node, ast.If) and _NEVER_RUNS.fullmatch(ast.unparse(node.test))
        ):
            continue
        parts = [*getattr(node, "handlers", []), *getattr(node, "cases", [])]
        blocks = [
            *(getattr(node, name, []) for name in ("body", "orelse", "finalbody")),
            *(part.body for part in parts),
        ]
        inner = min((block[0].lineno for block in blocks if block), default=(node.end_lineno or node.lineno) + 1)
        if not isinstance(node, ast.Try):
            yield node.lineno, range(node.lineno, max(inner, node.lineno + 1))
        for block in blocks:
            yield from _spans(block, text)
