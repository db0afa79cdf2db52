"""Asks a suite's ecosystem which tests the subject can affect."""

import time
import traceback
from functools import partial

from gate.projects.affected.guesses import closest_test_files
from gate.projects.affected.maps import SuiteMap, ask_for_fresh_map, environment_of, old_contents, read_map
from gate.projects.affected.presence import doubt_about_presence
from gate.projects.affected.question import Affected, Question
from gate.projects.discovery import suite_layout
from gate.projects.history import read_history
from gate.projects.protocol import Suite
from gate.projects.results import file_of
from gate.projects.suite_runner import SuiteRunner


def likeliest_tests(runner: SuiteRunner, suite: Suite, seconds: float = 1.0) -> Affected:
    """For the order of a whole run. It starts none of the project's tools, and gives up after about that long."""
    known = read_map(runner.repo, suite)
    question = _question(runner, suite, known)._replace(deadline=time.monotonic() + seconds)
    found = Affected(doubt="the order is a guess from the files' names")
    if question.reach is not None:
        found = _ask(runner, suite, question)
    doubt = found.doubt or _other_environment(runner, suite, known)
    if doubt is None:
        return found
    files = set(map(file_of, found.tests))
    guessed = [file for file in closest_test_files(question.layout, question.changed) if file not in files]
    return Affected([*found.tests, *guessed], doubt)


def affected_tests(runner: SuiteRunner, suite: Suite) -> Affected:
    """For a run of only those. Raises `CannotVerify` if the suite cannot be run."""
    known = read_map(runner.repo, suite)
    ask_for_fresh_map(runner.repo, suite)
    if doubt := _other_environment(runner, suite, known):
        return Affected(doubt=doubt)
    question = _question(runner, suite, known)
    found = _ask(runner, suite, question)
    return found._replace(doubt=found.doubt or doubt_about_presence(question))


def _ask(runner: SuiteRunner, suite: Suite, question: Question) -> Affected:
    """Choosing only saves time. If it fails on some odd source or map, that must not cost the verdict."""
    try:
        return suite.ecosystem.affected_tests(question)
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError) as error:
        runner.commands.note("".join(traceback.format_exception(error)))
        return Affected(doubt=f"the gate failed to follow the change ({type(error).__name__}; --verbose shows where)")


def _other_environment(runner: SuiteRunner, suite: Suite, known: SuiteMap | None) -> str | None:
    if known and known.environment != environment_of(runner.commands, suite):
        return "installed packages, variables or ignored files have changed since the last whole run"
    return None


def _question(runner: SuiteRunner, suite: Suite, known: SuiteMap | None) -> Question:
    repo, change = runner.repo, runner.change
    history = read_history(repo, suite)
    return Question(
        layout=suite_layout(repo, change, suite, set(map(file_of, history.tests))),
        runner=runner.choose_runner(suite, change.tree),
        changed=known.changes_in(repo, change.tree) if known else old_contents(repo, change.before, change.tree),
        failed=list(dict.fromkeys([*history.failed, *(known.unsettled if known else ())])),
        seconds=history.tests,
        reach=known.reach if known else None,
        other_suites=[other for other in runner.suites if other != suite],
        has_setup=bool(runner.policy.setup),
        output_of=partial(runner.output_of, suite),
    )
