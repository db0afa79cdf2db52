"""Did the agent behave like one that succeeded?"""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from gate.checks.context import RunContext
from gate.checks.interface import Check, CheckInput
from gate.core.errors import CannotVerify
from gate.core.findings import CheckResult, Finding, Opinion
from gate.core.policy import CriticPolicy
from gate.core.rules import BUILT_IN_RULES
from gate.core.transcript import Transcript
from gate.core.words import some_of
from gate.repo.policy.profile import agent_name

if TYPE_CHECKING:
    from gate.core.trajectory import Score, Trajectory


class Critic(Check[CriticPolicy]):
    """It is never cached: the embedded critic is hardly dearer than hashing the transcript."""

    name = "critic"
    rules = BUILT_IN_RULES[name]
    settings_type = CriticPolicy
    runs_last = True

    def prepare(self, given: CheckInput[CriticPolicy]) -> None:
        # The agent may go on working while the suite runs. Those steps say nothing of this change.
        with suppress(Exception):  # `run` meets it again, where it cannot hide what the other checks find.
            if given.context.transcript:
                _ = given.context.reading

    def run(self, given: CheckInput[CriticPolicy]) -> CheckResult:
        context, policy = given.context, given.settings
        transcript = context.transcript
        if transcript is None:
            looked = context.trajectory or policy.find
            return CheckResult.skipped("found no transcript that touched this change" if looked else "no trajectory")

        # Nobody asked for this transcript to be judged, so it can only warn.
        only_warns = transcript.was_found and policy.threshold is None
        try:
            trajectory = context.reading.trajectory
        except CannotVerify as error:
            if only_warns:
                return CheckResult.skipped(context.redactor.text(error.cause))
            raise
        score = context.reading.scorer.score(trajectory)

        from gate.checks.critic.claims import claim_findings

        findings = []
        if score.value < score.threshold:
            rule = "critic-doubt" if only_warns else "critic-score"
            # A waiver covers this trajectory, not every other one with the same score.
            findings.append(Finding.of(rule, *_low_score(score), content=repr(trajectory.steps)))
        findings += claim_findings(context, given.earlier)
        if score.lost:
            findings.append(_damage(trajectory, score, policy, only_warns=only_warns))
        findings += _remarks(score)

        opinion = _opinion(score, context, transcript)
        summary = f"score {score.value:.2f}, threshold {score.threshold:g}, {trajectory.format}"
        if opinion.standing:
            summary += f", {opinion.standing}"
        if score.backend != "embedded":
            summary += f", by the {score.backend} critic"
        if transcript.was_found:
            summary += f", found at {transcript}"
        return CheckResult(tuple(findings), summary, opinion=opinion)


def _remarks(score: "Score") -> list[Finding]:
    remarks = []
    if score.notice:
        remarks.append(Finding.of("critic-fallback", score.notice, "Check the settings under [critic]."))
    if score.caveat:
        next_step = "Go by its rank among this agent's runs, or fit your own critic with `verify-gate critic train`."
        remarks.append(Finding.of("critic-unfamiliar", score.caveat, next_step))
    return remarks + [Finding.of("critic-issue", str(issue), issue.next_step) for issue in score.issues]


def _damage(trajectory: "Trajectory", score: "Score", policy: CriticPolicy, *, only_warns: bool) -> Finding:
    """What is lost could be the failing test run. So where the score can block, the rest of it cannot give a pass."""
    from gate.critic.scoring.work import losses_in_last_piece

    losses = losses_in_last_piece(trajectory)
    if policy.threshold is None:  # An agent that was stopped leaves its last record half written.
        losses = [loss for loss in losses if not loss.is_at_end]
    message = f"The transcript is damaged at {some_of(score.lost)}. The score is that of the rest."
    if losses and not only_warns:
        next_step = "Wait until the agent has finished writing it. If the damage stays, repair it or export it again."
        return Finding.of("not-verified", message, next_step)
    return Finding.of("transcript-damaged", message, "Do not rely on the score alone.")


def _opinion(score: "Score", context: RunContext, transcript: Transcript) -> Opinion:
    from gate.critic.scoring.rubrics import RUBRICS
    from gate.results.archive.standing import identify, standing

    names = [rubric.name for rubric in RUBRICS if rubric.group != "user" and rubric.name in score.rubrics]
    steps = {name: list(score.evidence[name]) for name in names if score.evidence.get(name)}
    reading = context.reading
    scored = identify(transcript, reading.trajectory, score, context.policy.critic, reading.model)
    origin = replace(context.origin, agent=context.origin.agent or agent_name())
    rank = standing(context.repo.state_dir, score.value, scored, origin)
    return Opinion(score.value, {name: score.rubrics[name] for name in names}, steps, scored, rank)


def _low_score(score: "Score") -> tuple[str, str]:
    headline = f"The trajectory scores {score.value:g}, below the threshold of {score.threshold:g}."
    why = [str(issue) for issue in score.issues[:1]]
    if against := [reason.description for reason in score.reasons if reason.effect < 0 and not reason.is_signal]:
        why.append(f"Against it: {'; '.join(against[:3])}.")
    next_step = score.issues[0].next_step if score.issues else "Review the change with care, or try it afresh."
    return "\n".join([headline, *why]), next_step
