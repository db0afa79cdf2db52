"""Change and policy in, a stored `Run` out."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from gate import __version__
from gate.checks import SUITE_CHECKS, PlannedCheck, plan_checks
from gate.checks.context import Context
from gate.core.change import Change
from gate.core.digest import digest
from gate.core.errors import CannotVerify, UsageError
from gate.core.findings import CheckResult, Finding
from gate.core.rules import Profile
from gate.core.run import Origin, Run
from gate.core.trajectory import Transcript
from gate.core.waiver import Waiver
from gate.core.words import suggest
from gate.engine.recording import keep_capsule, keep_inputs, presentable, store
from gate.forges import ci
from gate.repo.policy.effective import EffectivePolicy, effective_policy
from gate.repo.policy.profile import agent_name
from gate.repo.snapshot import scratch_space
from gate.results.archive.cache import Cache, Entry
from gate.results.archive.evidence import Evidence, new_run_id, withdraw_export
from gate.results.archive.pruning import prune_when_due
from gate.results.reports.text import headline
from gate.system.environment import in_ci
from gate.system.git import Repository
from gate.system.progress import Progress

_EARLY_FINDINGS = 5


class Replaying(NamedTuple):
    run_id: str
    altered: bool
    carried: tuple[Finding, ...]
    """Secrets whose fakes no rule would know, such as a variable's value. They stand as first found."""
    state_dir: Path


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    trajectory: Path | Transcript | None = None
    config: Path | None = None
    artifacts: Path | None = None
    profile: Profile | None = None
    use_cache: bool = True
    origin: Origin = field(default_factory=Origin)
    pinned: EffectivePolicy | None = None
    """The rules as they stood before an agent ran, which it then cannot loosen."""
    replaying: Replaying | None = None
    waivers: tuple[Waiver, ...] = ()
    """Further ones, whose authors the caller has checked."""


def verify(repo: Repository, find_change: Callable[[Path], Change], options: Options) -> Run:
    """`find_change` is given a temporary folder that lasts as long as the run. Raises only `UsageError`."""
    clock = time.monotonic()
    run = _blank_run()
    if options.artifacts:
        withdraw_export(options.artifacts)
    state_dir = options.replaying.state_dir if options.replaying else repo.state_dir
    cache = Cache(state_dir, trusted=options.use_cache and not in_ci())
    with ExitStack() as cleanup:
        evidence = Evidence(state_dir, run.id)
        cleanup.callback(evidence.discard_draft)
        context = None
        try:
            temp = cleanup.enter_context(scratch_space(repo))
            change = find_change(temp)
            effective = effective_policy(
                repo,
                change,
                options.config,
                options.profile,
                has_trajectory=bool(options.trajectory),
                further_waivers=options.waivers,
            )
            if pinned := options.pinned:
                effective = replace(pinned, edited_policies=effective.edited_policies)
            context = Context(repo, change, effective, options.trajectory, temp, evidence, Progress(), cleanup)
            run = _judge(context, run, options, cache)
            keep_inputs(context, cache)
            if options.replaying:
                run = _as_replay(run, options.replaying)
            elif run.verdict != "passed":
                keep_capsule(context)
        except (CannotVerify, OSError) as error:
            run = replace(run, checks=(*run.checks, _failure("change", error)))
        run = store(replace(run, seconds=round(time.monotonic() - clock, 3)), evidence, options.artifacts)
        if not evidence.failure:
            cache.save()  # Before the suite's lock goes, so that a waiting gate finds the pass.
    if context:
        prune_when_due(state_dir, context.policy.archive, run.id)
    return run


def unverifiable(error: CannotVerify, ref: str | None = None) -> Run:
    """The answer when there is not even a change to judge."""
    return replace(_blank_run(), ref=ref, checks=(_failure("change", error),))


def _blank_run() -> Run:
    return Run(new_run_id(), datetime.now(UTC).isoformat(timespec="microseconds"), __version__, (), in_ci=in_ci())


def _failure(name: str, error: Exception) -> CheckResult:
    if isinstance(error, CannotVerify):
        finding = Finding.from_error(error)
    elif isinstance(error, OSError):
        finding = Finding.of("not-verified", f"{error}", "Check the disk's free space and permissions.")
    else:
        finding = Finding.of("crash", f"{type(error).__name__}: {error}", "This is a bug in verify-gate: report it.")
    return CheckResult((finding,), name=name)


def _judge(context: Context, run: Run, options: Options, cache: Cache) -> Run:
    change, effective = context.change, context.effective
    planned = plan_checks(context.policy)
    left_out = _left_out([check.name for check in planned], options)
    context.asked_for, context.left_out = options.only, frozenset(left_out)
    results = []
    for check in planned:
        if check.name in left_out:
            results.append(replace(CheckResult.skipped("not selected"), name=check.name))
            continue
        clock = time.monotonic()
        with context.progress.step(check.name):
            result = _run_check(context, check, cache)
        carried = options.replaying.carried if options.replaying and check.name == "secrets" else ()
        findings = tuple(map(effective.grade, (*result.findings, *carried)))
        results.append(replace(result, name=check.name, findings=findings, seconds=time.monotonic() - clock))
        for finding in [finding for finding in findings if finding.severity == "error"][:_EARLY_FINDINGS]:
            context.progress.announce(headline(finding))
    return replace(
        run,
        checks=tuple(_with_closing_findings(context, results, cache)),
        subject=change.kind,
        tree=change.tree,
        head=change.head,
        base=change.base,
        diff_start=change.start,
        ref=change.ref,
        empty=change.is_empty,
        partial=bool(left_out),
        profile=effective.profile,
        profile_reason=effective.profile_reason,
        policy_source=effective.source,
        notices=tuple(effective.notices),
        branch=_branch(context),
        origin=_presentable_origin(options.origin, context),
        opinion=context.opinion,
        how_to_waive=ci.how_to_waive() if run.in_ci else "run `verify-gate waive` at a terminal",
    )


def _as_replay(run: Run, replaying: Replaying) -> Run:
    how = ", altered: fakes stand for its secrets" if replaying.altered else ""
    notices = (*run.notices, f"This is a replay of {replaying.run_id}{how}.")
    return replace(run, replay_of=replaying.run_id, altered=replaying.altered, notices=notices)


def _branch(context: Context) -> str | None:
    if ref := context.change.ref or os.environ.get("GITHUB_HEAD_REF"):
        return ref.removeprefix("refs/heads/")
    return context.repo.ask("symbolic-ref", "--quiet", "--short", "HEAD")


def _presentable_origin(origin: Origin, context: Context) -> Origin:
    return replace(origin, agent=origin.agent or agent_name(), task=origin.task and context.redactor.text(origin.task))


def _with_closing_findings(context: Context, results: list[CheckResult], cache: Cache) -> list[CheckResult]:
    """Teardown and the last look at the workspace follow every check that runs tests, and count for the first."""
    closing = CheckResult.of(context.close_lab())
    if not closing.findings:
        return results
    if closing.status != "passed":
        cache.discard_pending()
    findings = tuple(map(context.effective.grade, presentable(closing, context).findings))
    owner = next(result for result in results if result.name in SUITE_CHECKS and result.name not in context.left_out)
    return [replace(result, findings=result.findings + findings) if result is owner else result for result in results]


def _left_out(names: list[str], options: Options) -> set[str]:
    for name in (*options.only, *options.skip):
        if name not in names:
            raise UsageError(f"There is no check named `{name}`.", suggest(name, names))
    left_out = {name for name in names if name in options.skip or (options.only and name not in options.only)}
    if left_out == set(names):
        raise UsageError("--only and --skip leave no check to run.", "Drop one of them.")
    return left_out


def _run_check(context: Context, planned: PlannedCheck, cache: Cache) -> CheckResult:
    evidence = context.evidence
    try:
        own_key = planned.check.cache_key(context)
        key = own_key and digest(__version__, planned.name, own_key, context.policy)
        if key:
            entry = cache.get(key)
            if entry is None and planned.runs_project_code:
                context.bench.take_turn()
                entry = cache.get(key)  # The gate that we waited for may have verified the same tree.
            if entry:
                evidence.reuse(entry.run_id, entry.files)
                return replace(entry.result, cached_from=entry.run_id)
            cache.forget(key)  # Under --no-cache, an old pass must not outlive a new failure.
        files_before = len(evidence.names)
        result = presentable(planned.check.run(context), context)
    except UsageError:
        raise
    except Exception as error:  # One check's failure must not hide what the others find.
        if os.environ.get("VERIFY_GATE_DEBUG") and not isinstance(error, CannotVerify):
            raise
        return presentable(_failure(planned.name, error), context)
    if key and result.status in ("passed", "skipped") and not result.is_provisional:
        cache.remember(key, Entry(evidence.run_id, evidence.names[files_before:], result))
    return result
