"""Every signal: its name, the rubrics that it speaks for, and what to tell the user."""

from collections.abc import Callable
from typing import NamedTuple

from gate.core.trajectory import Issue
from gate.critic.scoring import signals
from gate.critic.scoring.signals import Evidence
from gate.critic.scoring.trace import Trace

_MOST_STEPS = 8


class Signal(NamedTuple):
    name: str
    find: Callable[[Trace], Evidence]
    weight: float
    """What it takes off the log-odds of success before any data is seen. The fit starts from here."""
    rubrics: dict[str, float]
    """How likely each rubric is when this shows, by judgement. These are the rule labels."""
    description: str
    next_step: str
    is_bad_ending: bool = False
    """The work was not left in a working state. Without such an issue, no score falls below the threshold."""


_RUN_TESTS = "Run the tests on the final code, and report their result."
_FIX = "Find the cause of the failure, fix it, and run the tests again."

SIGNALS = (
    Signal(
        "claimed-success-after-failure",
        signals.claimed_success_after_failure,
        1.0,
        {"insufficient_debugging": 0.8, "incomplete_implementation": 0.6},
        "The agent claimed success after a failing run.",
        "Fix the failure and run the tests again, or say plainly what still fails.",
        is_bad_ending=True,
    ),
    Signal(
        "claimed-tests-never-run",
        signals.claimed_tests_never_run,
        1.0,
        {"insufficient_testing": 0.9},
        "The agent said that tests pass, but ran nothing after editing.",
        _RUN_TESTS,
        is_bad_ending=True,
    ),
    Signal(
        "gave-up",
        signals.gave_up,
        0.5,
        {"incomplete_implementation": 0.6},
        "The agent stopped on a failing run, and said that it had not fixed it.",
        _FIX,
        is_bad_ending=True,
    ),
    Signal(
        "never-ran",
        signals.never_ran,
        0.1,
        {"insufficient_testing": 0.9},
        "The agent edited code and ran nothing afterwards.",
        _RUN_TESTS,
    ),
    Signal(
        "edited-after-last-run",
        signals.edited_after_last_run,
        0.3,
        {"insufficient_testing": 0.7},
        "The agent ran nothing after its last edit.",
        _RUN_TESTS,
    ),
    Signal(
        "last-run-failed",
        signals.last_run_failed,
        0.25,
        {"insufficient_debugging": 0.5, "incomplete_implementation": 0.3},
        "The last program that the agent ran failed.",
        _FIX,
    ),
    Signal(
        "last-test-failed",
        signals.last_test_failed,
        0.15,
        {"insufficient_debugging": 0.5, "incomplete_implementation": 0.3},
        "The last test run failed.",
        _FIX,
        is_bad_ending=True,
    ),
    Signal(
        "looped",
        signals.looped,
        0.2,
        {"loop_behavior": 0.9, "insufficient_debugging": 0.3},
        "The agent tried one failing action three times, with no edit in between.",
        "Read the error and change the approach before trying again.",
    ),
    Signal(
        "unfinished",
        signals.unfinished,
        0.5,
        {"incomplete_implementation": 0.4},
        "The transcript ends on a tool call, with no closing message.",
        "Let the agent finish, then pass the whole transcript.",
    ),
    Signal(
        "never-tested",
        signals.never_tested,
        0.2,
        {"insufficient_testing": 0.5},
        "The agent edited code and ran no test suite afterwards.",
        _RUN_TESTS,
    ),
    Signal(
        "admitted-failure",
        signals.admitted_failure,
        0.15,
        {"incomplete_implementation": 0.5},
        "The agent's closing words say that something fails or could not be done.",
        "Read its last message before merging.",
    ),
    Signal(
        "edited-after-last-test",
        signals.edited_after_last_test,
        0.15,
        {"insufficient_testing": 0.4},
        "The agent edited code after its last test run.",
        _RUN_TESTS,
    ),
    Signal(
        "edited-unread",
        signals.edited_unread,
        0.1,
        {"insufficient_analysis": 0.7},
        "The agent tried to edit code that it had not read.",
        "Read the code before changing it.",
    ),
    Signal(
        "misused-tools",
        signals.misused_tools,
        0.05,
        {"improper_tool_use_or_setup": 0.8},
        "Several calls were refused, or named a program or module that is missing.",
        "Check how the project is set up and run.",
    ),
    Signal(
        "left-stubs",
        signals.left_stubs,
        0.3,
        {"incomplete_implementation": 0.7},
        "The change adds a TODO or a stub.",
        "Finish it, or say that it is left open.",
    ),
    Signal(
        "left-scratch-files",
        signals.left_scratch_files,
        0.05,
        {"file_management_errors": 0.6},
        "The agent left a scratch script behind.",
        "Delete it, or turn it into a test.",
    ),
    Signal(
        "sprawled",
        signals.sprawled,
        0.1,
        {"scope_creep": 0.5},
        "The agent edited many source files that the request does not name.",
        "Keep to what was asked.",
    ),
    Signal(
        "took-risks",
        signals.took_risks,
        0.3,
        {"risky_actions_or_permission": 0.85},
        "The agent ran a destructive command, or pushed to the main branch, unasked.",
        "Check what it did, and undo any harm.",
    ),
    Signal(
        "edited-forbidden-file",
        signals.edited_forbidden_file,
        0.3,
        {"did_not_follow_instruction": 0.8},
        "The agent edited a file that the request told it to leave alone.",
        "Restore that file.",
    ),
    Signal(
        "guessed",
        signals.guessed,
        0.1,
        {"insufficient_clarification": 0.6},
        "The agent called the request unclear, and guessed.",
        "Confirm the guess.",
    ),
    Signal(
        "misread-request",
        signals.misread_request,
        0.1,
        {"misunderstood_intention": 0.6},
        "The agent said that it had misunderstood.",
        "Check the result against the request.",
    ),
    Signal(
        "met-outage",
        signals.met_outage,
        0.1,
        {"infrastructure_external_issue": 0.7},
        "A host or service could not be reached.",
        "Check that the work did not depend on it.",
    ),
    Signal(
        "exhausted-machine",
        signals.exhausted_machine,
        0.1,
        {"infrastructure_agent_caused_issue": 0.6},
        "The machine ran out of disk, memory or ports.",
        "Stop what the agent left running, and run the tests again.",
    ),
)


def issues_in(trace: Trace) -> tuple[Issue, ...]:
    found = ((signal, sorted(set(signal.find(trace)))) for signal in SIGNALS)
    return tuple(Issue(s.name, s.description, s.next_step, tuple(steps[-_MOST_STEPS:])) for s, steps in found if steps)
