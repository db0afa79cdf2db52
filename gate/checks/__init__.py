"""The checks. Each turns a `CheckInput` into a `CheckResult`; none prints or exits."""

from typing import Any, NamedTuple

from gate.checks.behaviour.check import Behaviour
from gate.checks.commands import CommandCheck
from gate.checks.coverage.check import Coverage
from gate.checks.critic.check import Critic
from gate.checks.integrity.check import Integrity
from gate.checks.interface import Check
from gate.checks.mutation.check import Mutation
from gate.checks.paths import Paths
from gate.checks.secrets import Secrets
from gate.checks.tests.check import Tests
from gate.core.errors import UsageError
from gate.core.policy import Policy
from gate.core.words import suggest

# The cheap ones come first, so that they can report at once. Each has the policy's table of its own name.
_CHEAP: tuple[Check[Any], ...] = (Paths(), Secrets(), Critic())
_ON_THE_SUITE: tuple[Check[Any], ...] = (Tests(), Integrity(), Coverage(), Mutation(), Behaviour())


class PlannedCheck(NamedTuple):
    check: Check[Any]
    settings: object


def plan_checks(policy: Policy) -> list[PlannedCheck]:
    """All that the policy calls for, in the order of the report. They run in it too, except for `runs_last`."""
    plan = [PlannedCheck(check, getattr(policy, check.name, None)) for check in _CHEAP]
    if policy.checks:
        # Looking for entry points takes tens of milliseconds, which most runs should not pay.
        from gate.checks.plugins import load_plugin

        plan += [PlannedCheck(*load_plugin(name, policy)) for name in policy.checks]
    plan += [PlannedCheck(CommandCheck(name), command) for name, command in policy.commands.items()]
    plan += [PlannedCheck(check, getattr(policy, check.name, None)) for check in _ON_THE_SUITE]
    return _in_order(plan)


def _in_order(plan: list[PlannedCheck]) -> list[PlannedCheck]:
    """As listed, except that a check waits for those that it names in `after`."""
    waiting = {planned.check.name: planned for planned in plan}
    for name, (check, _) in waiting.items():
        for earlier in set(check.after) - waiting.keys():
            raise UsageError(
                f"`{name}` runs after `{earlier}`, which is no check of this policy.", suggest(earlier, waiting)
            )

    ordered = []
    while waiting:
        ready = [name for name, planned in waiting.items() if waiting.keys().isdisjoint(planned.check.after)]
        if not ready:
            raise UsageError(f"These checks wait for one another: {', '.join(waiting)}.", "Take one out of the policy.")
        ordered.append(waiting.pop(ready[0]))
    return ordered
