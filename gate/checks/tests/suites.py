"""Runs each suite, and gathers all that went wrong."""

from collections.abc import Iterator

from gate.checks.commands import withheld_hint
from gate.checks.context import Context
from gate.checks.tests.findings import judge_suite
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.policy import SuitePolicy
from gate.projects.junit import write_junit
from gate.projects.results import SuiteResult
from gate.projects.suites import NOT_THE_SUITE
from gate.projects.toolchains.discovery import NativeSuite
from gate.projects.triage import triage
from gate.projects.trials import Trial
from gate.system.environment import withheld_secrets

_NATIVE = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")


def check_suites(context: Context) -> CheckResult:
    bench = context.bench
    findings: list[Finding] = []
    outcomes, everything = [], SuiteResult()
    for suite in bench.suites:
        try:
            trial = context.lab.full_run(suite)
        except CannotVerify as error:
            findings.append(Finding.from_error(_with_branch_hint(error, context)))
            outcome = "not run"
        else:
            findings += _judge(context, suite, trial)
            outcome = f"`{trial.runner.display}`, judged by its exit status"
            if trial.result:
                outcome = trial.result.tally() or "none ran"
                everything.tests |= trial.result.tests
                everything.collection_errors |= trial.result.collection_errors
        name = suite.manifest if isinstance(suite, NativeSuite) else suite.folder
        outcomes.append(outcome if suite.folder == "." and len(bench.suites) == 1 else f"{name}: {outcome}")
    if everything.tests or everything.collection_errors:
        findings += _stale_build(context)
        context.evidence.add("junit.xml", write_junit(everything, context.redactor.text))
    if "workspace" in vars(bench) and not bench.workspace.in_place:
        outcomes.append(f"in a scratch checkout, as {bench.workspace.why_scratch}")
    return CheckResult.of({finding.id: finding for finding in findings}.values(), "; ".join(outcomes))


def _judge(context: Context, suite: SuitePolicy, trial: Trial) -> list[Finding]:
    findings = [Finding.from_error(trial.obstacle)] if trial.obstacle else []
    findings += judge_suite(trial, triage(context.lab, suite, trial), context.policy.tests.timeout)
    env = context.bench.project(suite).variables
    if findings:
        return [*findings, *withheld_hint(env, trial.recent_output)]
    return list(_skipped_for_want_of_keys(context, trial, withheld_secrets(env)))


def _skipped_for_want_of_keys(context: Context, trial: Trial, withheld: list[str]) -> Iterator[Finding]:
    skipped = trial.result.with_outcome("skipped") if trial.result and withheld else []
    for path in sorted({test.path for test in skipped if test.path}):
        text = (context.repo.read_file(context.change.tree, path) or b"").decode(errors="replace")
        text += "".join(test.message for test in skipped if test.path == path)
        if names := [name for name in withheld if name in text]:
            message = f"Tests here were skipped, perhaps because the gate withholds {', '.join(names)}."
            yield Finding.of("variables-withheld", message, "To run them, list that in `tests.pass_env`.", path=path)


def _stale_build(context: Context) -> Iterator[Finding]:
    """Borrowed compiled modules say nothing of sources that were edited after them."""
    root, policy = context.repo.root, context.policy
    built = [root / path for path in context.bench.ignored.borrowed if path.endswith(".so")]
    if not built or policy.tests.setup or any(suite.command for suite in context.bench.suites):
        return  # Those commands may build.
    newest = max(file.lstat().st_mtime for file in built)
    for file in context.change.files:
        source = root / file.path
        is_native = file.path.endswith(_NATIVE) and not NOT_THE_SUITE.search(file.path)
        if is_native and source.is_file() and source.stat().st_mtime > newest:
            message = "This source is newer than every compiled module, so the tests did not run its code."
            yield Finding.of("wrong-code", message, "Rebuild, or build in `tests.setup`.", path=file.path)


def _with_branch_hint(error: CannotVerify, context: Context) -> CannotVerify:
    change = context.change
    if error.rule == "no-tests" and change.ref and change.base and change.start == context.repo.empty_tree():
        return CannotVerify("This branch has no tests.", "List it in the policy's `tests.skip_branches`.", error.rule)
    return error
