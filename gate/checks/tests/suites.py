"""Runs each suite, and gathers all that went wrong."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gate.checks.commands import withheld_hint
from gate.checks.context import RunContext
from gate.checks.tests.blame import place_blame
from gate.checks.tests.early_failures import EarlyFailures, would_block
from gate.checks.tests.findings import judge_suite
from gate.checks.tests.known_failures import excuse_known_failures
from gate.checks.tests.scout import Scout
from gate.checks.tests.side_by_side import run_side_by_side
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding
from gate.core.text import decode
from gate.core.words import count, some_of
from gate.projects.builds import sources_newer_than_their_build
from gate.projects.command_runner import CommandRunner
from gate.projects.health import describe_run
from gate.projects.junit import write_junit
from gate.projects.protocol import Suite
from gate.projects.results import SuiteResult, SuiteRun
from gate.projects.suite_runner import SuiteRunner
from gate.projects.triage import Cause, triage
from gate.repo.ignored import holds_packages
from gate.system.environment import withheld_secrets


class Tried(NamedTuple):
    """What came of one suite."""

    run: SuiteRun | None
    findings: list[Finding]
    outcome: str
    environment: tuple[str, ...] = ()


def run_whole(context: RunContext, suite: Suite) -> Tried:
    passes = context.suites.passes
    if kept := passes.kept(suite):
        outcome = f"{kept.result.summary}, kept from the run {kept.run_id}"
        return Tried(kept.run, list(kept.result.findings), outcome, kept.result.environment)
    passes.drop(suite)
    run, findings = _run_and_judge(context, suite)
    outcome = outcome_of(context.suites, run)
    if known := sum(finding.rule == "known-failure" for finding in findings):
        outcome += f", {count(known, 'failure')} known to the policy"
    took_detour = suite in context.suites.broken_wrappers or bool(context.suites.rebuilds.needed)
    environment = environment_of(context.suites, run)
    passes.record(run, CheckResult(tuple(findings), outcome, environment=environment), took_detour=took_detour)
    return Tried(run, findings, outcome, environment)


def check_suites(context: RunContext, try_suite: Callable[[RunContext, Suite], Tried] = run_whole) -> CheckResult:
    suites = context.suites.suites
    tried = dict.fromkeys(suites, Tried(None, [], "not run"))
    failed = run_side_by_side(context) if _may_overlap(context) else []
    # A suite that stopped the others is judged first, so that they need not start again.
    for suite in dict.fromkeys([*failed, *suites]):
        is_blocked = context.fail_fast and any(would_block(context, each.findings) for each in tried.values())
        if is_blocked and not context.suites.has_run(suite):
            continue
        try:
            tried[suite] = try_suite(context, suite)
        except CannotVerify as error:
            explained = _with_toolchain_hint(_with_branch_hint(error, context), context, suite)
            tried[suite] = Tried(None, [Finding.from_error(explained)], "not run")

    findings: list[Finding] = []
    everything = SuiteResult()
    for run, judged, *_ in tried.values():
        findings += judged
        if run and run.result:
            everything.tests |= run.result.tests
            everything.collection_errors |= run.result.collection_errors

    if everything.tests or everything.collection_errors:
        findings += map(_stale_build, sources_newer_than_their_build(context.suites))
        context.evidence.add("junit.xml", write_junit(everything, context.redactor.text))
    summary = _summary({suite: each.outcome for suite, each in tried.items()}, context.commands)
    if built := [part.manifest for part in context.suites.rebuilds.needed]:
        summary += f"; after the build script of {some_of(built, 3)}"
    environment = tuple(fact for each in tried.values() for fact in each.environment)
    return CheckResult(tuple(findings), summary, environment=environment).without_repeats()


def _may_overlap(context: RunContext) -> bool:
    return context.policy.tests.independent and not context.quick


def _run_and_judge(context: RunContext, suite: Suite) -> tuple[SuiteRun, list[Finding]]:
    failures = EarlyFailures(context)
    run = None
    with Scout(context, suite, failures) as scout:
        if not context.suites.has_run(suite):
            scout.set_out()
        if scout.proof is None:
            run = context.suites.full_run(suite, lambda so_far: failures.hear(so_far) or scout.keep_up(so_far))
    # The suite has the last word, unless it was stopped for the scout's failure alone.
    if scout.proof and (run is None or (run.was_stopped and not run.obstacle)):
        return scout.proof, scout.conclude()
    assert run is not None

    findings = judge(context, run)
    if run.was_stopped and not would_block(context, findings):
        # The failure was the machine's, say. The remaining tests may still show a fault of the change.
        run = context.suites.full_run(suite)
        findings = judge(context, run)
    return run, findings


def outcome_of(runner: SuiteRunner, run: SuiteRun) -> str:
    if run.status is None and not (run.result and run.result.tests):  # It was stopped, so it has no exit status.
        parts = [f"`{run.runner.display}` had reported no test"]
    elif run.result is None:
        parts = [f"`{run.runner.display}`, judged by its exit status"]
    else:
        parts = [run.result.tally() or "none ran"]
    if run.was_stopped:
        parts.append("stopped at the first failure")
    if broken := runner.broken_wrappers.get(run.suite):
        fault = "also fails on the base" if broken.status else "ran no test"
        parts.append(f"without `{broken.runner.display}`, which {fault} (see {broken.log})")
    for reason in runner.project(run.suite, runner.change.tree).mismatches:
        parts.append(f"with the change's own dependencies, as {reason}")
    return ", ".join(parts)


def environment_of(runner: SuiteRunner, run: SuiteRun) -> tuple[str, ...]:
    project = runner.project(run.suite, runner.change.tree)
    return tuple(f"{topic}: {fact}" for topic, fact in describe_run(project, run.suite, run.runner))


def _summary(outcomes: dict[Suite, str], commands: CommandRunner) -> str:
    parts = []
    for suite, outcome in outcomes.items():
        needs_no_name = suite.folder == "." and len(outcomes) == 1
        parts.append(outcome if needs_no_name else f"{suite.manifest or suite.folder}: {outcome}")
    if commands.why_scratch:
        parts.append(f"in a scratch checkout, as {commands.why_scratch}")
    # No clone has these, so the pass rests on more than the subject. Installed packages go without saying.
    lent = [path for path in commands.ignored.borrowed if not holds_packages(commands.repo.root / path)]
    if lent:
        parts.append(f"with the ignored {some_of(lent, 3)}")
    return "; ".join(parts)


def judge(context: RunContext, run: SuiteRun, causes: dict[str, Cause] | None = None) -> list[Finding]:
    findings = [Finding.from_error(run.obstacle)] if run.obstacle else []
    if causes is None:
        causes = triage(context.suites, run)
    judged = excuse_known_failures(context, run, judge_suite(run, causes, context.policy.tests.timeout))
    findings += place_blame(context, run, causes, judged)
    env = context.commands.project(run.suite).variables
    if findings:
        return [*findings, *withheld_hint(env, run.recent_output)]
    return list(_skipped_for_want_of_keys(context, run, withheld_secrets(env)))


def _skipped_for_want_of_keys(context: RunContext, run: SuiteRun, withheld: list[str]) -> Iterator[Finding]:
    if run.result is None or not withheld:
        return
    skipped = run.result.with_outcome("skipped")
    for path in sorted({test.path for test in skipped if test.path}):
        source = decode(context.repo.read_file(context.change.tree, path) or b"")
        reasons = "".join(test.message for test in skipped if test.path == path)
        names = [name for name in withheld if name in source + reasons]
        if names:
            message = f"Tests here were skipped, perhaps because the gate withholds {', '.join(names)}."
            yield Finding.of("variables-withheld", message, "To run them, list that in `tests.pass_env`.", path=path)


def _stale_build(path: str) -> Finding:
    message = "This source is newer than every compiled module, so the tests did not run its code."
    return Finding.of("wrong-code", message, "Rebuild, or build in `tests.setup`.", path=path)


def _with_toolchain_hint(error: CannotVerify, context: RunContext, suite: Suite) -> CannotVerify:
    runner, change = context.suites, context.change
    if error.rule != "no-runner" or len(runner.suites) < 2:
        return error
    if not runner.passes.is_same(suite, change.tree, context.tree_before):
        return error
    why = "The change does not touch this suite, but this clone has no pass of it that still holds."
    next_step = f"{error.next_step} Once it has passed, it needs no toolchain until its inputs change."
    return CannotVerify(f"{error.cause}\n{why}", next_step, error.rule)


def _with_branch_hint(error: CannotVerify, context: RunContext) -> CannotVerify:
    change = context.change
    if error.rule != "no-tests" or not (change.ref and change.base):
        return error
    # A branch that shares no history with the base, such as gh-pages, seldom has tests.
    if change.start == context.repo.empty_tree():
        return CannotVerify("This branch has no tests.", "List it in the policy's `tests.skip_branches`.", error.rule)
    return error
