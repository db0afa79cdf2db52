"""Other packages' checks. One is loaded only when the governing policy names it, so a change cannot bring its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from typing import Any, get_args

from gate.checks.interface import Check, CheckInput
from gate.core.digest import digest
from gate.core.errors import CannotVerify, GateError, PluginFailure, UsageError
from gate.core.findings import CheckResult, Finding, finding_id
from gate.core.policy import Policy
from gate.core.rules import Rule, Severity
from gate.core.schema import read_as
from gate.core.words import suggest

ENTRY_POINTS = "verify_gate.checks"


def load_plugin(name: str, policy: Policy) -> tuple[Check[Any], object]:
    """The check and its settings. One that cannot be loaded still takes its turn, to say that it could not verify."""
    try:
        plugin = _Plugin(name, _find_entry_point(name))
        settings = plugin.read_settings(policy.checks[name])
    except (CannotVerify, PluginFailure) as error:
        return _Unloadable(name, error), None

    for rule in policy.rules:
        if rule.startswith(f"{name}/") and rule not in plugin.rules:
            raise UsageError(f"The check `{name}` has no rule `{rule}`.", suggest(rule, plugin.rules))
    return plugin, settings


def installed_rule(rule_id: str) -> Rule | None:
    """For `explain`, which needs no policy: the user has named the check. None if no package has the rule."""
    name = rule_id.partition("/")[0]
    try:
        return _Plugin(name, _find_entry_point(name)).rules.get(rule_id)
    except (GateError, PluginFailure):
        return None


def _find_entry_point(name: str) -> EntryPoint:
    found = list(entry_points(group=ENTRY_POINTS, name=name))
    if not found:
        raise CannotVerify(
            f"The policy names the check `{name}`, and no package that is installed with the gate provides it.",
            f"Install its package for {sys.executable}, or take [checks.{name}] out of the policy.",
        )
    if len(found) > 1:
        packages = ", ".join(sorted(_package(entry_point) for entry_point in found))
        raise CannotVerify(f"Several packages provide the check `{name}`: {packages}.", "Uninstall all but one.")
    return found[0]


def _package(entry_point: EntryPoint) -> str:
    return f"{entry_point.dist.name} {entry_point.dist.version}" if entry_point.dist else entry_point.module


class _Plugin(Check[Any]):
    """Holds the check to the interface. Its rules get its name in front, so they never clash with another's."""

    def __init__(self, name: str, entry_point: EntryPoint) -> None:
        self.name = name
        self._package = _package(entry_point)
        with self._guard():
            self._check: Check[Any] = entry_point.load()()
            if not isinstance(self._check, Check):
                raise TypeError(f"{entry_point.value} is not a subclass of gate.api.Check")
            self._check.name = name
            self.rules = {f"{name}/{rule_id}": rule for rule_id, rule in self._check.rules.items()}
            for rule_id, rule in self.rules.items():
                if not isinstance(rule, Rule) or not {rule.agent, rule.person} <= set(get_args(Severity)):
                    raise TypeError(f"`{rule_id}` is not a Rule whose severities are error, warning or note")
            self.settings_type = self._check.settings_type
            if isinstance(self._check.after, str) or name in self._check.after:
                raise TypeError("`after` must be a tuple of other checks' names")
            self.after = tuple(self._check.after)

    def read_settings(self, table: dict[str, object]) -> object:
        if self.settings_type is None:
            if table:
                raise UsageError(
                    f"The check `{self.name}` declares no `settings_type`.", f"Leave [checks.{self.name}] empty."
                )
            return None
        with self._guard():
            return read_as(self.settings_type, table, f"checks.{self.name}")

    def cache_key(self, given: CheckInput[Any]) -> str | None:
        with self._guard():
            key = self._check.cache_key(given)
        return None if key is None else digest(self._package, key)

    def run(self, given: CheckInput[Any]) -> CheckResult:
        with self._guard():
            result = self._check.run(given)
            if not isinstance(result, CheckResult):
                raise TypeError(f"`run` returned {type(result).__name__}, and not a CheckResult")
            # The engine redacts results that ran. A plug-in's reason for skipping may quote the change too.
            summary = given.context.redactor.text(str(result.summary))
            return CheckResult(tuple(map(self._qualified, result.findings)), summary, result.ran)

    def _qualified(self, finding: Finding) -> Finding:
        rule_id = f"{self.name}/{finding.rule}"
        if rule_id not in self.rules:
            raise LookupError(f"it reports `{finding.rule}`, which is not among its `rules`")
        if not isinstance(finding.path, str | None) or not isinstance(finding.line, int | None):
            raise TypeError("a finding's `path` must be text, and its `line` a number")
        identity = finding_id(rule_id, finding.path, finding.id)
        return replace(finding, rule=rule_id, severity=self.rules[rule_id].agent, id=identity, waiver=None)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Standard output is the report's, and the exit status is the gate's."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except CannotVerify as error:
            raise CannotVerify(error.cause, error.next_step) from error
        except GateError:
            raise
        except (Exception, SystemExit) as error:
            message = f"The check `{self.name}` of {self._package} failed: {type(error).__name__}: {error}"
            raise PluginFailure(message) from error


class _Unloadable(Check[None]):
    def __init__(self, name: str, error: Exception) -> None:
        self.name = name
        self._error = error

    def run(self, given: CheckInput[None]) -> CheckResult:
        raise self._error
