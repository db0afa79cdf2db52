"""The trees on which the examination will run tests, as far as that can be told before the suite has run."""

from gate.checks.integrity.suite_change import SuiteChange
from gate.checks.integrity.traced.examination import changes_only_prose
from gate.checks.integrity.traced.scope import old_tests_in_question
from gate.checks.integrity.traced.versions import Versions
from gate.core.errors import CannotVerify
from gate.projects.history import read_history
from gate.projects.protocol import Suite
from gate.projects.results import SuiteResult, TestResult
from gate.projects.suite_runner import SuiteRunner

# A standby collects every test. In a larger suite, a fresh start with only the chosen files is quicker.
_MOST_TESTS = 3000
_MOST_FILES = 300


def trees_to_come(runner: SuiteRunner, suite: Suite) -> list[str]:
    """A wrong guess costs only time."""
    try:
        return _foresee(runner, suite)
    except (CannotVerify, RecursionError):  # The examination will meet the same trouble, and report it.
        return []


def _foresee(runner: SuiteRunner, suite: Suite) -> list[str]:
    history = read_history(runner.repo, suite)
    if len(history.tests) > _MOST_TESTS:
        return []
    last_time = SuiteResult({name: TestResult(name, "passed") for name in history.tests})
    change = SuiteChange(runner, suite, last_time)
    looks_large = not history.tests and sum(map(change.layout.is_test_side, change.new)) > _MOST_FILES
    if looks_large or changes_only_prose(change):
        return []

    trees = [change.new_tree]  # For the planted failure.
    if not change.old:
        return trees
    versions = Versions(change)
    if change.has_source_edits and (change.changed_tests or history.has_skipped_tests):
        trees.append(versions.new_tests_on_old_code)
    if history.tests and (old_tests := old_tests_in_question(versions)) and old_tests.files is not None:
        trees.append(versions.old_tests_on_new_code)
    return trees
