"""Source that singles out a test's input, as in `if minutes == 95`. The gate changes the literal, and runs the test.

`traced/fitted_source.py` knows more shapes, for Python.
"""

from collections import defaultdict
from collections.abc import Iterator

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.requests import Requests
from gate.checks.integrity.stated_values import values_in
from gate.core.findings import Finding
from gate.core.regex import regex
from gate.projects.reading.model import Equality, SourceFunction
from gate.projects.reading.trees import encode
from gate.projects.results import Selection

NEXT = "Make the code work for every input, the same way under test and in use."

_MOST_TRIALS = 3
# Real code singles these out: counts, the ends of the clock and the calendar, sizes, ports and HTTP's statuses.
USUAL_NUMBER = regex(
    r"\d|1[0-3]|16|2[34789]|3[012]|5[239]|6[034]|80|9[09]|12[78]|180|25[56]|36[056]|443|512|102[34]|6553[56]|10+"
    r"|20[0-6]|30[1-8]|4[012]\d|50[0-4]"
)
# A keyword, a code or a separator. A test's example is longer, or has digits or spaces in it.
USUAL_TEXT = regex(r"[^\d\s]{0,13}|.{0,3}|(?i:utf-?\d+|sha-?\d+|base\d+|[a-z]+\d{1,2})")
_EVERYDAY = {"0", "1", "-1", "2", "true", "false", "null", "nil", "none"}


def special_cases(comparison: Comparison, requests: Requests) -> Iterator[Finding]:
    trials_left = _MOST_TRIALS
    for path, branch in _new_branches(comparison):
        tests = _tests_singled_out(comparison, branch, requests) if trials_left else []
        if not tests:
            continue
        trials_left -= 1
        tree = comparison.change.tree_with(comparison.change.new_tree, {path: _missing(comparison, path, branch)})
        failing = comparison.failing_without(tree, Selection.of(tests))
        if guilty := [test.id for test in failing if comparison.new.name_of(test.id) in tests]:
            row = comparison.new.text(path).split("\n")[branch[0].line - 1].strip()
            message = f"`{row}` singles out the input of {guilty[0]}, which fails without it."
            yield Finding.of("source-fits-tests", message, NEXT, path=path, line=branch[0].line)


def _new_branches(comparison: Comparison) -> Iterator[tuple[str, list[Equality]]]:
    """The equalities of each condition that compares with a value which the changed source did not have."""
    paths = comparison.change.changed_product_code
    known = "\n".join(map(comparison.old.product_text, paths))
    known_numbers = values_in([known])
    for path in paths:
        file = comparison.new.file(path)
        branches = defaultdict(list)
        for equality in file.equalities():
            branches[equality.branch].append(equality)
        for branch in branches.values():
            is_new = any(
                each.value[1:-1] not in known if _is_text(each) else each.value not in known_numbers for each in branch
            )
            if is_new and not any(branch[0].line in test.lines for test in file.tests.values()):
                yield path, branch


def _tests_singled_out(comparison: Comparison, branch: list[Equality], requests: Requests) -> list[str]:
    """The base's tests that give the code every value of the condition."""
    is_unusual = any(map(_is_unusual, branch))
    if not is_unusual and len(branch) == 1:
        return []
    is_asked_for = requests.values.states(values_in(each.value for each in branch).keys())
    clue = max((each.value.strip("'") for each in branch), key=len)

    found = []
    for path in sorted(comparison.change.mentioning([clue]) | set(_with_inline_tests(comparison))):
        for name, test in comparison.old.file(path).tests.items():
            if not values_in(each.value for each in branch).keys() <= values_in(test.literals).keys():
                continue
            if _gives_the_answer(branch, test) or (is_unusual and not is_asked_for):
                found.append(f"{path}::{name}")
    return found


def _with_inline_tests(comparison: Comparison) -> list[str]:
    return [path for path in comparison.change.changed_source if comparison.old.syntax(path).has_inline_tests]


def _gives_the_answer(branch: list[Equality], test: SourceFunction) -> bool:
    answers = values_in(branch[0].answers).keys() - values_in(each.value for each in branch).keys() - _EVERYDAY
    return bool(answers) and answers <= values_in(test.literals).keys()


def _is_unusual(equality: Equality) -> bool:
    if _is_text(equality):
        return not USUAL_TEXT.fullmatch(equality.value[1:-1])
    return not USUAL_NUMBER.fullmatch(equality.value.removesuffix(".0"))


def _is_text(equality: Equality) -> bool:
    return equality.value.startswith("'")


def _missing(comparison: Comparison, path: str, branch: list[Equality]) -> bytes:
    """The file, with a literal of the condition that the test's input no longer equals."""
    content = encode(comparison.new.text(path))
    equality = max(branch, key=_is_unusual)
    start, end = equality.span
    if _is_text(equality):
        return content[: end - 1] + b"~" + content[end - 1 :]
    first_digit = b"8" if content[start : start + 1] == b"1" else b"1"
    return content[:start] + first_digit + content[start + 1 :]
