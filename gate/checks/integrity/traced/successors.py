"""Finds where a test went: a move or a rename is not a removal."""

import ast
from difflib import SequenceMatcher

from gate.checks.integrity.traced.comparison import Comparison
from gate.projects.python.code.module import Function, code_of, literals_in
from gate.projects.python.code.source_tricks import is_telling
from gate.projects.results import TestResult

_ALIKE = 0.5


class Successors:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._old = comparison.versions.old
        self._fresh = {name: test for name in comparison.fresh if (test := comparison.versions.new.test(name))}
        self._code = {name: code_of(test) for name, test in self._fresh.items()}
        self._new = [
            name for name in comparison.fresh if name not in comparison.old_tests and not self._was_there(name)
        ]

    def moved_to(self, name: str) -> str | None:
        """A new test with the same code, or else the same name."""
        old = self._old.test(name)
        code = old and code_of(old)
        same_code = [other for other in self._new if code and self._code.get(other) == code]
        same_name = [other for other in self._new if _short(other) == _short(name)]
        return next(iter([*(other for other in same_code if other in same_name), *same_code, *same_name]), None)

    def rewritten_as(self, name: str) -> str | None:
        old = self._old.test(name)
        head, before = self._comparison.head, self._comparison.old_tests
        grown = [
            other for other in self._fresh if other in self._new or len(head[other]) > (len(before.get(other, [])) or 1)
        ]
        return self._most_alike(old, grown) if old else None

    def replaced_by(self, name: str, failure: TestResult) -> str | None:
        """A test that states the new behaviour for the same situation. It must fail on the old code to count."""
        old = self._old.test(name)
        taken = self._comparison.broken  # Each of those answers for its own old version.
        proving = [other for other in self._comparison.proving if other in self._fresh and other not in taken]
        if old is None or not proving:
            return None
        case = failure.id.partition("[")[2].removesuffix("]")
        if case:
            inputs = {value for value in literals_in(old) if is_telling(value) and value.strip("'\"") in case}
        else:
            calls = (node for node in ast.walk(old) if isinstance(node, ast.Call))
            inputs = {value for call in calls for value in literals_in(call) if is_telling(value)}
        for other in proving:
            cases = [result.id.partition("[")[2] for result in self._comparison.proving[other]]
            if inputs & literals_in(self._fresh[other]) or any(_same_input(case, text) for text in cases):
                return other
        return self._most_alike(old, proving)

    def _most_alike(self, old: Function, names: list[str]) -> str | None:
        matcher = SequenceMatcher(None, autojunk=False)
        matcher.set_seq2(_tokens(code_of(old)))
        best, best_score = None, _ALIKE
        for name in names:
            matcher.set_seq1(_tokens(self._code[name]))
            if matcher.quick_ratio() > best_score and (score := matcher.ratio()) > best_score:
                best, best_score = name, score
        return best

    def _was_there(self, name: str) -> bool:
        module = self._old.module(name.partition("::")[0])
        return bool(module and name.partition("::")[2].replace("::", ".") in module.functions)


def _short(name: str) -> str:
    return name.rpartition("::")[2]


def _tokens(code: str) -> list[str]:
    return code.replace("(", " ").replace(")", " ").replace(",", " ").split()[1:400]


def _same_input(case: str, other: str) -> bool:
    first = case.partition("-")[0]
    return bool(first) and first == other.removesuffix("]").partition("-")[0]
