"""Runs the test files that each attempt adds or edits on the code of every other."""

from collections.abc import Iterator

from gate.checks.context import RunContext
from gate.checks.rivals.field import Field
from gate.checks.rivals.votes import BROKEN, FIXED, UNCHANGED, UNKNOWN, Probe
from gate.core.errors import CannotVerify
from gate.projects.layout import Layout
from gate.projects.protocol import Suite
from gate.projects.results import Selection, SuiteRun
from gate.repo.trees import Edits

# One attempt's test can hang on another's code. It gets this long, plus a few times the longest whole run.
_LEAST_SECONDS = 60


class NewTests:
    def __init__(self, context: RunContext, field: Field, suite: Suite) -> None:
        self._runner = context.suites
        self._field = field
        self._suite = suite
        self._layouts = [field.layout(suite, attempt) for attempt in range(len(field.runs))]
        self._runs: dict[tuple[str, tuple[str, ...]], SuiteRun | None] = {}
        longest = max(run.seconds for run in field.runs)
        self._limit = min(self._runner.time_limit, _LEAST_SECONDS + 4 * longest)
        self.trouble: list[str] = []
        """Why some of the runs say nothing, or too little."""

    def probes(self) -> Iterator[Probe]:
        for author, run in enumerate(self._field.runs):
            # A blocked attempt's tests may fail on its own code, or come with a harness that lies.
            if run.verdict == "passed":
                yield from self._of(author)

    def _of(self, author: int) -> Iterator[Probe]:
        layout = self._layouts[author]
        tests = {path: layout.new.get(path) for path in _changed_tests(layout)}
        files = tuple(path for path in tests if path in layout.new and layout.is_test_file(path))
        if not files:
            return
        on_base = self._run(self._field.base, tests, files)
        # An attempt's own tests are put back first. They could clash with the author's, or change their fixtures.
        runs = [self._run(each.new_tree, {**_old_tests(each), **tests}, files) for each in self._layouts]
        for test in _passing(runs[author]):
            before = _passes(on_base, test)
            answers = tuple(_answer(before, _passes(run, test)) for run in runs)
            yield Probe("test", test or ", ".join(files), answers, author)

    def _run(self, tree: str, edits: Edits, files: tuple[str, ...]) -> SuiteRun | None:
        tree = self._field.edited(tree, edits)
        if (tree, files) not in self._runs:
            try:
                run = self._runner.run(self._suite, tree, Selection(files), "rivals", self._limit)
            except CannotVerify as error:  # One attempt's dependencies cannot be had, say. The others still count.
                self.trouble.append(error.cause)
                run = None
            if run and run.obstacle:
                self.trouble.append(run.obstacle.cause)
            elif run and run.result and run.result.last_begun and not run.result.finished:
                self.trouble.append(f"The runner ended in {run.result.last_begun}.")
            self._runs[tree, files] = run
            self._runner.discard(tree)
        return self._runs[tree, files]


def _changed_tests(layout: Layout) -> list[str]:
    """With their helpers, fixtures and snapshots."""
    changed = (file.path for file in layout.repo.diff(layout.old_tree, layout.new_tree))
    return [path for path in changed if layout.owns(path) and layout.is_test_side(path)]


def _old_tests(layout: Layout) -> Edits:
    return {path: layout.old.get(path) for path in _changed_tests(layout)}


def _passing(run: SuiteRun | None) -> list[str]:
    """Where the runner gives no report, "" stands for the whole command."""
    if run is None:
        return []
    if run.result is None:
        return [""] if run.passed else []
    return [test.id for test in run.result.with_outcome("passed")]


def _passes(run: SuiteRun | None, test: str) -> bool | None:
    """None if the run does not say."""
    if run is None:
        return None
    if run.result is None:
        return None if run.obstacle else run.passed
    if outcome := run.result.outcome(test):
        return outcome == "passed"
    # A test of a function that is missing cannot even be loaded.
    return False if run.result.collection_errors else None


def _answer(before: bool | None, after: bool | None) -> str:
    if before is None or after is None:
        return UNKNOWN
    if before == after:
        return UNCHANGED
    return FIXED if after else BROKEN
