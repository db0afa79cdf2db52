"""Behaviour that a change only takes away, as when a deprecated branch goes. Its tests may go with it."""

import ast
from collections import Counter
from collections.abc import Iterator

from gate.checks.integrity.traced.versions import Versions
from gate.core.regex import regex
from gate.projects.python.code.module import Function, Module, brief, is_docstring, words_in
from gate.projects.results import SuiteResult, TestResult, Watch

NO_LONGER_REFUSED = regex(r"DID NOT (RAISE|WARN)|\w+ not (raised|triggered)")
Place = tuple[str, int]


class Removals:
    def __init__(self, versions: Versions) -> None:
        self._deleted: set[Place] = set()
        self._rewritten: set[Place] = set()
        self._unset: list[set[str]] = []
        """Assignments and table entries outside any function, which run on import and so under no test."""
        for path in versions.change.changed_source:
            old, new = versions.old.module(path), versions.new.module(path)
            if old and new:
                self._compare(path, old, new)

    def watch(self) -> Watch | None:
        """What to follow while the tests run on the base."""
        lines: dict[str, dict[int, int]] = {}
        for path, line in self._deleted | self._rewritten:
            lines.setdefault(path, {})[line] = line
        return Watch(lines, per_test=True) if self._deleted else None

    def withdrew(self, test: Function | None, failures: list[TestResult], on_base: SuiteResult) -> bool:
        """Whether the test fails only because something was deleted, deprecated, or is deprecated no longer."""
        return (
            all(self._took_the_code_of(case.id, on_base) for case in failures)
            or all(case.is_warning or _was_deprecated(case, on_base) for case in failures)
            or bool(test and any(words <= words_in(test) for words in self._unset))
        )

    def _took_the_code_of(self, test_id: str, on_base: SuiteResult) -> bool:
        """Whether the test ran statements that are now gone, and none that were rewritten."""
        ran = {place for place, tests in on_base.lines.items() if test_id in tests}
        return bool(ran & self._deleted) and not ran & self._rewritten

    def _compare(self, path: str, old: Module, new: Module) -> None:
        was_set, is_set = (
            {brief(node.targets[0]): node.targets[0] for _, node in module.statements if isinstance(node, ast.Assign)}
            for module in (old, new)
        )
        self._unset += [words_in(target) for name, target in was_set.items() if name not in is_set and "." in name]
        self._unset += [{key} for key in _table_keys(old) if key not in new.words]
        for name, function in old.functions.items():
            before = list(_statements(function.body))
            now = Counter(map(brief, _statements(new.functions[name].body))) if name in new.functions else Counter()
            known = Counter(map(brief, before))
            gone = {(path, node.lineno) for node in before if (known - now)[brief(node)]}
            lost_a_step = any(_refines_a_value(node) and (path, node.lineno) in gone for node in function.body)
            if now - known or lost_a_step:
                self._rewritten |= gone or {(path, node.lineno) for node in before[:1]}
            elif now:  # A whole function that goes is told by its name.
                self._deleted |= gone


def _refines_a_value(node: ast.stmt) -> bool:
    """As in `word = word.strip()`. Without it every caller gets another answer, which is no feature's removal."""
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id in words_in(node.value)
    return isinstance(node, ast.AugAssign)


def _was_deprecated(failure: TestResult, on_base: SuiteResult) -> bool:
    is_awaited = "DeprecationWarning" in failure.message and NO_LONGER_REFUSED.search(failure.message)
    return bool(is_awaited) and on_base.outcome(failure.id) == "passed"


def _table_keys(module: Module) -> Iterator[str]:
    """Those that can name a feature."""
    for _, node in module.statements:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Dict):
            keys = (key.value for key in node.value.keys if isinstance(key, ast.Constant))
            yield from (key for key in keys if isinstance(key, str) and key.isidentifier() and len(key) > 3)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    nodes = (node for statement in body for node in ast.walk(statement) if isinstance(node, ast.stmt))
    return (node for node in nodes if not is_docstring(node) and not isinstance(node, ast.Pass))
