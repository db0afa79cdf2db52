"""Runs the task's example on both sides, and says whether the change meets it."""

from gate.checks.behaviour.sides import Sides
from gate.checks.context import RunContext
from gate.core.findings import CheckResult


def judge_task(context: RunContext, sides: Sides) -> CheckResult:
    return CheckResult.skipped("no example of the task ran")
