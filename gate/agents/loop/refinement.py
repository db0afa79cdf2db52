"""A follow-up for work that passes the checks and that the critic still doubts."""

from gate.core.findings import Opinion
from gate.core.policy import LoopPolicy
from gate.critic.scoring.rubrics import LIKELY, RUBRICS
from gate.results.reports.briefing import FEEDBACK_MARK


def is_good_enough(opinion: Opinion | None, policy: LoopPolicy) -> bool:
    return opinion is None or (opinion.score >= policy.refine_below and not _grave(opinion, policy))


def follow_up(opinion: Opinion, iteration: int, policy: LoopPolicy) -> str:
    grave = _grave(opinion, policy)
    lines = [
        f"{FEEDBACK_MARK} The checks pass, but the task may not be complete"
        f" (iteration {iteration} of {policy.refinements}, predicted likelihood of success: {opinion.score:.0%})."
    ]
    meanings = {rubric.name: rubric.meaning for rubric in RUBRICS}
    for name, chance in sorted(opinion.issues.items(), key=lambda item: -item[1]):
        if name in grave or chance >= LIKELY:
            lines.append(f"- {name.replace('_', ' ')} ({chance:.0%}): {meanings[name]}")
    lines.append("Compare your work with the task, check each requirement by running it, and finish what is missing.")
    return "\n".join(lines)


def _grave(opinion: Opinion, policy: LoopPolicy) -> dict[str, float]:
    return {name: chance for name, chance in opinion.issues.items() if chance > policy.issue_above}
