"""The failures that a person has recorded in the policy. Each is excused only while it is the base's own."""

import re
from contextlib import suppress

from gate.checks.context import RunContext
from gate.core.errors import CannotVerify
from gate.core.findings import Finding
from gate.core.regex import regex
from gate.core.text import decode
from gate.projects.results import Selection, SuiteResult, SuiteRun, TestResult
from gate.repo.changes import tree_of

_OF_ONE_TEST = ("test-failed", "test-already-failing", "test-flaky")
_REMARK = regex(r" \((?:a new failure|already failing|flaky)[^()]*\)$")
_KIND_OF_ERROR = regex(r"\b[A-Z]\w*(?:Error|Exception)\b")


def failing_test_of(finding: Finding) -> str | None:
    """The id of the one test that a finding is about, if it is."""
    if finding.rule not in _OF_ONE_TEST:
        return None
    name = _REMARK.sub("", finding.message.partition("\n")[0])
    is_its_content = Finding.of(finding.rule, "", path=finding.path, content=name).id == finding.id
    return name if is_its_content else None


def excuse_known_failures(context: RunContext, run: SuiteRun, findings: list[Finding]) -> list[Finding]:
    reasons = context.policy.tests.known_failures
    if not reasons or run.result is None:
        return findings
    listed = {finding: name for finding in findings if (name := failing_test_of(finding) or "") in reasons}
    steady = [name for finding, name in listed.items() if finding.rule != "test-flaky"]
    on_base = _on_the_base(context, run, steady)

    judged = [finding for finding in findings if finding not in listed]
    if listed and not judged and not run.result.with_outcome("passed"):
        judged.append(Finding.of("no-tests", "No test passed, so nothing was verified.", "Fix a known failure."))
    for finding, name in listed.items():
        test = run.result.tests[name]
        if name not in steady:
            judged.append(_known(test, reasons[name]))
        elif on_base.outcome(name) != "failed":
            judged.append(finding)  # It was mended meanwhile, so this failure is a new one.
        elif _fail_alike(context, test, on_base.tests[name]):
            judged.append(_known(test, reasons[name]))
        else:
            judged.append(_failing_anew(test, on_base.tests[name]))
    return judged


def _on_the_base(context: RunContext, run: SuiteRun, names: list[str]) -> SuiteResult:
    if not names:
        return SuiteResult()
    tree = tree_of(context.repo, context.change.before)
    if tree == context.change.tree:
        return run.result or SuiteResult()
    chosen = Selection() if run.suite.ecosystem.is_opaque else Selection.of(names)
    with suppress(CannotVerify):
        on_base = context.suites.run(run.suite, tree, chosen, "tests-on-base")
        if on_base.result and not on_base.obstacle:
            return on_base.result
    return SuiteResult()


def _fail_alike(context: RunContext, now: TestResult, before: TestResult) -> bool:
    """At the same statement, with the same kind of error. The values in a message can differ from run to run."""
    if set(_KIND_OF_ERROR.findall(now.message)) != set(_KIND_OF_ERROR.findall(before.message)):
        return False
    return _failing_line(context, context.change.tree, now) == _failing_line(context, context.change.before, before)


def _failing_line(context: RunContext, tree: str, test: TestResult) -> str:
    """Without its spacing and quotes, which a formatter may change."""
    if not test.path or not test.line:
        return ""
    lines = decode(context.repo.read_file(tree, test.path) or b"").split("\n")
    return re.sub(r"[\s'\"]", "", "".join(lines[test.line - 1 : test.line]))


def _known(test: TestResult, reason: str) -> Finding:
    message = f"{test.id} (a known failure)\n{reason}"
    return Finding.of("known-failure", message, path=test.path, line=test.line, content=test.id)


def _failing_anew(now: TestResult, before: TestResult) -> Finding:
    old = before.message.partition("\n")[0]
    message = f"{now.id} (a new failure: the known one is another)\n{now.message}\nOn the base: {old}"
    next_step = "Fix what now makes it fail, then run the gate again."
    return Finding.of("test-failed", message, next_step, path=now.path, line=now.line, content=now.id)
