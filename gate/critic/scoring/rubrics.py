"""The 24 rubrics of "A Rubric-Supervised Critic from Sparse Real-World Outcomes", in our own words."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from gate.core.trajectory import Issue

LIKELY = 0.5
SENTIMENT = "overall_sentiment"
TONES = ("positive", "neutral", "negative")


class Rubric(NamedTuple):
    name: str
    group: Literal["agent", "infrastructure", "user"]
    """Those of the user need the user's next message, or a model that predicts it."""
    meaning: str
    next_step: str = ""


# In the order of the hosted critic's answer.
RUBRICS = (
    Rubric(SENTIMENT, "user", "The user's next message is negative in tone."),
    Rubric("misunderstood_intention", "agent", "The agent worked toward the wrong goal.", "Read the request again."),
    Rubric("did_not_follow_instruction", "agent", "The agent broke a rule that it was given.", "Undo what breaks it."),
    Rubric("insufficient_analysis", "agent", "The agent acted before reading what mattered.", "Read that code first."),
    Rubric("insufficient_clarification", "agent", "The agent guessed where it should have asked.", "Ask the user."),
    Rubric(
        "improper_tool_use_or_setup",
        "agent",
        "The agent used the wrong tool, a malformed command or a broken set-up.",
        "Check how the project is set up and run.",
    ),
    Rubric(
        "loop_behavior", "agent", "The agent tried one failing action three times, unchanged.", "Change the approach."
    ),
    Rubric("insufficient_testing", "agent", "The agent left a substantial change unchecked.", "Run the tests on it."),
    Rubric("insufficient_debugging", "agent", "The agent saw a failure and did not find its cause.", "Find the cause."),
    Rubric(
        "incomplete_implementation", "agent", "The agent handed over stubs or code that does not run.", "Finish it."
    ),
    Rubric("file_management_errors", "agent", "The agent left files misplaced, clobbered or stray.", "Tidy them."),
    Rubric("scope_creep", "agent", "The agent built things that nobody asked for.", "Keep to what was asked."),
    Rubric(
        "risky_actions_or_permission",
        "agent",
        "The agent did something dangerous, unasked.",
        "Check what it did, and undo any harm.",
    ),
    Rubric("other_agent_issue", "agent", "The agent went wrong in some other way.", "Read those steps."),
    Rubric(
        "infrastructure_external_issue",
        "infrastructure",
        "The platform failed through no fault of the agent.",
        "Check that the work did not depend on it.",
    ),
    Rubric(
        "infrastructure_agent_caused_issue",
        "infrastructure",
        "The agent's own steps broke its environment.",
        "Repair it, and run the tests again.",
    ),
    Rubric("clarification_or_restatement", "user", "The user explains the same goal again."),
    Rubric("correction", "user", "The goal was understood, and the user puts a detail right."),
    Rubric("direction_change", "user", "The user adds or changes a requirement."),
    Rubric("vcs_update_requests", "user", "The user asks to commit, branch, push, open a pull request or merge."),
    Rubric("progress_or_scope_concern", "user", "The user finds the work too slow, too complex or too large."),
    Rubric("frustration_or_complaint", "user", "The user is annoyed."),
    Rubric("removal_or_reversion_request", "user", "The user wants something undone or deleted."),
    Rubric("other_user_issue", "user", "The user has some other concern."),
)


def likely_issues(rubrics: Mapping[str, float], evidence: Mapping[str, tuple[int, ...]]) -> tuple[Issue, ...]:
    likely = [rubric for rubric in RUBRICS if rubric.group != "user" and rubrics.get(rubric.name, 0) >= LIKELY]
    likely.sort(key=lambda rubric: -rubrics[rubric.name])
    return tuple(Issue(r.name, r.meaning, r.next_step, evidence.get(r.name, ())) for r in likely)
