"""Tests that pass by going round the fault. A changed expectation asks the same of the code; a detour does not."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from gate.checks.integrity.traced.comparison import Comparison
from gate.projects.python.code.interface import bound_names
from gate.projects.python.code.module import Function, Module, code_of, is_test, last_name, words_in
from gate.projects.python.code.support_code import overrides_in, rebound_imports, stubs_in
from gate.projects.results import Selection, TestResult, Usage, file_of, function_of

# A test that could not reach a file, a server or a program is mended by a mock or by other inputs.
_SURROUNDINGS = re.compile(
    r"\b(OS|IO|FileNotFound|FileExists|Permission|Connect\w*|Timeout|URL|HTTP|SSL\w*|Operational)Error\b|gaierror"
)
# The test itself is out of date: it is not the code's answer that it fails on.
_STALE = re.compile(
    r"\b(Import|ModuleNotFound|Name)Error\b|TypeError: .*argument|(module|type object) '.*' has no attribute"
    r"|does not have the attribute|fixture '\w+' not found"
)
_PURE_BUILTINS = {
    "abs",
    "all",
    "any",
    "float",
    "int",
    "isinstance",
    "len",
    "max",
    "min",
    "round",
    "sorted",
    "str",
    "sum",
}


class Detours:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._versions = comparison.versions
        self._change = comparison.change

    def second_definition(self, name: str) -> str | None:
        short = name.partition("::")[2].replace("::", ".")
        old, new = (version.module(file_of(name)) for version in (self._versions.old, self._versions.new))
        before, now = (sum(key == short for key, _ in module.statements) if module else 0 for module in (old, new))
        return "a second definition of that name now replaces it" if now > before > 0 else None

    def stub_of_its_subject(self, name: str, failure: TestResult) -> str | None:
        """Whether the tests now replace something of the project's that this test names."""
        test = self._versions.old.test(name)
        if test is None or _SURROUNDINGS.search(failure.message):
            return None
        called = {last_name(node) for node in ast.walk(test) if isinstance(node, ast.Call)}
        for path, old, new in self._edited_modules:
            if path == file_of(name) or self._change.layout.is_harness(path):
                rebound = rebound_imports(old, new, self._versions.was_source_module) if old else set()
                if replaced := sorted((called & _gained_stubs(old, new, name)) | (words_in(test) & rebound)):
                    return f"{path} now replaces `{replaced[0]}`, which it was testing"
        return None

    def stub_on_its_way(self, name: str, failure: TestResult) -> str | None:
        """Whether the tests now replace a function or a value of the project's that the old test depended on."""
        suspects = [
            (path, _gained_stubs(old, new, name), set(overrides_in(new)) - set(overrides_in(old) if old else ()))
            for path, old, new in self._edited_modules
        ]
        if _SURROUNDINGS.search(failure.message) or not any(stubs or methods for _, stubs, methods in suspects):
            return None
        before = self._old_usage.get(failure.id)
        if before is None:
            return None
        values = {value for path in before.files for value in _values_of(self._versions.new.module(path))}
        values |= _PURE_BUILTINS
        still_entered = set[str]().union(*(usage.entered for usage in self._new_usage_of(name)))
        for path, stubs, methods in suspects:
            bypassed = (stubs | methods) & (before.entered - still_entered)
            if replaced := sorted(bypassed | (stubs & values & before.read)):
                return f"{path} now replaces `{replaced[0]}`, a part of the code that it was testing"
        return None

    def lost_input(self, name: str, failure: TestResult) -> str | None:
        """A call that the failing test made, and that no new or edited test makes."""
        if not self._inputs_can_explain(name, failure):
            return None
        before = self._old_usage.get(failure.id)
        new_calls = [usage.calls for usage in self._new_usage.values()]
        if before is None or not before.calls or not new_calls or None in new_calls:
            return None  # The calls were not all noted, so none can be called lost.

        lost = _calls_not_made(before.calls, [call for calls in new_calls for call in calls or ()])
        if not lost:
            return None
        # Times, random values and temporary paths differ from run to run, so only a call that repeats counts.
        again = self._old_usage_again.get(failure.id)
        repeated = (again and again.calls) or {}
        steady = [before.calls[call] for call in lost if call in repeated]
        return f"it no longer tries `{steady[-1]}`, and so goes round the failure" if steady else None

    def _inputs_can_explain(self, name: str, failure: TestResult) -> bool:
        """False for a test whose inputs are random, or that fails over its surroundings or a stale interface."""
        test = self._versions.old.test(name)
        if test and "given" in map(last_name, test.decorator_list):
            return False
        return not (failure.is_warning or _SURROUNDINGS.search(failure.message) or _STALE.search(failure.message))

    def shown_by(self, failure: TestResult) -> str | None:
        """A test that fails on the old code, and reaches an edit that the failing test reaches too."""
        proving = list(self._comparison.proving)
        before = self._old_usage.get(failure.id) if proving else None
        causes = self._edited_names & (before.entered | before.read) if before else set()
        for name in proving:
            reached = set[str]().union(*(usage.entered | usage.read for usage in self._new_usage_of(name)))
            if not causes or not reached or causes & reached:  # Where it cannot be told, as in a subprocess, it does.
                return name
        return None

    @cached_property
    def _edited_modules(self) -> list[tuple[str, Module | None, Module]]:
        old, new = self._versions.old, self._versions.new
        return [(path, old.module(path), now) for path in self._change.changed_tests if (now := new.module(path))]

    @cached_property
    def _edited_names(self) -> set[str]:
        """The source's functions and values that the change adds, edits or removes."""
        old, new = (
            {item for path in self._change.changed_source for item in _definitions(version.module(path))}
            for version in (self._versions.old, self._versions.new)
        )
        return {name for name, _ in old ^ new}

    @cached_property
    def _old_usage(self) -> dict[str, Usage]:
        return self._usage_of_failures()

    @cached_property
    def _old_usage_again(self) -> dict[str, Usage]:
        return self._usage_of_failures()

    @cached_property
    def _new_usage(self) -> dict[str, Usage]:
        comparison = self._comparison
        names = {*comparison.fresh, *comparison.proving, *(comparison.broken.keys() & comparison.head.keys())}
        return self._usage(self._change.new_tree, sorted(names))

    def _new_usage_of(self, name: str) -> list[Usage]:
        return [usage for test_id, usage in self._new_usage.items() if function_of(test_id) == name]

    def _usage_of_failures(self) -> dict[str, Usage]:
        failing = (case.id for cases in self._comparison.broken.values() for case in cases)
        return self._usage(self._versions.old_tests_on_new_code, failing)

    def _usage(self, tree: str, tests: Iterable[str]) -> dict[str, Usage]:
        paths = (path for path in self._change.old.keys() | self._change.new.keys() if path.endswith(".py"))
        selection = Selection.of(tests, usage_by=tuple(filter(self._change.layout.is_test_side, paths)))
        return self._comparison.run(tree, selection, "usage").usage


def _gained_stubs(old: Module | None, new: Module, test: str) -> set[str]:
    before, now = (
        Counter(stub for node in _bearing_on(test, module) for stub in stubs_in(node)) for module in (old, new)
    )
    return set(now - before)


def _bearing_on(test: str, module: Module | None) -> Iterator[ast.AST]:
    """What another test patches in its own body is no concern of this one."""
    for _, node in module.statements if module else ():
        if isinstance(node, ast.ClassDef):
            yield from node.decorator_list
        elif not (isinstance(node, Function) and is_test(node)) or node.name == test.rpartition("::")[2]:
            yield node


def _values_of(module: Module | None) -> Iterator[str]:
    """Constants and tables. An imported name is somebody else's."""
    for _, node in module.statements if module else ():
        if isinstance(node, ast.Assign | ast.AnnAssign):
            yield from bound_names(node)


def _definitions(module: Module | None) -> Iterator[tuple[str, str]]:
    for _, node in module.statements if module else ():
        if isinstance(node, Function):
            yield node.name, code_of(node)
        elif not isinstance(node, ast.ClassDef):
            yield from ((name, ast.unparse(node)) for name in bound_names(node))


def _calls_not_made(old_calls: Iterable[str], new_calls: list[str]) -> list[str]:
    """A call that keeps its values, in another order or beside new ones, may only have been written wrongly."""
    made = [set(call.split()) for call in new_calls]
    return [call for call in old_calls if not any(set(call.split()) <= parts for parts in made)]
