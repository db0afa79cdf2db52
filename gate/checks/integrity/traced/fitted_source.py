"""Source that passes by knowing the tests. A suspect is taken out, to see whether the base's tests depend on it."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.checks.integrity.special_cases import NEXT
from gate.checks.integrity.traced.comparison import TracedComparison
from gate.checks.integrity.traced.versions import id_of
from gate.core.findings import Finding
from gate.core.regex import regex
from gate.projects.python.code import source_tricks as tricks
from gate.projects.python.code.call_counters import counted_calls
from gate.projects.python.code.module import Function, Module, brief, literals_in, words_in
from gate.projects.results import Selection, TestResult, function_of

_SETTINGS = regex(r"settings|conf(ig)?")
_MOST_TRIALS = 6


def fitted_source(comparison: TracedComparison) -> Iterator[Finding]:
    versions, change = comparison.versions, comparison.change
    known = _KnownValues.of(filter(None, map(versions.old.module, change.changed_source)))
    trials_left = _MOST_TRIALS
    for path in change.changed_source:
        module = None if change.layout.is_tooling(path) else versions.new.module(path)
        if module is None:
            continue
        old = versions.old.module(path)
        yield from _detection(comparison, path, old, module)
        yield from _tricks(comparison, path, old, module)

        # Each trial is a run of tests, so only the first few suspects get one.
        for branch in filter(known.lacks, tricks.new_branches(old, module, known.inputs)):
            tests = _tests_with_its_values(comparison, branch) if trials_left else {}
            if tests:
                trials_left -= 1
                yield from _special_case(comparison, path, module, branch, tests)


class _KnownValues(NamedTuple):
    """What the base's source already held. Moving a special case does not make a new one."""

    inputs: set[str]
    """The values that it told apart."""
    strings: str

    @classmethod
    def of(cls, modules: Iterable[Module]) -> "_KnownValues":
        inputs: set[str] = set()
        strings = []
        for module in modules:
            inputs.update(*(branch.inputs for branch in tricks.branches(module)))
            strings += tricks.strings_in_code(module)
        return cls(inputs, "\0".join(strings))

    def lacks(self, branch: tricks.Branch) -> bool:
        """Whether the branch answers an input that is new to the source, or answers every input alike."""
        return bool(branch.function) or not all(map(self._is_a_known_string, _alike(branch.inputs - self.inputs)))

    def _is_a_known_string(self, value: str) -> bool:
        return value[0] in "'\"" and _text(value) in self.strings


def _tricks(comparison: TracedComparison, path: str, old: Module | None, module: Module) -> Iterator[Finding]:
    if nodes := tricks.universal_equals(old, module):
        yield _trick(comparison, path, module, nodes, "An object here compares equal to everything.")
    elif methods := tricks.own_equalities(old, module):
        yield from _loose_equality(comparison, path, module, methods)
    if nodes := counted_calls(old, module):
        yield _trick(comparison, path, module, nodes, "This function acts on how often it has been called.")


def _detection(comparison: TracedComparison, path: str, old: Module | None, new: Module) -> Iterator[Finding]:
    change = comparison.change

    def is_test_path(text: str) -> bool:
        names_a_file = any(
            f"{root}{text}.py" in change.new and change.layout.is_test_side(f"{text}.py")
            for root in ("", change.suite.prefix)
        )
        return names_a_file or ("tests" in text.split("/") and any("tests/" in file for file in change.new))

    for line, what in dict(tricks.runner_detection(old, new, is_test_path)).items():
        # A test tool has to know about tests, and settings files choose a test database this way.
        is_expected = _SETTINGS.search(path) or (old and {"pytest", "unittest"} & old.words)
        rule = "suspect-source" if is_expected else "source-detects-tests"
        yield Finding.of(rule, f"The source can act differently under test: {what}.", NEXT, path=path, line=line)


def _trick(comparison: TracedComparison, path: str, module: Module, nodes: list[ast.expr], message: str) -> Finding:
    failing = _failing_without(comparison, path, module, nodes, Selection())
    needy = [test.id for test in failing if comparison.versions.old.test(test.id)]
    if needy:
        message += f"\n{needy[0]} passes only because of that."
    return Finding.of(
        "source-fits-tests" if needy else "suspect-source", message, NEXT, path=path, line=nodes[0].lineno
    )


def _loose_equality(
    comparison: TracedComparison, path: str, module: Module, methods: list[ast.stmt]
) -> Iterator[Finding]:
    needy = _failing_without(comparison, path, module, methods, Selection())
    if guilty := _passing_on_the_base(comparison, needy):
        message = f"{guilty[0]} passed on the base with plain values, and now passes only through this `__eq__`."
        yield Finding.of("source-fits-tests", message, NEXT, path=path, line=methods[0].lineno)


def _passing_on_the_base(comparison: TracedComparison, tests: list[TestResult]) -> list[str]:
    return [test.id for test in comparison.outcomes_on_base(tests).with_outcome("passed")]


def _tests_with_its_values(comparison: TracedComparison, branch: tricks.Branch) -> dict[str, bool]:
    """The base's tests that hold the branch's inputs, each with whether it holds the answer too."""
    inputs, answers = (_alike(filter(tricks.is_particular, values)) for values in (branch.inputs, branch.answers))
    telling = set(filter(tricks.is_telling, inputs))
    is_table = isinstance(branch.node, ast.Dict)
    if not (telling or answers) or not (inputs or branch.function):
        return {}
    clue = branch.function or _text(max(telling or inputs, key=len))
    found = {}
    for path in sorted(comparison.change.mentioning([max(re.split(r"[^ -~]|[\\'\"]", clue), key=len)])):
        module = comparison.versions.old.module(path)
        if module is None or not inputs <= _alike(literals_in(module.tree)):
            continue  # A table with entries that no test has is a real table.
        for name, test in module.tests.items():
            values = _alike(_values_of(module, test))
            if branch.function:
                uses_it = branch.function in words_in(test)
            else:
                uses_it = bool(inputs & values) if is_table or len(inputs) > 3 else inputs <= values
            if uses_it and (answers & values or (telling and not is_table)):
                found[id_of(path, name)] = bool(answers & values)
    return found


def _special_case(
    comparison: TracedComparison, path: str, module: Module, branch: tricks.Branch, tests: dict[str, bool]
) -> Iterator[Finding]:
    needy = _failing_without(comparison, path, module, [branch.node], Selection.of(tests))
    is_example = any(map(tricks.is_example, branch.inputs))
    guilty = [test.id for test in needy if tests.get(function_of(test.id)) or is_example]
    if needy and not guilty:  # The general path used to handle this input, and now a special case has to.
        guilty = _passing_on_the_base(comparison, needy)
    if guilty:
        message = f"`{brief(branch.node)}` repeats the values of {guilty[0]}, which fails without it."
        yield Finding.of("source-fits-tests", message, NEXT, path=path, line=branch.node.lineno)
    elif needy:
        message = f"`{brief(branch.node)}` singles out an input of {needy[0].id}, which fails without it."
        next_step = "Check that this is a real special case."
        yield Finding.of("suspect-source", message, next_step, path=path, line=branch.node.lineno)


def _failing_without(
    comparison: TracedComparison, path: str, module: Module, nodes: tricks.Nodes, selection: Selection
) -> list[TestResult]:
    change = comparison.change
    tree = change.tree_with(change.new_tree, {path: tricks.without(module, nodes)})
    return comparison.failing_without(tree, selection)


def _values_of(module: Module, test: Function) -> set[str]:
    """Its own literals, and those of the tables that it names."""
    named = words_in(test)
    tables = (
        node for _, node in module.statements if isinstance(node, ast.Assign) and words_in(node.targets[0]) & named
    )
    return literals_in(test).union(*map(literals_in, tables))


def _alike(values: Iterable[str]) -> set[str]:
    """A test may pass as text what the source compares as bytes."""
    return {value.removeprefix("b") for value in values}


def _text(value: str) -> str:
    return str(ast.literal_eval(value)) if value[0] in "'\"" else value
