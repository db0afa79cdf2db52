"""The checks. Each turns a `Context` into a `CheckResult`; none prints or exits."""

from importlib import import_module
from typing import NamedTuple, Protocol, cast

from gate.checks.commands import CommandCheck
from gate.checks.context import Context
from gate.core.findings import CheckResult
from gate.core.policy import Policy


class Check(Protocol):
    def cache_key(self, context: Context) -> str | None:
        """All that a pass depends on, besides the policy and the gate's version. None if it is not to be reused."""

    def run(self, context: Context) -> CheckResult: ...


class PlannedCheck(NamedTuple):
    name: str
    check: Check
    runs_project_code: bool


_CHEAP = ("paths", "secrets", "critic")
SUITE_CHECKS = ("tests", "integrity", "coverage", "mutation")


def plan_checks(policy: Policy) -> list[PlannedCheck]:
    """Cheap ones first, so that they can report at once."""

    def built_in(name: str) -> PlannedCheck:
        return PlannedCheck(
            name,
            cast(Check, import_module(f"{__name__}.{name}" + ".check" * (name in SUITE_CHECKS))),
            name in SUITE_CHECKS,
        )

    own = [PlannedCheck(name, CommandCheck(name, command), True) for name, command in policy.commands.items()]
    return [*map(built_in, _CHEAP), *own, *map(built_in, SUITE_CHECKS)]
