"""From the record to a verdict. What a model says can lower it, and can never raise it."""

from collections.abc import Iterator

from gate.core.words import count
from gate.pull_requests.qa.record import Approach, Claim, Issue, Observation, Record, Trial, Verdict
from gate.pull_requests.qa.wording import OUTCOMES

_WORKING = ("fixed", "holds", "head_only")
_COMMAND_NOT_FOUND = 127
_ACCEPT = (
    "The change edits or removes this scenario; if that is meant, a maintainer accepts it with the label qa-accept,"
    " or with --accept-scenarios."
)


def conclude(record: Record) -> None:
    for claim in record.claims:
        weigh(claim, record)
    _add_claim_of_example(record)
    record.issues = [*_example_issues(record), *_seen_issues(record), *record.issues]
    record.verdict, record.reason = _verdict(record)


def _add_claim_of_example(record: Record) -> None:
    """An example that only ran claims nothing."""
    results = {example.result for example in record.examples}
    if results & {"met", "failed"}:
        claim = record.add_claim("The task's example gives what the task asks for", "example")
        claim.status = "failed" if "failed" in results else "verified"
        claim.reason = "it does not on the head" if "failed" in results else OUTCOMES["fixed"]


def _example_issues(record: Record) -> Iterator[Issue]:
    for example in record.examples:
        if example.result in ("failed", "doubtful"):
            yield Issue("blocker" if example.result == "failed" else "issue", example.headline)


def weigh(claim: Claim, record: Record) -> None:
    """Sets the claim's status, reason and steps, from the scenarios that test it."""
    trials = [trial for trial in record.trials_of(claim) if not trial.withdrawn]
    refuting = [trial for trial in trials if _refutes(trial, claim, record)]
    proofs = [trial for trial in trials if _supports(trial, claim)]
    unsettled = [trial for trial in trials if trial.outcome in ("fails", "flaky")]

    if refuting:
        claim.status = "failed"
        claim.reason = OUTCOMES[refuting[0].outcome]
        claim.steps = _failing_steps(record, refuting[0])
        return

    doubt = _why_unverified(claim, record, trials, proofs, unsettled)
    if doubt:
        claim.status = "not_verified"
        claim.reason = doubt
        claim.steps = ()
        return

    # A scenario that fails on the base and works on the head is the strongest evidence.
    best = min(proofs, key=lambda trial: trial.outcome != "fixed")
    claim.status = "verified"
    claim.reason = OUTCOMES[best.outcome]
    claim.steps = (*best.base, *best.head)


def _why_unverified(
    claim: Claim, record: Record, trials: list[Trial], proofs: list[Trial], unsettled: list[Trial]
) -> str | None:
    if not trials:
        return "no recorded step shows it"
    if unsettled:  # One scenario that works does not outweigh another that failed.
        return _why_no_proof(unsettled[-1], record)
    if not proofs:
        return _why_no_proof(trials[-1], record)
    return _objection(claim, proofs)


def is_overstated(claim: Claim) -> bool:
    """The model says that it holds, and the record does not show it."""
    return claim.said == "holds" and claim.status != "verified"


def broken_build(record: Record) -> Approach | None:
    """An approach that sets up the base, where none sets up the head."""
    if any(approach.works_on_head for approach in record.approaches):
        return None
    return next((approach for approach in record.approaches if _breaks_on_head(approach, record)), None)


def _breaks_on_head(approach: Approach, record: Record) -> bool:
    failure = record.first_failure(approach.head)
    return approach.works_on_base and failure is not None and not failure.obstacle


def _refutes(trial: Trial, claim: Claim, record: Record) -> bool:
    if trial.outcome == "regressed":
        return True
    # Failing on both sides counts only against what the change promises.
    # A model that was cut off had no chance to correct a mistake in its own scenario.
    is_promised = claim.kind == "proposed" or (claim.kind == "change" and not record.stopped)
    return trial.outcome == "fails" and is_promised


def _supports(trial: Trial, claim: Claim) -> bool:
    # A scenario that works on the base too cannot show new behaviour.
    is_vacuous = claim.kind == "change" and trial.outcome == "holds"
    return trial.outcome in _WORKING and not trial.discounted and not is_vacuous


def _objection(claim: Claim, proofs: list[Trial]) -> str | None:
    """What the model's own report says against a claim that its scenarios support."""
    if claim.said is None:
        return None
    if claim.said != "holds":
        return "the model does not stand by its own scenario"
    proving_steps = {step for trial in proofs for step in trial.head}
    if proving_steps.isdisjoint(claim.cited):
        return "it cites no recorded step that shows it"
    return None


def _why_no_proof(trial: Trial, record: Record) -> str:
    if trial.outcome == "not_run":
        failure = record.first_failure(trial.head)
        if failure is None:
            return "the run ended first"
        return failure.obstacle or "the setup failed"
    if trial.outcome not in _WORKING:
        return OUTCOMES[trial.outcome]
    return trial.discounted or "the base does the same, so nothing shows the change"


def _failing_steps(record: Record, trial: Trial) -> tuple[int, ...]:
    """The step that failed on the head. For a regression, also the same step on the base."""
    failure = record.first_failure(trial.head)
    assert failure is not None
    if failure.kind == "setup" or trial.outcome != "regressed":
        return (failure.id,)
    position = trial.head.index(failure.id)
    return (failure.id, trial.base[position])


def _seen_issues(record: Record) -> Iterator[Issue]:
    """The issues that the recorded steps show, whatever the model says."""
    reported: set[int] = set()
    for trial in record.trials:
        issue = _trial_issue(trial, record)
        # One failed setup fails many scenarios, and is reported once.
        if issue and reported.isdisjoint(issue.steps[:1]):
            reported.update(issue.steps[:1])
            yield issue
    for claim in record.claims:
        if claim.is_contested and claim.status != "failed":
            yield Issue("minor", f"The change edits or removes the scenario {claim.text!r} in {claim.source}.")
    for approach in record.approaches:
        failure = record.first_failure(approach.head)
        if failure and failure.id not in reported and _breaks_on_head(approach, record):
            text = "Regression: this setup works on the base and fails on the head."
            yield Issue("blocker" if approach is broken_build(record) else "issue", text, (failure.id,))


def _trial_issue(trial: Trial, record: Record) -> Issue | None:
    if trial.outcome in ("regressed", "fails", "flaky"):
        return _failure_issue(trial, record)
    if trial.outcome == "head_only":
        failure = record.first_failure(trial.base)
        text = "The base could not be run, so nothing was compared with it."
        return Issue("minor", text, (failure.id,) if failure else ())
    if trial.outcome in _WORKING:
        return _console_issue(trial, record)
    return None


def _failure_issue(trial: Trial, record: Record) -> Issue:
    claim = record.claims[trial.claim - 1]
    name = repr(trial.plan.scenario.name)
    steps = _failing_steps(record, trial)
    if trial.withdrawn:
        return Issue("issue", f"The model withdrew {name}, which failed on the head: {trial.withdrawn}", steps)
    if trial.outcome == "regressed":
        text = f"Regression: {name} works on the base and fails on the head."
        return Issue("blocker", f"{text} {_ACCEPT}" if claim.is_contested else text, steps)
    if _refutes(trial, claim, record):
        return Issue("blocker", f"Failed claim: {claim.text!r} does not hold on the head.", steps)
    return Issue("issue", f"The scenario {name} {_why_no_proof(trial, record)}.", steps)


def _console_issue(trial: Trial, record: Record) -> Issue | None:
    on_base = {error for step in record.observations(trial.base) for error in step.console_errors}
    for step in record.observations(trial.head):
        if not on_base.issuperset(step.console_errors):
            return Issue(
                "issue", f"In {trial.plan.scenario.name!r}, the browser's console has a new error.", (step.id,)
            )
    return None


def _verdict(record: Record) -> tuple[Verdict, str]:
    all_claims = count(len(record.claims), "claim")
    failed = [claim for claim in record.claims if claim.status == "failed"]
    if failed:
        return "fail", f"{len(failed)} of {all_claims} failed."
    if broken_build(record):
        return "fail", "The base can be set up, and the head cannot."

    gap = record.stopped or _first_gap(record)
    if gap:
        return "partial", gap

    verified = _verified(record)
    tally = f"{len(verified)} of {all_claims} verified."
    if all(claim.kind == "proposed" for claim in verified):
        return "pass_with_issues", f"{tally} The change brings these scenarios itself, so read them."
    if len(verified) < len(record.claims) or record.issues or record.unverified:
        return "pass_with_issues", tally
    return "pass", tally


def _verified(record: Record) -> list[Claim]:
    return [claim for claim in record.claims if claim.status == "verified"]


def _first_gap(record: Record) -> str | None:
    """Why a run in which nothing failed is still no pass. The report names one reason, so the order matters."""
    return (
        _overstated_results(record)
        or _nothing_ran(record)
        or _regression_set_aside(record)
        or _declared_command_missing(record)
        or _failure_not_reproduced(record)
        or _claim_passed_over(record)
        or _change_not_shown(record)
    )


def _overstated_results(record: Record) -> str | None:
    if any(is_overstated(claim) for claim in record.claims):
        return "The model reported results that the record does not show."
    return None


def _nothing_ran(record: Record) -> str | None:
    is_set_up = any(approach.works_on_head for approach in record.approaches)
    if record.approaches and not is_set_up:
        return f"The software could not be set up, in {count(len(record.approaches), 'attempt')}."
    if not _verified(record):
        return "Nothing was verified."
    return None


def _regression_set_aside(record: Record) -> str | None:
    """A model may be right to withdraw a scenario or to find another setup, but it does not get the last word."""
    if any(trial.withdrawn and trial.outcome == "regressed" for trial in record.trials):
        return "The model withdrew a scenario that showed a regression. A person should judge it."
    has_broken_setup = any(_breaks_on_head(approach, record) for approach in record.approaches)
    # A setup that suits the head alone shows that the way to build was changed on purpose.
    is_meant = any(approach.works_on_head and not approach.works_on_base for approach in record.approaches)
    if has_broken_setup and not is_meant:
        return "A setup works on the base and fails on the head, and the model went round it. A person should judge it."
    return None


def _declared_command_missing(record: Record) -> str | None:
    """A repository's scenario whose program starts on neither side has tested nothing."""
    for trial in record.trials:
        claim = record.claims[trial.claim - 1]
        if claim.is_models or trial.outcome != "fails":
            continue
        failure = record.first_failure(trial.head)
        if failure and _never_ran(failure):
            return f"Claim {claim.number} was not verified: `{failure.action}` could be run on neither side."
    return None


def _never_ran(failure: Observation) -> bool:
    is_not_found = failure.kind == "run" and failure.status == _COMMAND_NOT_FOUND
    return is_not_found or failure.kind == "start"


def _failure_not_reproduced(record: Record) -> str | None:
    says_claim_fails = any(claim.said == "fails" for claim in record.claims)
    has_blocker = any(issue.severity == "blocker" for issue in record.issues)
    if says_claim_fails or has_blocker:
        return "The model reports a failure that no scenario reproduces."
    return None


def _claim_passed_over(record: Record) -> str | None:
    for claim in record.claims:
        if claim.is_models:
            # A model may say that something is out of its reach, but it must say so.
            is_passed_over = claim.said is None
        else:
            is_passed_over = all(trial.outcome == "not_run" for trial in record.trials_of(claim))
        if is_passed_over and claim.status != "verified":
            return f"Claim {claim.number} was not verified: {claim.reason}."
    return None


def _change_not_shown(record: Record) -> str | None:
    """Showing that old behaviour still works says nothing about what the change is for."""
    claimed_kinds = {claim.kind for claim in record.claims}
    verified = _verified(record)
    if "change" in claimed_kinds and not any(claim.kind == "change" for claim in verified):
        return "Nothing that the change claims to do was verified."
    if record.model and not any(claim.is_models for claim in verified):
        return "None of the model's claims was verified."
    return None
