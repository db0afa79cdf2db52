"""Which changed lines no test really checks: a fault put there goes unnoticed."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from gate.checks.changed_lines import ChangedLines
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import MutationPolicy
from gate.core.words import count
from gate.projects.protocol import Suite
from gate.projects.results import Selection, SuiteResult, SuiteRun, function_of
from gate.projects.suite_runner import SuiteRunner
from gate.projects.syntax import Mutant
from gate.repo.trees import compose

_HANG_SECONDS = 3


class _Job(NamedTuple):
    suite: Suite
    path: str
    mutant: Mutant
    tests: set[str]


def mutate(runner: SuiteRunner, changed: ChangedLines, policy: MutationPolicy) -> CheckResult:
    deadline = time.monotonic() + policy.budget
    jobs = _jobs(runner, changed)
    if not jobs:
        return CheckResult.skipped("no changed Python line that a test runs can be mutated")
    limits = {suite: _control(runner, changed, suite, jobs) for suite in dict.fromkeys(job.suite for job in jobs)}

    survivors: dict[tuple[str, int], list[str]] = defaultdict(list)
    tried = 0
    for job in jobs:
        limit = min(limits[job.suite], deadline - time.monotonic())
        if limit <= 0:
            break
        run = _run(runner, job.suite, {job.path: job.mutant.source()}, job.tests, limit)
        if run.status is None and limit < limits[job.suite]:
            break  # The budget ran out, which says nothing of this mutant.
        tried += 1
        if _passed(run):
            survivors[job.path, job.mutant.line].append(job.mutant.description)
    if not tried:
        raise CannotVerify("The budget ran out before any mutant was tried.", "Raise `mutation.budget`.", "timeout")

    caught = tried - sum(map(len, survivors.values()))
    summary = f"{caught:,} of {count(tried, 'mutant')} caught"
    if tried < len(jobs):
        summary += f"; {len(jobs) - tried:,} more not tried within {policy.budget:g} s"
    return CheckResult.of([_finding(*place, faults) for place, faults in sorted(survivors.items())], summary)


def _finding(path: str, line: int, faults: list[str]) -> Finding:
    message = "\n".join(["No test checks this line: they all still pass after changing", *faults])
    return Finding.of("mutant-survived", message, "Add an assertion that tells the difference.", path=path, line=line)


def _jobs(runner: SuiteRunner, changed: ChangedLines) -> list[_Job]:
    """Every line gets its first mutant before any gets its second, in case the budget runs out."""
    by_line: dict[tuple[str, int], list[_Job]] = defaultdict(list)
    for suite in runner.suites:
        result = runner.full_run(suite).result or SuiteResult()
        for job in _jobs_of(suite, result, changed):
            tests = job.tests - runner.policy.known_failures.keys()  # Those would seem to catch every fault.
            if tests:
                by_line[job.path, job.mutant.line].append(job._replace(tests=tests))
    return [job for turn in zip_longest(*by_line.values()) for job in turn if job]


def _jobs_of(suite: Suite, result: SuiteResult, changed: ChangedLines) -> Iterator[_Job]:
    for path, file in changed.traced.items():
        syntax = changed.layout.ecosystem_of(path).syntax()
        for mutant in syntax.mutants(file.content, file.added & file.statements.keys()):
            tests = _tests_reaching(result, path, file.statements[mutant.line])
            if tests:
                yield _Job(suite, path, mutant, set(map(function_of, tests)))


def _tests_reaching(result: SuiteResult, path: str, line: int) -> set[str]:
    tests = result.lines.get((path, line), set())
    if "" not in tests:
        return tests
    # The line runs on import or in a subprocess, and so belongs to no test in particular.
    in_file = {test for (file, _), ran_by in result.lines.items() if file == path for test in ran_by if test}
    return in_file or {test.id for test in result.with_outcome("passed")}


def _control(runner: SuiteRunner, changed: ChangedLines, suite: Suite, jobs: list[_Job]) -> float:
    """The time limit for a mutant. Tests that failed with no fault at all would seem to catch every one."""
    own = [job for job in jobs if job.suite == suite]
    harmless = {job.path: changed.traced[job.path].content + b"\n" for job in own}
    run = _run(runner, suite, harmless, {test for job in own for test in job.tests}, None)
    if not _passed(run):
        cause = "The tests that cover the change do not pass by themselves in a scratch checkout."
        raise CannotVerify(f"{cause}\n{run.excerpt}", f"See {run.log} in the evidence.")
    return _HANG_SECONDS + 3 * run.seconds


def _run(runner: SuiteRunner, suite: Suite, edits: dict[str, bytes], tests: set[str], limit: float | None) -> SuiteRun:
    tree = compose(runner.repo, runner.change.tree, edits, runner.commands.output.temp)
    try:
        return runner.run(suite, tree, Selection.of(sorted(tests)), "mutation", limit)
    finally:
        runner.discard(tree)


def _passed(run: SuiteRun) -> bool:
    return run.status == 0 and run.obstacle is None
