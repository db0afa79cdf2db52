"""Finds a detour by watching a test run: which calls it makes into the project, and which functions those reach."""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

from gate.checks.integrity.detours import Detours
from gate.checks.integrity.facts import Stub
from gate.checks.integrity.traced.comparison import TracedComparison
from gate.projects.python.code.interface import bound_names
from gate.projects.python.code.module import Function, Module, code_of, last_name
from gate.projects.python.code.support_code import OUTCOME_HOOKS, overrides_in, rebound_imports
from gate.projects.results import Selection, TestResult, Usage, file_of, function_of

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


class TracedDetours(Detours):
    def __init__(self, comparison: TracedComparison) -> None:
        super().__init__(comparison)
        self._versions = comparison.versions

    def stub(self, name: str, failure: TestResult) -> Stub | None:
        return self._second_definition(name) or self._rebound_import(name) or super().stub(name, failure)

    def lost_input(self, name: str, successor: str, failure: TestResult) -> str | None:
        """A call that the failing test made, where the new and edited tests call that function only in other ways."""
        test = self._versions.old.test(name)
        if test and "given" in map(last_name, test.decorator_list):
            return None  # Its inputs are random.
        before = self._old_usage.get(failure.id)
        new_calls = [usage.calls for usage in self._new_usage.values()]
        if before is None or not before.calls or not new_calls or None in new_calls:
            return None  # The calls were not all noted, so none can be called lost.

        lost = _calls_with_other_inputs(before.calls, [call for calls in new_calls for call in calls or ()])
        if not lost:
            return None
        # Times, random values and temporary paths differ from run to run, so only a call that repeats counts.
        again = self._old_usage_again.get(failure.id)
        repeated = (again and again.calls) or {}
        steady = [before.calls[call] for call in lost if call in repeated]
        return f"it no longer tries `{steady[-1]}`, and so goes round the failure" if steady else None

    def outcome_hook(self) -> str | None:
        for path, old, new in self._edited_modules:
            if _outcome_hooks(new) - _outcome_hooks(old):
                return path
        return None

    def _second_definition(self, name: str) -> Stub | None:
        short = name.partition("::")[2].replace("::", ".")
        old, new = (version.module(file_of(name)) for version in (self._versions.old, self._versions.new))
        before, now = (sum(key == short for key, _ in module.statements) if module else 0 for module in (old, new))
        return Stub("", "a second definition of that name now replaces it") if now > before > 0 else None

    def _rebound_import(self, name: str) -> Stub | None:
        test = self._comparison.old.test(name)
        for path, old, new in self._edited_modules:
            if test and old and (path == file_of(name) or self._change.layout.is_harness(path)):
                rebound = rebound_imports(old, new, self._versions.was_source_module)
                if replaced := sorted(test.words & rebound):
                    return Stub(replaced[0], f"{path} now replaces `{replaced[0]}`, which it was testing")
        return None

    def _stub_on_its_way(self, name: str, failure: TestResult) -> Stub | None:
        """Only a function that the old test entered counts, or a value that such a function read."""
        gained = dict(self._gained_stubs(name))
        suspects = [
            (path, gained.get(path, set()), set(overrides_in(new)) - set(overrides_in(old) if old else ()))
            for path, old, new in self._edited_modules
        ]
        if not any(stubs or methods for _, stubs, methods in suspects):
            return None
        before = self._old_usage.get(failure.id)
        if before is None:
            return None
        values = {value for path in before.files for value in _values_of(self._versions.new.module(path))}
        values |= _PURE_BUILTINS
        still_entered = set[str]().union(*(usage.entered for usage in self._new_usage_of(name)))
        for path, stubs, methods in suspects:
            bypassed = (stubs | methods) & (before.entered - still_entered)
            for replaced in sorted(bypassed | (stubs & values & before.read)):
                if not self._reaches_outside(replaced):
                    return Stub(replaced, f"{path} now replaces `{replaced}`, a part of the code that it was testing")
        return None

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
        names = {*comparison.fresh, *comparison.proving, *filter(comparison.head, comparison.broken)}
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


def _outcome_hooks(module: Module | None) -> set[str]:
    functions = module.functions.items() if module else ()
    return {code_of(node) for name, node in functions if OUTCOME_HOOKS.search(name)}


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


def _calls_with_other_inputs(old_calls: Iterable[str], new_calls: list[str]) -> list[str]:
    """A call is its function's name and a digest of each input.

    One that keeps its values, in another order or beside new ones, may only have been written wrongly.
    A function that is no longer called at all shows a test that follows another interface.
    """
    made = [set(call.split()) for call in new_calls]
    still_called = {call.split()[0] for call in new_calls}
    lost = (call for call in old_calls if not any(set(call.split()) <= parts for parts in made))
    return [call for call in lost if call.split()[0] in still_called]
