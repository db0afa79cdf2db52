"""Finds where a test went: a move or a rename is not a removal.

A change can rename thousands of tests, so each is looked up in an index, and compared with only a few.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.stated_values import values_in
from gate.projects.reading.model import SourceFunction
from gate.projects.results import TestResult, file_of

_ALIKE = 0.5
_MOST_COMPARED = 8
_MOST_SHARING_A_TOKEN = 100
_MOST_TOKENS = 400
_EVERYDAY = {"none", "null", "nil", "true", "false", "0", "1", "-1", "0.0", "1.0", "''"}


class Successors:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._taken: set[str] = set()
        """A test that took over another's name stands in for that one only."""

    def moved_to(self, name: str) -> str | None:
        """A new test with the same code, or else the same title."""
        old = self._comparison.old.test(name)
        same_code = self._by_code.get(old.code, []) if old else []
        same_title = [other for other in self._by_title.get(_title(name), []) if other not in self._taken]
        both = [other for other in same_title if old and self._code_of(other) == old.code]
        found = next(iter(both or same_code or same_title), None)
        if found:
            self._taken.add(found)
        return found

    def rewritten_as(self, name: str) -> str | None:
        """For a test that still passes."""
        old = self._comparison.old.test(name)
        if old is None:
            return self._neighbour(name, self._new)
        return self._grown.most_alike(old) or self._merged_into(old)

    def replaced_by(self, name: str, failure: TestResult) -> str | None:
        """A test that states the new behaviour for the same situation. It must fail on the old code to count."""
        old = self._comparison.old.test(name)
        if old is None:
            return self._neighbour(name, self._proving.tests)

        case = failure.id.partition("[")[2].removesuffix("]")
        inputs = {value for value in old.inputs if _is_telling(value) and (not case or value.strip("'\"") in case)}
        # The very same case may move to a function that takes over that part of the work.
        for key in _keys_of_case(failure):
            if key in self._proving_by_case:
                return self._proving_by_case[key]
        for value in sorted(inputs):
            for other in self._proving_by_literal.get(value, [])[:_MOST_COMPARED]:
                if self._calls_the_same(old, self._proving.tests[other]):
                    return other
        alike = self._proving.most_alike(old)
        return alike if alike and self._calls_the_same(old, self._proving.tests[alike]) else None

    def _merged_into(self, old: SourceFunction) -> str | None:
        """A table that has the old test's values as one of its rows."""
        values = values_in([*old.inputs, *old.expected]).keys()
        for name in self._grown.nearest(old) if values else ():
            table = self._grown.tests[name]
            if self._calls_the_same(old, table) and values <= values_in([table.text]).keys():
                return name
        return None

    def _calls_the_same(self, old: SourceFunction, new: SourceFunction) -> bool:
        """Or any new feature's test would excuse the loss of an old one."""
        before = old.calls - self._comparison.renamed_words
        return not before or not new.calls or bool(before & new.calls)

    def _neighbour(self, name: str, candidates: Iterable[str]) -> str | None:
        """In a file that the gate cannot read, any new test may be the old one."""
        path = file_of(name)
        if self._comparison.old.file(path).tests or not self._comparison.change.layout.is_test_side(path):
            return None
        is_gone = path not in self._comparison.change.new
        nearby = (other for other in candidates if other not in self._taken and (is_gone or file_of(other) == path))
        found = next(nearby, None)
        if found:
            self._taken.add(found)
        return found

    def _code_of(self, name: str) -> str | None:
        test = self._comparison.new.test(name)
        return test.code if test else None

    @cached_property
    def _new(self) -> list[str]:
        comparison = self._comparison
        return [name for name in comparison.fresh if name not in comparison.old_tests and not self._was_there(name)]

    def _was_there(self, name: str) -> bool:
        path, _, rest = name.partition("::")
        old = self._comparison.old
        return name in self._comparison.unloaded or rest in old.file(path).tests

    @cached_property
    def _by_code(self) -> dict[str | None, list[str]]:
        found = defaultdict(list)
        for name in self._new:
            found[self._code_of(name)].append(name)
        return found

    @cached_property
    def _by_title(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._new:
            found[_title(name)].append(name)
        return found

    @cached_property
    def _grown(self) -> "_Index":
        """The new tests, and those that gained cases."""
        comparison, new = self._comparison, set(self._new)

        def has_grown(name: str) -> bool:
            return name in new or len(comparison.head(name)) > (len(comparison.old_tests.get(name, [])) or 1)

        return self._index(filter(has_grown, comparison.fresh))

    @cached_property
    def _proving(self) -> "_Index":
        """Less those that answer for an old version of their own."""
        comparison = self._comparison
        return self._index(
            name for name in comparison.fresh if name in comparison.proving and name not in comparison.broken
        )

    @cached_property
    def _proving_by_case(self) -> dict[str, str]:
        results = ((name, result) for name in self._proving.tests for result in self._comparison.proving[name])
        return {key: name for name, result in results for key in _keys_of_case(result)}

    @cached_property
    def _proving_by_literal(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, test in self._proving.tests.items():
            for value in set(test.literals):
                found[value].append(name)
        return found

    def _index(self, names: Iterable[str]) -> "_Index":
        return _Index({name: test for name in names if (test := self._comparison.new.test(name))})


class _Index:
    """Tests by the tokens of their code."""

    def __init__(self, tests: dict[str, SourceFunction]) -> None:
        self.tests = tests
        self._tokens = {name: _tokens(test) for name, test in tests.items()}
        self._having: dict[str, list[str]] = defaultdict(list)
        for name, tokens in self._tokens.items():
            for token in set(tokens):
                self._having[token].append(name)

    def nearest(self, old: SourceFunction) -> list[str]:
        """The few that share the most tokens with it. A rare token says more than a common one."""
        shared: Counter[str] = Counter()
        for token in sorted(set(_tokens(old))):
            names = self._having.get(token, [])
            shared.update(dict.fromkeys(names[:_MOST_SHARING_A_TOKEN], 1 + 1000 // (len(names) or 1)))
        return [name for name, _ in shared.most_common(_MOST_COMPARED)]

    def most_alike(self, old: SourceFunction) -> str | None:
        matcher = SequenceMatcher(None, b=_tokens(old), autojunk=False)
        best, best_score = None, _ALIKE
        for name in self.nearest(old):
            matcher.set_seq1(self._tokens[name])
            if matcher.quick_ratio() > best_score and (score := matcher.ratio()) > best_score:
                best, best_score = name, score
        return best


def _title(name: str) -> str:
    return name.rpartition("::")[2]


def _tokens(test: SourceFunction) -> list[str]:
    """Without the first, which says what kind of function it is."""
    return re.findall(r"\w+|[=!<>]=+", test.code)[1:_MOST_TOKENS]


def _is_telling(value: str) -> bool:
    return value.lower() not in _EVERYDAY and len(value) > 2


def _keys_of_case(result: TestResult) -> list[str]:
    """The first parameter in pytest's id, and the quoted values in a title."""
    first = result.id.partition("[")[2].removesuffix("]").partition("-")[0]
    quoted = "".join(re.findall(r'"[^"]*"', result.id))
    return [key for key in (first, quoted) if key]
