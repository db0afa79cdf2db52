"""A change can be green alone and red once it is merged, if its target has moved meanwhile."""

from dataclasses import replace

from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.rules import BUILT_IN_RULES
from gate.core.words import count, some_of
from gate.projects.discovery import find_suites
from gate.projects.protocol import Suite
from gate.projects.results import Selection, SuiteRun, TestResult
from gate.repo.changes import commits_between, tree_of
from gate.repo.merging import merge

_CATCH_UP = "Merge the target branch or rebase on it"


def with_the_merge(context: RunContext, alone: CheckResult) -> CheckResult:
    """`alone` is the result on the subject. The target is known to have moved."""
    change = context.change
    assert change.base is not None
    if change.start == context.repo.empty_tree():
        return alone  # A branch with a history of its own, such as gh-pages, is never merged.
    newer = count(len(commits_between(context.repo, [change.start], [change.base])), "commit")
    moved = f"The target branch has moved: this change is {newer} behind."

    try:
        findings = _judge(context, alone, moved)
    except CannotVerify as error:
        message = f"{moved} Their merge could not be tested.\n{error.cause}"
        # Where a red merge would block, one that was not tested cannot pass.
        is_required = context.policy.severity("merge-fails", context.effective.profile) == "error"
        finding = Finding.of("not-verified" if is_required else "target-moved", message, f"{_CATCH_UP}.")
        return replace(alone, findings=(*alone.findings, finding), is_provisional=True)
    return replace(alone, findings=(*alone.findings, *findings))


def _judge(context: RunContext, alone: CheckResult, moved: str) -> list[Finding]:
    repo, change = context.repo, context.change
    assert change.base is not None
    if not context.policy.tests.try_merge:
        return [Finding.of("target-moved", moved)]
    merged = merge(repo, change.start, change.tree, change.base, context.temp)
    if merged.tree is None:
        message = f"{moved} They conflict, so their merge was not tested.\nIn {some_of(merged.conflicts)}"
        return [Finding.of("merge-conflict", message, f"{_CATCH_UP}.", path=merged.conflicts[0])]

    graded = [context.effective.grade(finding, BUILT_IN_RULES["tests"]) for finding in alone.findings]
    is_refused_anyway = any(finding.severity == "error" for finding in graded)
    if is_refused_anyway or merged.tree in (change.tree, tree_of(repo, change.base)):
        return [Finding.of("target-moved", moved)]

    findings = []
    for suite in find_suites(repo, merged.tree, context.policy.tests):
        failures = _failures_of_the_merge(context, suite, merged.tree)
        if failures:
            findings.append(_red_merge(moved, failures))
    return findings or [Finding.of("target-moved", f"{moved} Their merge breaks no test.")]


def _failures_of_the_merge(context: RunContext, suite: Suite, merged: str) -> list[TestResult]:
    """Those that neither side has alone. A green merge costs one run, and only a red one costs more."""
    runner, change = context.suites, context.change
    assert change.base is not None
    target = tree_of(context.repo, change.base)
    if any(runner.passes.is_same(suite, merged, side) for side in (change.tree, target)):
        return []  # To this suite, the merge is one of its sides.
    kept = runner.passes.kept(suite)
    if kept and not kept.allows_side_runs:
        runner.fresh_run(suite)
    limit = context.policy.tests.timeout
    run = runner.run(suite, merged, Selection(), "tests-merged", limit)
    failures = _failures(run)
    if failures and suite in runner.suites:
        failures = _without(failures, _failures(runner.full_run(suite)))
    if not failures:
        return []

    # The whole suite again, since a test can fail only after others. What passes now was flaky.
    again = _failures(runner.run(suite, merged, Selection(), "tests-merged", limit))
    failures = {name: failure for name, failure in failures.items() if name in again}

    if failures and suite in find_suites(context.repo, target, context.policy.tests):
        failures = _without(failures, _failures(runner.run(suite, target, Selection(), "tests-on-target", limit)))
    return list(failures.values())


def _failures(run: SuiteRun) -> dict[str, TestResult]:
    """By id. A run that fails and names no test counts as one failure."""
    if run.obstacle:
        raise run.obstacle
    if run.status is None:
        raise CannotVerify(f"The suite ran out of time. See {run.log} in the evidence.", "Raise `tests.timeout`.")
    failures = []
    if run.result:
        failures = [*run.result.collection_errors.values(), *run.result.with_outcome("failed")]
    if not failures and not run.passed:
        failures = [TestResult(f"`{run.runner.display}`", "failed", message=run.excerpt)]
    return {failure.id: failure for failure in failures}


def _without(failures: dict[str, TestResult], others: dict[str, TestResult]) -> dict[str, TestResult]:
    return {name: failure for name, failure in failures.items() if name not in others}


def _red_merge(moved: str, failures: list[TestResult]) -> Finding:
    names, first = sorted(failure.id for failure in failures), failures[0]
    message = f"{moved} Merged with it, this fails: {some_of(names, 3)}\n{first.message}"
    next_step = f"{_CATCH_UP}, and fix what then fails. See tests-merged.log in the evidence."
    return Finding.of("merge-fails", message, next_step, path=first.path, content="\n".join(names))
