"""A gate that waited for another takes over its block, as it does its pass, so that the suite runs once.

Unlike a pass, a block holds only for the gates that were running when it was stored. A later one tries again.
The block of a fail-fast run may be cut short, so it goes only to gates that would stop early too.
"""

from dataclasses import replace
from typing import Any

from gate.checks.context import RunContext
from gate.checks.interface import Check
from gate.core.digest import digest
from gate.core.findings import CheckResult
from gate.results.archive.cache import Cache, Entry

_LEFT_OUT = CheckResult.skipped("already blocked, and the run that this one joined stopped there")


def offer_to_waiting_gates(context: RunContext, cache: Cache, key: str, entry: Entry) -> None:
    """For a result that is no pass."""
    if not any(finding.is_obstacle for finding in entry.result.findings):  # The next gate may not meet it.
        cache.remember(_joint_key(context, key, may_be_cut=context.fail_fast), entry)


def joined_result(check: Check[Any], context: RunContext, cache: Cache, key: str) -> CheckResult | None:
    """None if the check has to run. Any other answer leaves this run blocked."""
    started = context.commands.started
    entry = cache.get(_joint_key(context, key, may_be_cut=False), stored_after=started)
    if entry is None and context.fail_fast:
        entry = cache.get(_joint_key(context, key, may_be_cut=True), stored_after=started)
    if entry is None:
        return _LEFT_OUT if cache.has_joined_a_block and context.fail_fast else None
    # The other gate may have stopped at a failure that is waived here, and the rest of its suite never ran.
    findings = [context.effective.grade(finding, check.rules) for finding in entry.result.findings]
    cache.has_joined_a_block |= any(finding.blocks for finding in findings)
    if not cache.has_joined_a_block:
        return None
    context.evidence.reuse(entry.run_id, entry.files)
    return replace(entry.result, cached_from=entry.run_id)


def _joint_key(context: RunContext, key: str, *, may_be_cut: bool) -> str:
    # Where an old failure is let through, the verdict depends on the code that it is compared with.
    severity = context.policy.severity("test-already-failing", context.effective.profile)
    return digest("no pass", key, may_be_cut, None if severity == "error" else context.change.before)
