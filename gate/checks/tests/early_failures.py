"""Names each failure while the suite still runs, and knows when one makes a block certain."""

from collections.abc import Iterable
from dataclasses import replace

from gate.checks.context import RunContext
from gate.core.findings import Finding
from gate.core.rules import BUILT_IN_RULES
from gate.projects.results import SuiteResult, TestResult, load_failure
from gate.results.reports.text import early_notice

# A failing test ends up under one of these, once it has been run again and on the base.
_RULES_OF_A_FAILURE = ("test-failed", "test-already-failing", "test-flaky")
_MOST_NAMED = 20


class EarlyFailures:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._named: set[str] = set()

    def hear(self, result: SuiteResult) -> bool:
        """A `Listener` for the whole suite."""
        is_certain = False
        for error in result.collection_errors.values():
            finding = load_failure(error)
            if would_block(self._context, [finding]):
                self._name(finding)
                # A runner reports all files that fail to load before its first test. They belong together.
                is_certain |= bool(result.collected or result.tests or result.last_begun)
        for test in result.with_outcome("failed"):
            if self.is_fatal(test):
                self._name(_as_finding("test-failed", test))
                is_certain |= bool(test.message)  # Rust gives the reason only after the crate's last test.
        return is_certain and self._context.fail_fast

    def name_ahead(self, result: SuiteResult) -> None:
        """For the scout's failures, which are not yet the suite's."""
        for test in filter(self.is_fatal, result.with_outcome("failed")):
            message = f"{test.id} fails when it is run ahead of its turn\n{test.message}"
            finding = Finding.of("test-failed", message, path=test.path, line=test.line, content=f"{test.id} ahead")
            self._name(replace(finding, severity="warning"))

    def is_fatal(self, test: TestResult) -> bool:
        """Whether its failure blocks, whatever the cause turns out to be."""
        if test.id in self._context.policy.tests.known_failures:
            return False
        return all(would_block(self._context, [_as_finding(rule, test)]) for rule in _RULES_OF_A_FAILURE)

    def _name(self, finding: Finding) -> None:
        if finding.id in self._named or len(self._named) >= _MOST_NAMED:
            return
        self._named.add(finding.id)
        self._context.progress.announce(early_notice(finding, self._context.redactor.text), finding.id)


def would_block(context: RunContext, findings: Iterable[Finding]) -> bool:
    """For findings of the `tests` check, under the policy and the waivers."""
    return any(context.effective.grade(finding, BUILT_IN_RULES["tests"]).blocks for finding in findings)


def _as_finding(rule: str, test: TestResult) -> Finding:
    return Finding.of(rule, f"{test.id}\n{test.message}", path=test.path, line=test.line, content=test.id)
