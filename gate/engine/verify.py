"""Change and policy in, a stored `Run` out."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from gate import __version__
from gate.checks.context import Chosen, RunContext
from gate.core.change import Change
from gate.core.errors import Cancelled, CannotVerify, UsageError
from gate.core.findings import CheckResult, Finding
from gate.core.rules import Profile
from gate.core.run import Origin, Run
from gate.core.task import LONGEST_TASK
from gate.core.transcript import Transcript
from gate.core.waiver import Waiver
from gate.engine.checking import run_checks, validated_plan
from gate.engine.failures import failure
from gate.engine.journal import Interrupted, Journal
from gate.engine.names import with_names_redacted
from gate.engine.rating import with_rating
from gate.engine.recording import keep_capsule, keep_inputs, order_patch, redacted, store
from gate.forges import ci
from gate.repo.policy.effective import EffectivePolicy, effective_policy
from gate.repo.policy.profile import agent_name
from gate.repo.snapshot import scratch_space
from gate.results.archive.cache import Cache
from gate.results.archive.evidence import Evidence, new_run_id, publish_abandoned, withdraw_export
from gate.results.archive.pruning import prune_when_due
from gate.results.crashes import environment_redactor
from gate.system.environment import in_ci
from gate.system.git import Repository
from gate.system.progress import Progress

_QUICK_NOTICE = "A quick run is partial, and satisfies no push. `verify-gate run` verifies the change."


class Replaying(NamedTuple):
    run_id: str
    altered: bool
    carried: tuple[Finding, ...]
    """Secrets whose fakes no rule would know, such as a variable's value. They stand as first found."""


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
    earlier_edits: frozenset[str] = frozenset()
    """The files that had been edited before the task was given."""
    pinned: EffectivePolicy | None = None
    """The rules as they stood before an agent ran, which it then cannot loosen."""
    replaying: Replaying | None = None
    waivers: tuple[Waiver, ...] = ()
    """Further ones, whose authors the caller has checked."""
    blocks_a_red_merge: bool = False
    """Unless the policy grades that rule itself."""
    evidence_in: Path | None = None
    """A folder to keep the run in, in place of the archive."""
    verbose: bool = False
    is_confined: bool = False
    """The gate itself runs in a sandbox with no network and no secret, so a task's example needs no other."""
    fail_fast: bool = False
    """Stop as soon as a block is certain."""
    quick: bool = False
    """Run only the tests that the change can affect. The run is then partial."""
    in_background: Callable[[Run], AbstractContextManager[None]] | None = None
    """For a detached run. It surrounds the checks, and is given what is known before them."""


def verify(repo: Repository, find_change: Callable[[Path], Change], options: Options) -> Run:
    """`find_change` is given a temporary folder that lasts as long as the run.

    Raises only `UsageError`, `Interrupted` after Ctrl-C or SIGTERM, and `Cancelled` in the background.
    """
    if options.artifacts:
        withdraw_export(options.artifacts)
    state_dir = options.evidence_in or repo.state_dir
    publish_abandoned(state_dir)
    cache = Cache(state_dir, trusted=options.use_cache and not in_ci())
    progress = Progress(verbose=options.verbose)
    context = None
    with ExitStack() as cleanup:
        blank = _blank_run()
        evidence = cleanup.enter_context(Evidence(state_dir, blank.id))
        journal = Journal(blank, evidence)
        try:
            temp = cleanup.enter_context(scratch_space(repo))
            change = find_change(temp)
            effective = governing_policy(repo, change, options)
            chosen = Chosen(options.only, options.skip)
            origin = _with_description(options)
            context = RunContext(
                repo,
                change,
                effective,
                chosen,
                options.trajectory,
                temp,
                evidence,
                progress,
                origin,
                options.earlier_edits,
                options.is_confined,
                fail_fast=options.fail_fast,
                quick=options.quick,
                is_detached=options.in_background is not None,
                cache=cache,
            )
            cleanup.enter_context(context.commands)
            _judge(context, journal, options, cache)
        except (UsageError, Cancelled):
            raise
        except KeyboardInterrupt:
            if context and journal.run.verdict == "blocked" and not options.replaying:
                with suppress(CannotVerify):
                    keep_capsule(context)
            # No pass of it is cached: nothing has shown yet that the tests left the files as they were.
            raise Interrupted(store(journal.interrupted, evidence, options.artifacts)) from None
        except Exception as error:
            cache.discard_pending()
            result = replace(failure(error, evidence, progress, context), name="change")
            if not set(result.findings) <= set(journal.run.findings):  # A check may have met the same obstacle.
                journal.add(result)

        run = store(journal.run, evidence, options.artifacts)
        if not evidence.failure:
            cache.save()  # Before the suite's lock goes, so that a waiting gate finds the pass.
    if context:
        prune_when_due(state_dir, context.policy.archive, run.id)
    return run


def unverifiable(error: CannotVerify, ref: str | None = None) -> Run:
    """The answer when there is not even a change to judge."""
    redact = environment_redactor()
    result = redacted(CheckResult((Finding.from_error(error),), name="change"), redact)
    return replace(_blank_run(), ref=ref and redact(ref), checks=(result,))


def _blank_run() -> Run:
    return Run(new_run_id(), datetime.now(UTC).isoformat(timespec="microseconds"), __version__, (), in_ci=in_ci())


def governing_policy(repo: Repository, change: Change, options: Options) -> EffectivePolicy:
    has_trajectory = bool(options.trajectory)
    effective = effective_policy(
        repo, change, options.config, options.profile, has_trajectory=has_trajectory, further_waivers=options.waivers
    )
    if options.pinned:
        return replace(options.pinned, edited_policies=effective.edited_policies)
    if options.blocks_a_red_merge:
        policy = replace(effective.policy, rules={"merge-fails": "error", **effective.policy.rules})
        return replace(effective, policy=policy)
    return effective


def _judge(context: RunContext, journal: Journal, options: Options, cache: Cache) -> None:
    change, effective = context.change, context.effective
    context.progress.note(f"{change.kind} tree {change.tree[:7]} against {change.before[:7]}, as {effective.profile}")
    described = with_names_redacted(_described(journal.run, context), context, cache)
    if options.replaying:
        described = _as_replay(described, options.replaying)
    journal.begin(described)

    plan = validated_plan(context)  # While the caller is still there to hear of a mistake.
    carried = options.replaying.carried if options.replaying else ()
    with options.in_background(described) if options.in_background else nullcontext():
        get_patch = order_patch(context, cache)
        results = run_checks(context, plan, cache, carried, journal.add)
    partial = context.quick or not all(context.chosen.includes(result.name) for result in results)
    opinion = next((result.opinion for result in results if result.opinion), None)
    journal.finish(replace(described, checks=tuple(results), partial=partial, opinion=opinion))

    keep_inputs(context, cache, get_patch)
    journal.finish(with_rating(journal.run, context.evidence.draft))
    if journal.run.verdict != "passed" and not options.replaying:
        keep_capsule(context)


def _described(run: Run, context: RunContext) -> Run:
    """With all that is known before any check runs."""
    change, effective = context.change, context.effective
    return replace(
        run,
        subject=change.kind,
        tree=change.tree,
        head=change.head,
        base=change.base,
        diff_start=change.start,
        ref=change.ref,
        empty=change.is_empty,
        profile=effective.profile,
        profile_reason=effective.profile_reason,
        policy_source=effective.source,
        notices=(*effective.notices, *change.notices, *([_QUICK_NOTICE] if context.quick else [])),
        branch=_branch(context),
        origin=_presentable_origin(context),
        how_to_waive=ci.how_to_waive() if run.in_ci else "run `verify-gate waive` at a terminal",
    )


def _as_replay(run: Run, replaying: Replaying) -> Run:
    how = ", altered: fakes stand for its secrets" if replaying.altered else ""
    notices = (*run.notices, f"This is a replay of {replaying.run_id}{how}.")
    return replace(run, replay_of=replaying.run_id, altered=replaying.altered, notices=notices)


def _branch(context: RunContext) -> str | None:
    if ref := context.change.ref or os.environ.get("GITHUB_HEAD_REF"):
        return ref.removeprefix("refs/heads/")
    return context.repo.ask("symbolic-ref", "--quiet", "--short", "HEAD")


def _with_description(options: Options) -> Origin:
    origin = options.origin
    if origin.description or options.replaying or not in_ci():
        return origin
    description = ci.event_description()
    if not description:
        return origin
    from gate.forges.github import workflow_task

    return replace(origin, description=workflow_task(description))


def _presentable_origin(context: RunContext) -> Origin:
    origin = context.origin
    return replace(
        origin,
        agent=origin.agent or agent_name(),
        task=origin.task and context.redactor.text(origin.task),
        description=origin.description and context.redactor.text(origin.description)[:LONGEST_TASK],
    )
