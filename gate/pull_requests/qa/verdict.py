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
    record.issues = [*_seen_issues(record), *record.issues]
    record.verdict, record.reason = _verdict(record)


def weigh(claim: Claim, record: Record) -> None:
    trials = [trial for trial in record.trials_of(claim) if not trial.withdrawn]
    failed = next((trial for trial in trials if _refutes(trial, claim, record)), None)
    proofs = [trial for trial in trials if _supports(trial, claim)]
    unsettled = [trial for trial in trials if trial.outcome in ("fails", "flaky")]
    if failed:
        claim.status, claim.steps = "failed", _ids(record, failed)
        claim.reason = OUTCOMES[failed.outcome]
    elif proofs and not unsettled and not _objection(claim, proofs):
        best = min(proofs, key=lambda trial: trial.outcome != "fixed")
        claim.status, claim.reason, claim.steps = "verified", OUTCOMES[best.outcome], (*best.base, *best.head)
    else:
        claim.status, claim.steps = "not_verified", ()
        last = (unsettled or trials)[-1] if trials else None
        claim.reason = (proofs and not unsettled and _objection(claim, proofs)) or _why_not(last, record)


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
    # A model that was cut off had no chance to correct a mistake in its own scenario.
    is_promised = claim.kind == "proposed" or (claim.kind == "change" and not record.stopped)
    return trial.outcome == "regressed" or (trial.outcome == "fails" and is_promised)


def _supports(trial: Trial, claim: Claim) -> bool:
    is_vacuous = claim.kind == "change" and trial.outcome == "holds"
    return trial.outcome in _WORKING and not trial.discounted and not is_vacuous


def _objection(claim: Claim, proofs: list[Trial]) -> str | None:
    if claim.said == "holds":
        is_cited = any(set(claim.cited) & set(trial.head) for trial in proofs)
        return None if is_cited else "it cites no recorded step that shows it"
    return "the model does not stand by its own scenario" if claim.said else None


def _why_not(trial: Trial | None, record: Record) -> str:
    if trial is None:
        return "no recorded step shows it"
    if trial.outcome == "not_run":
        failure = record.first_failure(trial.head)
        return "the run ended first" if failure is None else failure.obstacle or "the setup failed"
    if trial.outcome not in _WORKING:
        return OUTCOMES[trial.outcome]
    return trial.discounted or "the base does the same, so nothing shows the change"


def _ids(record: Record, trial: Trial) -> tuple[int, ...]:
    """The step that failed on the head, and the base's last step up to that point."""
    failure = record.first_failure(trial.head)
    assert failure is not None
    is_comparable = failure.kind != "setup" and trial.outcome == "regressed"
    return (failure.id, *([trial.base[trial.head.index(failure.id)]] if is_comparable else []))


def _seen_issues(record: Record) -> Iterator[Issue]:
    reported: set[int] = set()
    for trial in record.trials:
        claim = record.claims[trial.claim - 1]
        for issue in _trial_issues(trial, claim, record):
            if not reported.intersection(issue.steps[:1]):  # One failed setup fails many scenarios.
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


def _trial_issues(trial: Trial, claim: Claim, record: Record) -> Iterator[Issue]:
    name = repr(trial.plan.scenario.name)
    if trial.outcome in ("regressed", "fails", "flaky"):
        steps = _ids(record, trial)
        if trial.withdrawn:
            yield Issue("issue", f"The model withdrew {name}, which failed on the head: {trial.withdrawn}", steps)
        elif trial.outcome == "regressed":
            text = f"Regression: {name} works on the base and fails on the head."
            yield Issue("blocker", f"{text} {_ACCEPT}" if claim.is_contested else text, steps)
        elif _refutes(trial, claim, record):
            yield Issue("blocker", f"Failed claim: {claim.text!r} does not hold on the head.", steps)
        else:
            yield Issue("issue", f"The scenario {name} {_why_not(trial, record)}.", steps)
    elif trial.outcome == "head_only":
        failure = record.first_failure(trial.base)
        text = "The base could not be run, so nothing was compared with it."
        yield Issue("minor", text, (failure.id,) if failure else ())
    elif trial.outcome in _WORKING:
        known = {error for step in record.observations(trial.base) for error in step.console_errors}
        for step in record.observations(trial.head):
            if set(step.console_errors) - known:
                yield Issue("issue", f"In {name}, the browser's console has a new error.", (step.id,))
                break


def _verdict(record: Record) -> tuple[Verdict, str]:
    claims = record.claims
    verified = [claim for claim in claims if claim.status == "verified"]
    if failed := [claim for claim in claims if claim.status == "failed"]:
        return "fail", f"{len(failed)} of {count(len(claims), 'claim')} failed."
    if broken_build(record):
        return "fail", "The base can be set up, and the head cannot."
    if reason := record.stopped or next(_gaps(record, verified), None):
        return "partial", reason
    tally = f"{len(verified)} of {count(len(claims), 'claim')} verified."
    if all(claim.kind == "proposed" for claim in verified):
        return "pass_with_issues", f"{tally} The change brings these scenarios itself, so read them."
    is_clean = len(verified) == len(claims) and not record.issues and not record.unverified
    return "pass" if is_clean else "pass_with_issues", tally


def _never_ran(failure: Observation) -> bool:
    return failure.kind == "start" or (failure.kind, failure.status) == ("run", _COMMAND_NOT_FOUND)


def _gaps(record: Record, verified: list[Claim]) -> Iterator[str]:
    if any(map(is_overstated, record.claims)):
        yield "The model reported results that the record does not show."
    if record.approaches and not any(approach.works_on_head for approach in record.approaches):
        yield f"The software could not be set up, in {count(len(record.approaches), 'attempt')}."
    if not verified:
        yield "Nothing was verified."
    if any(trial.withdrawn and trial.outcome == "regressed" for trial in record.trials):
        yield "The model withdrew a scenario that showed a regression. A person should judge it."
    # A setup that suits the head alone shows that the way to build was changed on purpose.
    is_meant = any(approach.works_on_head and not approach.works_on_base for approach in record.approaches)
    if not is_meant and any(_breaks_on_head(approach, record) for approach in record.approaches):
        yield "A setup works on the base and fails on the head, and the model went round it. A person should judge it."
    for trial in record.trials:
        failure, claim = record.first_failure(trial.head), record.claims[trial.claim - 1]
        if failure and trial.outcome == "fails" and not claim.is_models and _never_ran(failure):
            yield f"Claim {claim.number} was not verified: `{failure.action}` could be run on neither side."
    if any(claim.said == "fails" for claim in record.claims) or any(i.severity == "blocker" for i in record.issues):
        yield "The model reports a failure that no scenario reproduces."
    for claim in record.claims:
        outcomes = {trial.outcome for trial in record.trials_of(claim)}
        # A model may say that something is out of its reach, but may not pass over it.
        is_open = (claim.is_models and claim.said is None) or (not claim.is_models and outcomes <= {"not_run"})
        if claim.status != "verified" and is_open:
            yield f"Claim {claim.number} was not verified: {claim.reason}."
    if any(claim.kind == "change" for claim in record.claims) and not any(c.kind == "change" for c in verified):
        yield "Nothing that the change claims to do was verified."
    if record.model and not any(claim.is_models for claim in verified):
        yield "None of the model's claims was verified."
