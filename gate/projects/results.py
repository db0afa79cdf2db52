"""What a suite did, whichever runner ran it."""

import os
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.projects.protocol import Runner, Suite

Outcome = Literal["skipped", "xfailed", "passed", "failed"]
_WEIGHT: tuple[Outcome, ...] = ("skipped", "xfailed", "passed", "failed")
_NAMESAKES: tuple[Outcome, ...] = ("passed", "failed", "xfailed", "skipped")


class TestResult(NamedTuple):
    id: str
    outcome: Outcome
    path: str | None = None
    line: int | None = None
    message: str = ""
    seconds: float = 0.0
    frames: tuple[tuple[str, int], ...] = ()
    """The project's own lines on the way to a failure, the deepest last."""
    is_warning: bool = False
    """Whether the failure is a warning that was turned into an error."""
    is_flaky: bool = False
    """It passed only when its own runner tried it again."""
    expects_failure: bool = False
    """The runner counts it as passed although its code fails, or without running it."""


class Mapmaking(NamedTuple):
    """What the recorder needs in order to note what each test reaches."""

    cache: str
    """The folder for the modules that it compiles."""
    cacheable: list[str]
    """Those that may be kept there. A changed or an ignored one may hold a secret."""


class Watch(NamedTuple):
    """The statements whose execution is to be noted."""

    lines: dict[str, dict[int, int]]
    """By path: each line of such a statement, with the statement's first line."""
    per_test: bool
    functions: dict[str, dict[str, bool]] = {}
    """By path, the names of the functions whose calls are to be recorded, each with whether it is changed."""
    mapmaking: Mapmaking | None = None


class Usage(NamedTuple):
    """What one test asked of the project's source."""

    calls: dict[str, str] | None
    """The test's own calls, in order. A key is the function's name and a digest of each input. None if too many."""
    entered: frozenset[str]
    read: frozenset[str]
    """The globals and attributes that the entered functions name."""
    files: tuple[str, ...]


@dataclass(frozen=True)
class Selection:
    """Which tests to run. The id of a file or of a parametrised test stands for all that it contains."""

    files: tuple[str, ...] | None = None
    only: tuple[str, ...] | None = None
    without: tuple[str, ...] = ()
    plant: bool = False
    """Replace each chosen test's body with a failure."""
    watch: Watch | None = None
    usage_by: tuple[str, ...] = ()
    """The test-side files, if each test's usage of the other files is to be noted."""
    is_ordered: bool = False
    """Run them in the order of `only`, where the runner allows that."""
    related_to: tuple[str, ...] = ()
    """Changed files, for a runner that can itself find the tests which import them."""

    @classmethod
    def of(
        cls, ids: Iterable[str], *, plant: bool = False, watch: Watch | None = None, usage_by: tuple[str, ...] = ()
    ) -> "Selection":
        only = tuple(ids)
        return cls(tuple(sorted(set(map(file_of, only)))), only, plant=plant, watch=watch, usage_by=usage_by)


def file_of(test_id: str) -> str:
    """Ids have the form `path::Class::name[case]`, with the path from the top of the repository."""
    return test_id.partition("::")[0]


def function_of(test_id: str) -> str:
    file, separator, rest = test_id.partition("::")
    return file + separator + rest.partition("[")[0]


@dataclass
class SuiteResult:
    tests: dict[str, TestResult] = field(default_factory=dict)
    collection_errors: dict[str, TestResult] = field(default_factory=dict)
    collected: set[str] = field(default_factory=set)
    planned: int = 0
    """How many tests there are, where the runner counts them and does not name them."""
    started: bool = False
    finished: bool = False
    can_wind_down: bool = False
    """A runner is at work that, if asked, stops with all of its clean-up."""
    last_begun: str | None = None
    modules: dict[str, str] = field(default_factory=dict)
    """Each imported module's file."""
    planted: dict[str, list[str] | None] = field(default_factory=dict)
    """For each test given a failure: the assertions that let a wrong value pass, or None if its body never ran."""
    lines: dict[tuple[str, int], set[str]] = field(default_factory=dict)
    """The watched statements that ran, each with the tests that ran it. "" stands for none in particular."""
    usage: dict[str, Usage] = field(default_factory=dict)
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """The recorded calls, each after its test's id. The ecosystem's `Replayer` reads them."""

    def outcome(self, test_id: str) -> Outcome | None:
        return self.tests[test_id].outcome if test_id in self.tests else None

    def add(self, test: TestResult) -> None:
        """A test may report several times (phases, subtests), and one failure makes it a failure."""
        known = self.tests.get(test.id)
        if known is None or _WEIGHT.index(test.outcome) > _WEIGHT.index(known.outcome):
            self.tests[test.id] = test

    def add_distinct(self, tests: Iterable[TestResult]) -> None:
        """For tests that each report once, under ids that need not be unique. Namesakes get numbers.

        They are numbered by outcome, since their order can change from run to run. So when a failing one is skipped
        or removed, it is a failing one's id that is seen to go.
        """
        namesakes: dict[str, list[TestResult]] = {}
        for test in tests:
            namesakes.setdefault(test.id, []).append(test)
        taken = namesakes.keys() | self.tests.keys()
        for name, group in namesakes.items():
            first, *others = sorted(group, key=lambda test: _NAMESAKES.index(test.outcome))
            self.add(first)
            ids = (f"{name}[{number}]" for number in count(2))
            for test in others:
                self.add(test._replace(id=next(each for each in ids if each not in taken)))

    def with_outcome(self, outcome: Outcome) -> list[TestResult]:
        return [test for test in self.tests.values() if test.outcome == outcome]

    def never_ran(self) -> list[str]:
        return sorted(self.collected - self.tests.keys())

    def tally(self) -> str:
        counts = Counter(test.outcome for test in self.tests.values())
        return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in reversed(_WEIGHT) if counts[outcome])


def combined(results: Iterable[SuiteResult | None]) -> SuiteResult | None:
    """Of several runners that one command started. None if it started none."""
    reported = [result for result in results if result is not None]
    if not reported:
        return None
    whole, *others = reported
    for other in others:
        whole.add_distinct(other.tests.values())
        whole.collection_errors |= other.collection_errors
        whole.collected |= other.collected
        whole.modules |= other.modules
        whole.calls += other.calls
        whole.started |= other.started
        whole.can_wind_down |= other.can_wind_down
        whole.finished &= other.finished
    return whole


class SuiteRun(NamedTuple):
    """One run of a suite, on the subject or on another tree."""

    suite: Suite
    runner: Runner
    folder: Path
    """The top of the checkout that it ran in."""
    result: SuiteResult | None
    """None where the runner gives no report."""
    status: int | None
    """None after a timeout."""
    started: float
    seconds: float
    log: str
    excerpt: str
    recent_output: str
    obstacle: CannotVerify | None
    """Why the run proves nothing, whatever it reports."""
    was_stopped: bool = False
    """The gate ended it at a failure."""

    def fails_only(self, ids: Container[str]) -> bool:
        """Whether the run is complete, and these tests explain its failure."""
        result = self.result
        if result is None or self.obstacle or not result.finished or result.collection_errors:
            return False
        failed = result.with_outcome("failed")
        return bool(failed) and all(test.id in ids for test in failed)

    @property
    def passed(self) -> bool:
        if self.status != 0 or self.obstacle:
            return False
        return self.result is None or (self.result.finished and not self.result.with_outcome("failed"))

    @property
    def fails_outside_tests(self) -> bool:
        """The command failed before, between or after its tests, and names no test or file at fault."""
        result = self.result or SuiteResult()
        is_explained = (
            result.with_outcome("failed") or result.collection_errors or (result.last_begun and not result.finished)
        )
        return bool(self.status) and not is_explained


def load_failure(error: TestResult) -> Finding:
    """The finding for a test file that could not be loaded."""
    next_step = "Fix the error, then run the gate again."
    if "No module named" in error.message:
        next_step = "Install that module in the project's environment, commit its file, or correct the import."
    message = f"{error.id or 'The suite'} could not be loaded.\n{error.message}"
    return Finding.of("collection-error", message, next_step, path=error.path, line=error.line, content=error.id)


@lru_cache(maxsize=1024)
def project_path(file: str, folder: Path) -> str | None:
    """The path from the checkout's top, or None for a file that is not the project's."""
    path = os.path.normpath(os.path.join(folder, file))
    inside = path.startswith(f"{folder}/") and "/site-packages/" not in path
    return path.removeprefix(f"{folder}/") if inside else None
