"""Which changed lines no test really checks: a fault put there goes unnoticed."""

import time
from collections import defaultdict
from itertools import zip_longest

from gate.checks.coverage.changed_lines import ChangedLines
from gate.checks.mutation.mutants import Mutant, mutants_of
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import MutationPolicy, SuitePolicy
from gate.core.words import count
from gate.projects.results import Selection, function_of
from gate.projects.trials import Lab, Trial

Job = tuple[SuitePolicy, str, Mutant, set[str]]
_HANG_SECONDS = 3


def mutate(lab: Lab, changed: ChangedLines, policy: MutationPolicy) -> CheckResult:
    deadline = time.monotonic() + policy.budget
    jobs = _jobs(lab, changed)
    if not jobs:
        return CheckResult.skipped("no changed Python line that a test runs can be mutated")
    limits = {suite: _control(lab, changed, suite, jobs) for suite in dict.fromkeys(job[0] for job in jobs)}
    survivors: dict[tuple[str, int], list[str]] = defaultdict(list)
    tried = 0
    for suite, path, mutant, tests in jobs:
        limit = min(limits[suite], deadline - time.monotonic())
        if limit <= 0:
            break
        trial = _run(lab, changed, suite, {path: mutant.source(changed.modules[path])}, tests, limit)
        if trial.status is None and limit < limits[suite]:
            break  # The budget ran out, which says nothing of this mutant.
        tried += 1
        if _passed(trial):
            survivors[path, mutant.line].append(mutant.describe())
    findings = [
        Finding.of(
            "mutant-survived",
            "\n".join(["No test checks this line: they all still pass after changing", *changes]),
            "Add an assertion that tells the difference.",
            path=path,
            line=line,
        )
        for (path, line), changes in sorted(survivors.items())
    ]
    if not tried:
        raise CannotVerify("The budget ran out before any mutant was tried.", "Raise `mutation.budget`.", "timeout")
    summary = f"{tried - sum(map(len, survivors.values())):,} of {count(tried, 'mutant')} caught"
    untried = f"; {len(jobs) - tried:,} more not tried within {policy.budget:g} s" if tried < len(jobs) else ""
    return CheckResult.of(findings, summary + untried)


def _jobs(lab: Lab, changed: ChangedLines) -> list[Job]:
    """Every line gets its first mutant before any gets its second, in case the budget runs out."""
    by_line: dict[tuple[str, int], list[Job]] = defaultdict(list)
    for suite in lab.bench.suites:
        result = lab.full_run(suite).result
        for path, statements in changed.statements.items() if result else ():
            assert result is not None
            in_file = {test for (file, _), tests in result.lines.items() if file == path for test in tests if test}
            for mutant in mutants_of(changed.modules[path], changed.added(path) & statements.keys()):
                ran_by = result.lines.get((path, statements[mutant.line]), set())
                # A line that runs on import belongs to no test in particular.
                tests = ran_by if "" not in ran_by else in_file or {test.id for test in result.with_outcome("passed")}
                if tests:
                    by_line[path, mutant.line].append((suite, path, mutant, set(map(function_of, tests))))
    return [job for turn in zip_longest(*by_line.values()) for job in turn if job]


def _control(lab: Lab, changed: ChangedLines, suite: SuitePolicy, jobs: list[Job]) -> float:
    """The time limit for a mutant. Tests that failed with no fault at all would seem to catch every one."""
    own = [job for job in jobs if job[0] == suite]
    unchanged = {path: changed.modules[path].content + b"\n" for _, path, _, _ in own}
    trial = _run(lab, changed, suite, unchanged, set().union(*(job[3] for job in own)), None)
    if not _passed(trial):
        cause = "The tests that cover the change do not pass by themselves in a scratch checkout."
        raise CannotVerify(f"{cause}\n{trial.excerpt}", f"See {trial.log} in the evidence.")
    return _HANG_SECONDS + 3 * trial.seconds


def _run(
    lab: Lab, changed: ChangedLines, suite: SuitePolicy, edits: dict[str, bytes], tests: set[str], limit: float | None
) -> Trial:
    tree = changed.sides.tree_with(changed.sides.new_tree, edits)
    try:
        return lab.run(suite, tree, Selection.of(sorted(tests)), "mutation", limit)
    finally:
        lab.discard(tree)


def _passed(trial: Trial) -> bool:
    return trial.status == 0 and trial.obstacle is None
