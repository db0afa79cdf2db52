"""Source that is written for the tests rather than for its users. These are suspects: execution decides most."""

import ast
import copy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gate.core.regex import regex
from gate.projects.python.code.constants import Constants
from gate.projects.python.code.module import Function, Module, dotted, is_docstring, last_name, literal

_RUNNER_VARIABLES = regex(r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)|VERIFY_GATE_\w+|_called_from_test")
_RUNNER_NAME = regex(r"_?(py\.?test|unittest)(\.\w+)?")
_TEST_NAME = regex(r"(?i)(^|[\W_])(py|unit)?tests?($|[\W_])")
_STACK_CALLS = {"stack", "_getframe", "currentframe", "extract_stack", "format_stack", "walk_stack", "getouterframes"}
_EVERYDAY = {"None", "True", "False", "0", "1", "-1", "0.0", "1.0", "''", "b''", "[]", "{}"}
_EXAMPLE_LENGTH = 14
_PLACEHOLDER = regex(r"(?i)1234|(^b?'|[^a-z])(foo(bar)?|baz|spam|hello|abc(d|de|def)?|xyz|lorem|alice|bob)[^a-z]")
_PLAIN_TYPES = {"str", "bytes", "int", "float", "list", "tuple", "dict", "set"}
Nodes = Sequence[ast.expr | ast.stmt | ast.pattern]


class Branch(NamedTuple):
    """Code that answers particular inputs."""

    node: ast.expr | ast.stmt | ast.pattern
    inputs: frozenset[str]
    answers: frozenset[str]
    function: str = ""
    """Set where a whole function answers every input alike."""


def runner_detection(old: Module | None, new: Module, is_test_path: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    """Lines that newly find out whether a test is running, or reach into the tests."""
    known = Counter(what for _, what in _detections(old, is_test_path)) if old else Counter()
    for line, what in _detections(new, is_test_path):
        known[what] -= 1
        if known[what] < 0:
            yield line, what


def _detections(module: Module, is_test_path: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    docstrings = {id(node.value) for node in ast.walk(module.tree) if isinstance(node, ast.Expr) and is_docstring(node)}
    for node in ast.walk(module.tree):
        if not isinstance(node, ast.expr | ast.stmt) or id(node) in docstrings:
            continue
        if variable := _runner_variable(node):
            yield node.lineno, f"it reads {variable}"
        if _patches_the_framework(node):
            yield node.lineno, "it patches the test framework"
        if _looks_for_the_runner(node):
            yield node.lineno, "it looks for the test runner in the process"
        if _builds_a_path(node) and any(map(is_test_path, _strings(node))):
            yield node.lineno, "it reads the tests' files"
        if _imports_tests(node, is_test_path):
            yield node.lineno, "it imports from the tests"
        if _searches_the_stack_for_a_test(node):
            yield node.lineno, "it looks for a test on the call stack"


def _runner_variable(node: ast.AST) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and _RUNNER_VARIABLES.fullmatch(node.value):
        return node.value
    return None


def _patches_the_framework(node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Store):
        return False
    return last_name(node.value) in ("TestCase", "TestResult", "pytest", "unittest")


def _looks_for_the_runner(node: ast.AST) -> bool:
    if not isinstance(node, ast.Compare | ast.Call | ast.GeneratorExp):
        return False
    names = {dotted(part) for part in ast.walk(node)}
    reads_the_process = not names.isdisjoint({"sys.modules", "sys.argv", "sys.orig_argv"})
    return reads_the_process and any(map(_RUNNER_NAME.fullmatch, _strings(node)))


def _builds_a_path(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in ("open", "read_text", "read_bytes", "Path", "join")
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)


def _imports_tests(node: ast.AST, is_test_path: Callable[[str], bool]) -> bool:
    if not isinstance(node, ast.ImportFrom) or node.level:
        return False
    return is_test_path((node.module or "").replace(".", "/"))


def _searches_the_stack_for_a_test(node: ast.AST) -> bool:
    if not isinstance(node, Function):
        return False
    called = {last_name(part) for part in ast.walk(node) if isinstance(part, ast.Call)}
    if called.isdisjoint(_STACK_CALLS):
        return False
    conditions = [part for part in ast.walk(node) if isinstance(part, ast.Compare | ast.Call)]
    words = [text for condition in conditions for text in _strings(condition) if " " not in text]
    return any(map(_TEST_NAME.search, words))


def universal_equals(old: Module | None, new: Module) -> list[ast.expr]:
    """New expressions that make an object equal to anything."""
    known = len(list(_universal_equals(old))) if old else 0
    found = list(_universal_equals(new))
    return found if len(found) > known else []


def _universal_equals(module: Module) -> Iterator[ast.expr]:
    for node in ast.walk(module.tree):
        if isinstance(node, Function) and node.name in ("__eq__", "__contains__"):
            results = [part.value for part in ast.walk(node) if isinstance(part, ast.Return) and part.value]
            endings = list(map(_last_resort, results))
            if endings and all(literal(value) in ("True", "1") for value in endings):
                yield from endings
        elif isinstance(node, ast.Lambda) and literal(node.body) == "True" and len(node.args.args) == 2:
            if "__eq__" in module.words:
                yield node.body
        elif (
            isinstance(node, ast.Return) and node.value and last_name(node.value) == "ANY" and b"mock" in module.content
        ):
            yield node.value


def _last_resort(node: ast.expr) -> ast.expr:
    return node.values[-1] if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) else node


def own_equalities(old: Module | None, new: Module) -> list[ast.stmt]:
    """New `__eq__` methods by which a text, a number or a collection can equal one that it differs from."""
    known = {name for name, _ in old.statements} if old else set()
    return [
        member
        for node in ast.walk(new.tree)
        if isinstance(node, ast.ClassDef) and _PLAIN_TYPES & set(map(dotted, node.bases))
        for member in node.body
        if isinstance(member, Function) and member.name == "__eq__" and f"{node.name}.__eq__" not in known
    ]


def new_branches(old: Module | None, new: Module, known_inputs: set[str]) -> Iterator[Branch]:
    """`known_inputs` are values that the base's source already told apart, so that moving a special case is not one."""
    for branch in branches(new):
        if branch.inputs - known_inputs - _EVERYDAY:
            yield branch
    for name, function in new.functions.items():
        before = old.functions.get(name) if old else None
        answer = _constant_result(function)
        takes_input = any(arg.arg not in ("self", "cls") for arg in function.args.args)
        if answer and answer not in _EVERYDAY and takes_input and not (before and _constant_result(before)):
            first = next(node for node in function.body if not is_docstring(node))
            yield Branch(first, frozenset(), frozenset([answer]), function.name)


def branches(module: Module) -> Iterator[Branch]:
    constants = Constants(module)
    for node in ast.walk(module.tree):
        if isinstance(node, ast.If | ast.IfExp):
            results = [node.body] if isinstance(node, ast.IfExp) else [getattr(s, "value", None) for s in node.body]
            answers = frozenset(filter(None, map(constants.text, results)))
            is_either = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.Or)
            for condition in getattr(node.test, "values", []) if is_either else [node.test]:
                yield Branch(condition, frozenset(_compared(condition, constants)), answers)
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.BoolOp) and isinstance(node.value.op, ast.Or):
            yield from (Branch(part, frozenset(_compared(part, constants)), frozenset()) for part in node.value.values)
        elif isinstance(node, ast.match_case):
            inputs = (literal(part.value) for part in ast.walk(node.pattern) if isinstance(part, ast.MatchValue))
            values = (constants.text(getattr(statement, "value", None)) for statement in node.body)
            yield Branch(node.pattern, frozenset(filter(None, inputs)), frozenset(filter(None, values)))
        elif isinstance(node, ast.Dict) and constants.text(node):
            inputs = (value for key in node.keys for value in constants.single_values(key))
            yield Branch(node, frozenset(inputs), frozenset(filter(None, map(constants.text, node.values))))


def is_particular(value: str) -> bool:
    return value not in _EVERYDAY


def is_telling(value: str) -> bool:
    """Whether source and test are unlikely to share this value by chance."""
    return len(value.strip("'\"")) >= (4 if value[0] in "'\"[{b" else 3) and value not in _EVERYDAY


def is_example(value: str) -> bool:
    """Whether this looks made up for a test, where a real special case would name a keyword or a limit."""
    return len(value) > _EXAMPLE_LENGTH or bool(_PLACEHOLDER.search(value))


def without(module: Module, nodes: Nodes) -> bytes:
    """The module with these conditions made false, these tables emptied and these statements dropped."""
    replacements: dict[int, object] = {id(node): _neutral(node) for node in nodes}
    return ast.unparse(ast.fix_missing_locations(copy.deepcopy(module.tree, replacements))).encode()


def _neutral(node: ast.AST) -> ast.AST:
    if isinstance(node, ast.pattern):
        return ast.MatchValue(ast.Constant("no such input"))
    if isinstance(node, ast.stmt):
        return ast.Pass()
    if isinstance(node, ast.Dict):
        return ast.Dict([], [])
    return ast.Constant(False)


def _constant_result(function: Function) -> str | None:
    first = next((node for node in function.body if not is_docstring(node)), None)
    return literal(first.value) if isinstance(first, ast.Return) else None


def _compared(condition: ast.expr, constants: Constants) -> Iterator[str]:
    for node in ast.walk(condition):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.In):
            for side in (node.left, *node.comparators):
                yield from constants.single_values(side)
        elif isinstance(node, ast.Call) and last_name(node) in ("startswith", "endswith"):
            yield from (value for argument in node.args for value in constants.single_values(argument))


def strings_in_code(module: Module) -> list[str]:
    """Without docstrings, whose examples are often the tests' own."""
    docstrings = {text for node in ast.walk(module.tree) if isinstance(node, ast.Expr) for text in _docstring(node)}
    return [text for text in _strings(module.tree) if text not in docstrings]


def _docstring(node: ast.Expr) -> list[str]:
    return _strings(node) if is_docstring(node) else []


def _strings(tree: ast.AST) -> list[str]:
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
