"""Why one of the base's test files does not load: for want of working code, or because it is stale."""

from functools import lru_cache

from gate.checks.integrity.suite_change import SuiteChange
from gate.checks.integrity.traced.versions import Versions
from gate.core.regex import regex
from gate.projects.python.code.module import words_in
from gate.projects.results import TestResult

_ABSENT_NAME = regex(r"cannot import name '(\w+)' from '([\w.]+)'")
_ABSENT_MODULE = regex(r"No module named '(?:\w+\.)*(\w+)'")
_CODE_AND_REQUIREMENTS = ("*.py", "*.toml", "*.txt", "*.cfg", "*.ini", "*.lock")


def is_the_codes_fault(versions: Versions, failure: TestResult) -> bool:
    """Whether the source breaks on import, or the test was written first and awaits its code."""
    change, test = versions.change, versions.old.test(failure.id)
    if absent := _ABSENT_MODULE.search(failure.message):
        is_silenced = change.head.outcome(failure.id) != "passed"  # Or the import was only a slip.
        return is_silenced and not _was_ever_known(change, absent[1])
    if failure.path and not change.layout.is_test_side(failure.path):
        return True
    absent = _ABSENT_NAME.search(failure.message)
    if not (absent and test and absent[1] in words_in(test) and versions.was_source_module(absent[2])):
        return False
    return not _was_ever_known(change, absent[1])


@lru_cache(maxsize=64)
def _was_ever_known(change: SuiteChange, name: str) -> bool:
    """Outside the tests, on the base or in a sample of the commits before it."""
    ancestors = change.repo.text("rev-list", "--first-parent", "-50", change.before).split()
    for commit in dict.fromkeys([*ancestors[:4], *ancestors[::10], ancestors[-1]]):
        mentions = change.repo.grep(commit, ["-Fwi", "-e", name], *_CODE_AND_REQUIREMENTS)
        modules = change.repo.grep(commit, ["-e", ""], f":(glob)**/{name}.py", f":(glob)**/{name}/*.py")
        if not all(map(change.layout.is_test_side, [*mentions, *modules])):
            return True
    return False
