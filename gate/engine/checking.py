"""Runs the planned checks in turn, taking from the cache what still holds."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from gate import __version__
from gate.checks import PlannedCheck, plan_checks
from gate.checks.commands import CommandCheck, RunningCommand
from gate.checks.context import Chosen, RunContext
from gate.checks.interface import Check, CheckInput
from gate.core.digest import digest
from gate.core.errors import AlreadyBlocked, UsageError
from gate.core.findings import CheckResult, Finding
from gate.core.words import suggest
from gate.engine.failures import failure
from gate.engine.joining import joined_result, offer_to_waiting_gates
from gate.engine.recording import presentable
from gate.results.archive.cache import Cache, Entry
from gate.results.reports.text import headline

_EARLY_FINDINGS = 5
_ALREADY_BLOCKED = CheckResult.skipped("already blocked; a plain `verify-gate run` runs it all the same")
_NOT_QUICK = CheckResult.skipped("it needs the whole suite or further runs, and this run is quick")


def validated_plan(context: RunContext) -> list[PlannedCheck]:
    plan = plan_checks(context.policy)
    _validate(context.chosen, [planned.check.name for planned in plan])
    return plan


def run_checks(
    context: RunContext,
    plan: list[PlannedCheck],
    cache: Cache,
    carried: Sequence[Finding],
    on_result: Callable[[CheckResult], None],
) -> list[CheckResult]:
    """One result for each planned check. `carried` are findings of a replayed run that no check could make again."""
    selected = [planned for planned in plan if context.chosen.includes(planned.check.name)]
    results: dict[str, CheckResult] = {}
    if context.quick:
        results = {check.name: replace(_NOT_QUICK, name=check.name) for check, _ in selected if _builds_on_suite(check)}
        selected = [planned for planned in selected if planned.check.name not in results]
    for planned in selected:
        planned.check.prepare(_input_for(planned, context, {}))

    _Checking(context, cache, carried, on_result, results).run(selected)
    not_selected = CheckResult.skipped("not selected")
    return [results.get(check.name, replace(not_selected, name=check.name)) for check, _ in plan]


class _Started(NamedTuple):
    """An independent command, which runs while the later checks do."""

    check: Check[Any]
    given: CheckInput[Any]
    command: RunningCommand
    files: list[str]


@dataclass
class _Checking:
    context: RunContext
    cache: Cache
    carried: Sequence[Finding]
    on_result: Callable[[CheckResult], None]
    results: dict[str, CheckResult]
    ungraded: dict[str, CheckResult] = field(default_factory=dict)
    beside: dict[str, _Started] = field(default_factory=dict)

    def run(self, selected: list[PlannedCheck]) -> None:
        self.context.commands.meanwhile = self._keep_up
        first, last = _split_off_last(selected)
        for planned in first:
            for name in planned.check.after:
                self._collect(name)
            self._take_up(planned)
        # While the suites' services run, their files could be taken for a command's.
        _finish_suites(self.context, selected, self.results, self.cache)
        for name in list(self.beside):
            self._collect(name)
        for planned in last:
            self._take_up(planned)

    def _take_up(self, planned: PlannedCheck) -> None:
        check, context = planned.check, self.context
        if check.runs_project_code and self._should_stop():
            self.results[check.name] = replace(_ALREADY_BLOCKED, name=check.name)
            return
        given = _input_for(planned, context, self.ungraded)
        started = time.monotonic()
        with context.progress.step(check.name):
            result = _guarded(context, partial(self._run_check, check, given))
        if check.name not in self.beside:
            self._settle(check, replace(result, seconds=time.monotonic() - started))

    def _run_check(self, check: Check[Any], given: CheckInput[Any]) -> CheckResult:
        context, cache, evidence = self.context, self.cache, self.context.evidence
        key = _cache_key(check, given)
        if key and (cached := _cached_pass(check, context, cache, key)):
            return cached
        if key and check.runs_project_code and (joined := joined_result(check, context, cache, key)):
            return joined
        files_before = len(evidence.names)
        if isinstance(check, CommandCheck) and given.settings.independent:
            command = RunningCommand(check.name, given)
            self.beside[check.name] = _Started(check, given, command, evidence.names[files_before:])
            return CheckResult.skipped("still running")
        result = check.run(given)
        return self._keep(check, given, key, result, evidence.names[files_before:])

    def _collect(self, name: str) -> None:
        """Waits for a command that runs beside the others, if that is what the name stands for."""
        if name not in self.beside:
            return
        check, given, command, files = self.beside[name]
        with self.context.progress.step(name):
            result = _guarded(self.context, lambda: self._keep(check, given, None, command.finish(), files))
        del self.beside[name]
        self._settle(check, result)

    def _keep(
        self, check: Check[Any], given: CheckInput[Any], key: str | None, result: CheckResult, files: list[str]
    ) -> CheckResult:
        """Gives the cache what it may keep, and returns the result as it may be shown."""
        if isinstance(check, CommandCheck):
            key = _cache_key(check, given)
        result = presentable(result, self.context)
        entry = Entry(self.context.evidence.run_id, files, result)
        if key and result.status in ("passed", "skipped") and not result.is_provisional:
            self.cache.remember(key, entry)
        elif key and check.runs_project_code:
            offer_to_waiting_gates(self.context, self.cache, key, entry)
        return result

    def _settle(self, check: Check[Any], result: CheckResult) -> None:
        result = self.ungraded[check.name] = replace(result, name=check.name)
        own_carried = [finding for finding in self.carried if finding.rule in check.rules]
        graded = replace(result, findings=_graded(check, self.context, [*result.findings, *own_carried]))
        self.results[check.name] = graded
        self.on_result(graded)
        _announce(self.context, graded)

    def _should_stop(self) -> bool:
        """It also names the failures of the commands that have ended meanwhile."""
        known = dict(self.results)
        for name, started in self.beside.items():
            result = started.command.poll()
            if result and result.findings:
                findings = _graded(started.check, self.context, presentable(result, self.context).findings)
                known[name] = replace(result, name=name, findings=findings)
                _announce_errors(self.context, known[name])
        return self.context.fail_fast and _is_block_certain(self.context, known)

    def _keep_up(self) -> None:
        if self.beside and self._should_stop():
            raise AlreadyBlocked


def _validate(chosen: Chosen, names: list[str]) -> None:
    for name in (*chosen.only, *chosen.skip):
        if name not in names:
            hint = f"Another package's check needs [checks.{name}] in the base's policy."
            raise UsageError(f"There is no check named `{name}`.", f"{suggest(name, names)} {hint}")
    if not any(map(chosen.includes, names)):
        raise UsageError("--only and --skip leave no check to run.", "Drop one of them.")


def _split_off_last(selected: list[PlannedCheck]) -> tuple[list[PlannedCheck], list[PlannedCheck]]:
    """The second list has the checks that run last, and those that wait for one of them."""
    first = []
    last: dict[str, PlannedCheck] = {}
    for planned in selected:
        if planned.check.runs_last or any(name in last for name in planned.check.after):
            last[planned.check.name] = planned
        else:
            first.append(planned)
    return first, list(last.values())


def _builds_on_suite(check: Check[Any]) -> bool:
    return "tests" in check.after


def _is_block_certain(context: RunContext, results: dict[str, CheckResult]) -> bool:
    for result in results.values():
        for finding in result.findings:
            # An agent's hook lets pass what the person had left in the working tree, so it needs the other checks.
            may_be_let_pass = result.name in ("paths", "secrets") and finding.path in context.earlier_edits
            if finding.blocks and not may_be_let_pass:
                return True
    return False


def _input_for(planned: PlannedCheck, context: RunContext, results: dict[str, CheckResult]) -> CheckInput[Any]:
    names = results if planned.check.runs_last else planned.check.after
    earlier = {name: results[name] for name in names if name in results}
    return CheckInput(context.change, planned.settings, MappingProxyType(earlier), context)


def _graded(check: Check[Any], context: RunContext, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(context.effective.grade(finding, check.rules) for finding in findings)


def _announce(context: RunContext, result: CheckResult) -> None:
    source = f", from the run {result.cached_from}" if result.cached_from else ""
    context.progress.note(f"{result.name}: {result.status} in {result.seconds:.2f} s{source}")
    _announce_errors(context, result)


def _announce_errors(context: RunContext, result: CheckResult) -> None:
    errors = [finding for finding in result.findings if finding.severity == "error"]
    for finding in errors[:_EARLY_FINDINGS]:
        context.progress.announce(headline(finding), finding.id)


def _guarded(context: RunContext, step: Callable[[], CheckResult]) -> CheckResult:
    try:
        return step()
    except AlreadyBlocked:
        return _ALREADY_BLOCKED
    except UsageError:
        raise
    except Exception as error:  # One check's failure must not hide what the others find.
        return failure(error, context.evidence, context.progress, context)


def _cache_key(check: Check[Any], given: CheckInput[Any]) -> str | None:
    own_key = check.cache_key(given)
    return digest(__version__, check.name, own_key, given.context.policy) if own_key else None


def _cached_pass(check: Check[Any], context: RunContext, cache: Cache, key: str) -> CheckResult | None:
    entry = cache.get(key)
    if entry is None and check.runs_project_code:
        context.commands.take_turn()
        entry = cache.get(key)  # The gate that we waited for may have verified the same tree.
    if entry is None:
        cache.forget(key)  # Under --no-cache, an old pass must not outlive a new failure.
        return None
    context.evidence.reuse(entry.run_id, entry.files)
    return replace(entry.result, cached_from=entry.run_id)


def _finish_suites(
    context: RunContext, selected: list[PlannedCheck], results: dict[str, CheckResult], cache: Cache
) -> None:
    """Runs the teardown, and sees that the tests left the files unchanged. Findings go to the first suite check."""
    closing = CheckResult.of(context.suites.finish())
    if not closing.findings:
        return
    if closing.status != "passed":
        cache.discard_pending()
    check = next(planned.check for planned in selected if planned.check.runs_suite)
    findings = _graded(check, context, presentable(closing, context).findings)
    results[check.name] = replace(results[check.name], findings=results[check.name].findings + findings)
