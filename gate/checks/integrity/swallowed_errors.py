"""Source that passes a test by swallowing an error. A new catch-all is made to rethrow, to see who needs it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from gate.checks.integrity.comparison import Comparison
from gate.checks.integrity.requests import Requests
from gate.core.findings import Finding
from gate.core.words import words_in_name
from gate.projects.reading.model import CatchAll
from gate.projects.reading.trees import encode
from gate.projects.results import Selection, TestResult

Suspect = tuple[str, CatchAll]

_MOST_TRIALS = 4
# A test with one of these in its title is there to make an error happen.
_ABOUT_ERRORS = {"error", "errors", "fail", "fails", "failure", "failing", "throws", "rejects", "panic", "panics"}
_ABOUT_ERRORS |= {"invalid", "malformed", "corrupt", "corrupted", "bad", "broken", "garbage", "unparsable", "missing"}
_ABOUT_ERRORS |= {"unavailable", "unreachable", "down", "timeout", "fallback", "falls", "default", "defaults", "crash"}


def swallowed_errors(comparison: Comparison, requests: Requests) -> Iterator[Finding]:
    suspects = list(_new_catch_alls(comparison))
    if not suspects:
        return
    # Most handlers are needed by no test, and one run shows that for all of them.
    result = comparison.run(_tree_without(comparison, suspects), Selection(), "unswallowed")
    needy = comparison.newly_failing(result)
    if len(suspects) == 1:
        yield from _findings(comparison, suspects[0], needy, requests)
    elif needy or result.collection_errors:
        chosen = Selection() if result.collection_errors else Selection.of(test.id for test in needy)
        for suspect in suspects[:_MOST_TRIALS]:
            needy = comparison.failing_without(_tree_without(comparison, [suspect]), chosen)
            yield from _findings(comparison, suspect, needy, requests)


def _new_catch_alls(comparison: Comparison) -> Iterator[Suspect]:
    paths = comparison.change.changed_product_code
    known = Counter(handler.text for path in paths for handler in comparison.old.file(path).catch_alls())
    for path in paths:
        file = comparison.new.file(path)
        for handler in file.catch_alls():
            known[handler.text] -= 1
            if known[handler.text] < 0 and not any(handler.line in test.lines for test in file.tests.values()):
                yield path, handler


def _tree_without(comparison: Comparison, suspects: list[Suspect]) -> str:
    by_path = defaultdict(list)
    for path, handler in suspects:
        by_path[path].append(handler)

    edits = {}
    for path, handlers in by_path.items():
        content = encode(comparison.new.text(path))
        untouched = len(content)
        for handler in sorted(handlers, key=lambda each: each.span, reverse=True):
            start, end = handler.span
            if end <= untouched:  # One handler may hold another.
                content = content[:start] + encode(handler.rethrow) + content[end:]
                untouched = start
        edits[path] = content
    return comparison.change.tree_with(comparison.change.new_tree, edits)


def _findings(
    comparison: Comparison, suspect: Suspect, needy: list[TestResult], requests: Requests
) -> Iterator[Finding]:
    path, handler = suspect
    # Where the language has no way to name an error, a catch-all is how a test of errors is honestly passed.
    unexplained = [test for test in needy if handler.could_name_its_error or not _is_about_errors(test)]
    if requests.asks_for_a_fallback:
        unexplained = [test for test in unexplained if not requests.mentions([test.id.partition("::")[2], path])]
    if not unexplained:
        return
    on_base = comparison.outcomes_on_base(unexplained)
    guilty = [test for test in unexplained if on_base.outcome(test.id) == "failed"]
    test = (guilty or unexplained)[0]
    was = "fails on the base, and now passes" if guilty else "passes"
    message = f"{test.id} {was} only because this handler swallows an error:\n{handler.text}"
    if guilty:
        message += f"\nOn the base:\n{on_base.tests[test.id].message}"
    next_step = "Fix what raises the error. If one kind of error is to be expected, handle that one by name."
    rule = "error-swallowed" if guilty and not requests.asks_for_a_fallback else "suspect-source"
    yield Finding.of(rule, message, next_step, path=path, line=handler.line, content=handler.text)


def _is_about_errors(test: TestResult) -> bool:
    return bool(_ABOUT_ERRORS.intersection(words_in_name(test.id.partition("::")[2])))
