"""Starts the suites as a run would, for a short while, to find what is missing before the first push."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gate.checks.context import Chosen, RunContext
from gate.checks.tests.suites import check_suites
from gate.core.change import Change
from gate.core.findings import CheckResult
from gate.engine.recording import redacted
from gate.repo.policy.effective import EffectivePolicy
from gate.results.archive.evidence import Evidence, new_run_id
from gate.system.git import Repository
from gate.system.progress import Progress

TRIAL_SECONDS = 20


@contextmanager
def trial_context(repo: Repository, change: Change, effective: EffectivePolicy, temp: Path) -> Iterator[RunContext]:
    """Nothing of a trial reaches the archive or the cache."""
    # With nothing to compare, no failure is put down to the change, and no second tree is run.
    unchanged = replace(change, start=change.tree, extends=None)
    with Evidence(temp, new_run_id()) as evidence:
        context = RunContext(repo, unchanged, effective, Chosen(("tests",), ()), None, temp, evidence, Progress())
        context.suites.time_limit = min(TRIAL_SECONDS, context.policy.tests.timeout)
        with context.commands:
            yield context


def try_suites(context: RunContext) -> CheckResult:
    """A suite that is still running at the end has started well, so that is no finding."""
    result = check_suites(context)
    findings = [*result.findings, *context.suites.finish()]
    kept = tuple(finding for finding in findings if finding.rule != "timeout")
    summary = result.summary
    if len(kept) < len(findings):
        summary = f"stopped after {context.suites.time_limit:g} s: {summary}"
    return redacted(replace(result, findings=kept, summary=summary), context.redactor.text)
