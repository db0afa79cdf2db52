"""Keeps each suite's pass for as long as its inputs stay the same, with what the later checks found out about it.

The checks' own cache holds for one whole tree and task. This one serves where that misses.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from gate import __version__
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.core.policy import Policy
from gate.core.run import check_to_json
from gate.projects.command_runner import CommandRunner
from gate.projects.inputs.files import TreeInputs
from gate.projects.inputs.surroundings import Surroundings, surroundings_of
from gate.projects.protocol import Runner, Suite
from gate.projects.results import SuiteResult, SuiteRun, TestResult, Watch
from gate.repo.changes import tree_of
from gate.results.archive.cache import Cache, Entry


class KeptPass(NamedTuple):
    run_id: str
    run: SuiteRun
    """It has each test's outcome and the watched lines, but no recorded calls, which may hold secrets."""
    result: CheckResult
    callers: list[str]
    """The tests that made those calls."""
    allows_side_runs: bool
    """Otherwise it serves only while no check has anything to ask of the suite."""


class Passes:
    def __init__(
        self, commands: CommandRunner, policy: Policy, cache: Cache, watch_of: Callable[[Suite], Watch]
    ) -> None:
        """`watch_of` says what this run's checks need to know from a run of the suite."""
        self._commands = commands
        self._policy = policy
        self._cache = cache
        self._watch_of = watch_of
        self._subject = commands.change.tree
        self._trees: dict[str, TreeInputs] = {}
        self._surroundings: dict[Suite, Surroundings] = {}
        self._kept: dict[Suite, KeptPass | None] = {}
        self._recorded: set[Suite] = set()

    def look_up(self, suites: Sequence[Suite]) -> None:
        """Call it before any of them runs, since the setup or a suite may alter what is installed."""
        for suite in suites:
            if suite not in self._kept:
                project = self._commands.project(suite)
                self._surroundings[suite] = surroundings_of(project, suite, self._inputs(self._subject))
                self._kept[suite] = self._read(suite)

    def kept(self, suite: Suite) -> KeptPass | None:
        return self._kept.get(suite)

    def drop(self, suite: Suite) -> None:
        """The suite is about to run, and an old pass must not outlive a new failure."""
        self._kept[suite] = None
        self._cache.forget(self._key(suite))

    def is_same(self, suite: Suite, tree: str, other: str) -> bool:
        """Whether the suite cannot tell the two trees apart. Where nothing is reused, that is never assumed."""
        return self._cache.is_trusted and self._inputs(tree).digest(suite) == self._inputs(other).digest(suite)

    def is_untouched(self, suite: Suite) -> bool:
        """Its pass is kept and the change edits none of its inputs, so no check has anything to ask of it."""
        return self.kept(suite) is not None and self.is_same(suite, self._subject, self._before)

    def record(self, run: SuiteRun, judged: CheckResult, *, took_detour: bool) -> None:
        """For a whole run of the subject that `tests` has judged.

        A detour is a build or another runner, which side runs need too, and learn of only from a whole run.
        """
        suite, result = run.suite, run.result or SuiteResult()
        judged = replace(judged, environment=tuple(map(self._commands.output.redactor().text, judged.environment)))
        if not run.passed or run.was_stopped or judged.status != "passed" or not self._is_clean(check_to_json(judged)):
            return
        watch = self._watch(suite)
        details = {
            "tests": [test._replace(frames=(), seconds=round(test.seconds, 3)) for test in result.tests.values()],
            "lines": [[*place, sorted(tests)] for place, tests in result.lines.items()],
            "callers": sorted({test for test, _ in result.calls}),
        }
        notes = {
            "surroundings": self._surroundings[suite],
            "command": self._commands.output.redactor().text(run.runner.display),
            "seconds": run.seconds,
            "has_report": run.result is not None,
            "watched": {path: sorted(set(lines.values())) for path, lines in watch.lines.items()},
            "per_test": watch.per_test,
            "functions": digest(watch.functions),
            "details": details if self._is_clean(details) and not took_detour else None,
        }
        self._cache.remember(self._key(suite), Entry(self._commands.output.evidence.run_id, [], judged, notes))
        self._recorded.add(suite)

    def recall(self, suite: Suite, *topic: object) -> CheckResult | None:
        """What a check found when it compared the same inputs before and after, beside the same pass."""
        kept = self.kept(suite)
        entry = kept and self._cache.get(self._topic_key(suite, kept.run_id, topic))
        return replace(entry.result, cached_from=entry.run_id) if entry else None

    def note(self, suite: Suite, result: CheckResult, *topic: object) -> None:
        """`topic` is the check, and all else that its result depends on."""
        run_id, kept = self._commands.output.evidence.run_id, self.kept(suite)
        has_passed = kept is not None or suite in self._recorded
        holds = result.status in ("passed", "skipped") and not result.is_provisional
        if has_passed and holds and self._is_clean(check_to_json(result)):
            key = self._topic_key(suite, kept.run_id if kept else run_id, topic)
            self._cache.remember(key, Entry(run_id, [], result))

    def _read(self, suite: Suite) -> KeptPass | None:
        entry = self._cache.get(self._key(suite))
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # A damaged entry is no pass.
            if not entry or not self._surroundings[suite].allow_pass_from(Surroundings(*entry.notes["surroundings"])):
                return None
            if self.is_same(suite, self._subject, self._before) or self._tells_enough(suite, entry.notes):
                return self._restored(suite, entry)
        return None

    def _tells_enough(self, suite: Suite, notes: dict[str, Any]) -> bool:
        """For the checks that compare the subject with the code before it."""
        if notes["details"] is None:
            return False
        watch = self._watch(suite)
        if watch.functions and digest(watch.functions) != notes["functions"]:
            return False
        if watch.lines and watch.per_test and not notes["per_test"]:
            return False
        return all(set(lines.values()) <= set(notes["watched"].get(path, ())) for path, lines in watch.lines.items())

    def _restored(self, suite: Suite, entry: Entry) -> KeptPass:
        notes = entry.notes
        details = notes["details"] or {"tests": [], "lines": [], "callers": []}
        tests = {fields[0]: TestResult(*fields)._replace(frames=()) for fields in details["tests"]}
        lines = {(path, line): set(ids) for path, line, ids in details["lines"]}
        result = SuiteResult(tests, collected=set(tests), started=True, finished=True, lines=lines)
        run = SuiteRun(
            suite=suite,
            runner=Runner(notes["command"]),
            folder=self._commands.repo.root,
            result=result if notes["has_report"] else None,
            status=0,
            started=self._commands.started,
            seconds=float(notes["seconds"]),
            log="",
            excerpt="",
            recent_output="",
            obstacle=None,
        )
        return KeptPass(entry.run_id, run, entry.result, list(details["callers"]), notes["details"] is not None)

    def _watch(self, suite: Suite) -> Watch:
        """Less what the suite cannot report: only a traced one notes lines, and only those of its inputs."""
        if not suite.ecosystem.is_traced:
            return Watch({}, False)
        watch, inputs = self._watch_of(suite), self._inputs(self._subject)
        return watch._replace(lines={path: each for path, each in watch.lines.items() if inputs.includes(suite, path)})

    def _is_clean(self, data: object) -> bool:
        text = "\n".join(dict.fromkeys(_strings_in(data)))
        return self._commands.output.redactor().text(text) == text

    @cached_property
    def _before(self) -> str:
        return tree_of(self._commands.repo, self._commands.change.before)

    def _inputs(self, tree: str) -> TreeInputs:
        if tree not in self._trees:
            self._trees[tree] = TreeInputs(self._commands.repo, tree, self._policy)
        return self._trees[tree]

    def _key(self, suite: Suite) -> str:
        files = self._inputs(self._subject).digest(suite)
        identity = type(suite.ecosystem).__name__, suite.settings, suite.marker
        return digest(__version__, "suite", identity, files, self._policy)

    def _topic_key(self, suite: Suite, run_id: str, topic: object) -> str:
        return digest(self._key(suite), run_id, self._inputs(self._before).digest(suite), topic)


def _strings_in(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings_in(item)
